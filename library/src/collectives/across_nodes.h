/* Collectives of a team that spans nodes. Data crosses to each node once, and spreads there through
 * shared memory. */
#ifndef COLLECTIVES_ACROSS_NODES_H
#define COLLECTIVES_ACROSS_NODES_H

#include "collectives/collectives.h"
#include "collectives/fetches.h"

static inline bool group_spans_nodes(group_t group) { return group.team && group.team->bridge; }

/* receives says whether this PE's dest is written. */
void broadcast_across(group_t group, char *dest, const char *source, size_t size, int root,
                      bool receives);
void reduce_across(group_t group, char *dest, const char *source, size_t size,
                   const combine_t *combine);

/* Between two barriers. Each PE gives size bytes, or with SIZE_MAX as many as it has offered. */
void collect_across(group_t group, fetches_t *fetches, char *dest, const char *source, size_t size);

#endif
