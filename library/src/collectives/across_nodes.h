/* Collectives of a team that spans nodes. Data crosses to each node once, and spreads there through
 * shared memory. */
#ifndef COLLECTIVES_ACROSS_NODES_H
#define COLLECTIVES_ACROSS_NODES_H

#include "collectives/collectives.h"
#include "collectives/fetches.h"
#include "collectives/offers.h"

/* receives says whether this PE's dest is written. */
void broadcast_across(group_t group, char *dest, const char *source, size_t size, int root,
                      bool receives);
/* After the call's first barrier, on buffers that lie alike on all PEs. */
void reduce_across(group_t group, char *dest, const char *source, size_t size,
                   const combine_t *combine);

/* Between two barriers. Returns false, and does nothing, unless the node has several PEs that can
 * read each other's dest. */
bool collect_across(const offers_t *offers, fetches_t *fetches, char *dest);

#endif
