/* The records of an mspace, which slab/mspace/mspace.h works on. Kernels have them compiled in, so
 * a change here needs a new SHMEMI_SLAB_LAYOUT. */
#ifndef SHMEMI_ABI_MSPACE_H
#define SHMEMI_ABI_MSPACE_H

#include "../api/integers.h"
#include "layout.h"

enum { SHMEMI_CHUNK_USED, SHMEMI_CHUNK_IN_TREE, SHMEMI_CHUNK_IN_RING, SHMEMI_CHUNK_TOP };

/* Chunks refer to each other by index, so their array may move. Index 0 means none. */
typedef struct {
  uint64_t start, size;
  uint32_t below, above; /* neighbours in the heap */
  uint32_t next, prev;   /* the ring if free; next is the hash chain if used */
  uint32_t child[2], parent;
  uint32_t state;
} shmemi_chunk_t;

enum {
  SHMEMI_FREE_LIST_BITS = 4,
  SHMEMI_FREE_LISTS = 768, /* enough for 2^51 units */
  SHMEMI_FREE_LIST_WORDS = SHMEMI_FREE_LISTS / 64
};

typedef struct {
  uint64_t filled[SHMEMI_FREE_LIST_WORDS];
  uint32_t root[SHMEMI_FREE_LISTS];
} shmemi_free_lists_t;

typedef struct {
  shmemi_chunk_t *chunks;
  uint32_t *buckets; /* used chunks, hashed by start */
  uint32_t bucket_bits;
  uint32_t capacity; /* of chunks */
  uint32_t in_use;   /* records, with the one at index 0 */
  uint32_t fresh;    /* the first record never used */
  uint32_t spare;    /* the list of records given back */
  uint32_t resume;   /* the chunk where the last walk through the heap succeeded */
  shmemi_free_lists_t lists;
} shmemi_mspace_t;

SHMEMI_ABI_SIZE(shmemi_chunk_t, 48);
SHMEMI_ABI_OFFSET(shmemi_chunk_t, start, 0);
SHMEMI_ABI_OFFSET(shmemi_chunk_t, size, 8);
SHMEMI_ABI_OFFSET(shmemi_chunk_t, below, 16);
SHMEMI_ABI_OFFSET(shmemi_chunk_t, above, 20);
SHMEMI_ABI_OFFSET(shmemi_chunk_t, next, 24);
SHMEMI_ABI_OFFSET(shmemi_chunk_t, prev, 28);
SHMEMI_ABI_OFFSET(shmemi_chunk_t, child, 32);
SHMEMI_ABI_OFFSET(shmemi_chunk_t, parent, 40);
SHMEMI_ABI_OFFSET(shmemi_chunk_t, state, 44);

SHMEMI_ABI_SIZE(shmemi_free_lists_t, 3168);
SHMEMI_ABI_OFFSET(shmemi_free_lists_t, filled, 0);
SHMEMI_ABI_OFFSET(shmemi_free_lists_t, root, 96);

SHMEMI_ABI_SIZE(shmemi_mspace_t, 3208);
SHMEMI_ABI_OFFSET(shmemi_mspace_t, chunks, 0);
SHMEMI_ABI_OFFSET(shmemi_mspace_t, buckets, 8);
SHMEMI_ABI_OFFSET(shmemi_mspace_t, bucket_bits, 16);
SHMEMI_ABI_OFFSET(shmemi_mspace_t, capacity, 20);
SHMEMI_ABI_OFFSET(shmemi_mspace_t, in_use, 24);
SHMEMI_ABI_OFFSET(shmemi_mspace_t, fresh, 28);
SHMEMI_ABI_OFFSET(shmemi_mspace_t, spare, 32);
SHMEMI_ABI_OFFSET(shmemi_mspace_t, resume, 36);
SHMEMI_ABI_OFFSET(shmemi_mspace_t, lists, 40);

#endif
