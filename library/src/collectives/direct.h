/* The collectives of one node, and of active sets. A few bytes travel inside one barrier. More are
 * read from the other PEs' buffers, between two barriers. All sizes are in bytes. */
#ifndef COLLECTIVES_DIRECT_H
#define COLLECTIVES_DIRECT_H

#include "collectives/buffer.h"
#include "collectives/combine.h"
#include "collectives/group.h"

/* A broadcast, an fcollect or an alltoall. */
void move_in_barrier(const group_t *group, const shmemi_collective_t *args);
void reduce_in_barrier(const group_t *group, shmemi_reduction_t whole, const combine_t *combine);

void broadcast_directly(group_t group, char *dest, const char *source, size_t size, int root);
void collect_directly(group_t group, char *dest, const char *source, size_t size);
/* The strides describe what goes to one PE. */
void alltoall_directly(group_t group, char *dest, const char *source, strides_t strides);
/* On a team. Returns a status, with a cause, that is the same on all PEs. */
int alltoallv_directly(group_t group, void *dest, size_t capacity, size_t *received,
                       const void *source, const size_t *sizes);
/* A reduction or a scan. With SHMEMI_TO_SELF it is a reduce-scatter, of size bytes for each PE. */
void reduce_directly(group_t group, shmemi_reduction_t whole, const combine_t *combine);

#endif
