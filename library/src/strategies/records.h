/* The records of the `single` and `pow2bins` strategies, which the tests read too. */
#ifndef STRATEGIES_RECORDS_H
#define STRATEGIES_RECORDS_H

#include <shmemx_strategy.h>

#include "base/offset_map.h"

typedef struct {
  size_t size;
  shmemx_span_t *blocks; /* by rising offset; a freed one has size 0, and the last is always live */
  size_t count, capacity;
} linear_t;

enum { ORDERS = 64 };

/* Buddies are neighbours in the array: the low half has an even index. Index 0 means none. */
typedef struct {
  size_t offset;
  uint32_t parent;
  uint32_t next, prev; /* in its bin; next also lists the pairs that are not in use */
  uint8_t order;
  bool free;
} buddy_t;

typedef struct {
  buddy_t *nodes;
  size_t count, capacity;
  uint32_t spare_pairs;
  uint32_t found;  /* by the latest find */
  uint64_t filled; /* a bit for each bin that is not empty */
  uint32_t bins[ORDERS];
  offset_map_t live; /* offset to node */
} buddies_t;

#endif
