/* Collectives on untyped data. A few bytes travel inside one barrier. More are read from the other
 * PEs' buffers, between two barriers. All sizes are in bytes. Each PE may pass buffers of its own,
 * which may overlap in any way, and NULL as its source if it has nothing to give. */
#ifndef COLLECTIVES_COLLECTIVES_H
#define COLLECTIVES_COLLECTIVES_H

#include "collectives/combine.h"
#include "collectives/group.h"
#include "rma/rma.h"

void broadcast(group_t group, void *dest, const void *source, size_t size, int root,
               bool updates_root);
void collect(group_t group, void *dest, const void *source, size_t size);
void fcollect(group_t group, void *dest, const void *source, size_t size);
/* The strides describe what goes to one PE. Times their count, they must fit a ptrdiff_t. */
void alltoall(group_t group, void *dest, const void *source, strides_t strides);
/* On a team. Returns a status, with a cause, that is the same on all PEs. */
int alltoallv(group_t group, void *dest, size_t capacity, size_t *received, const void *source,
              const size_t *sizes);

/* A reduction or a scan. With SHMEMI_TO_SELF it is a reduce-scatter, of size bytes for each PE. */
void reduce(group_t group, void *dest, const void *source, size_t size, const combine_t *combine,
            shmemi_delivery_t delivery);

/* These three serve kernels. The first gives shmemi_symmetric_name, or 0 for private memory. */
uint64_t symmetric_name(const void *address);
/* Exchanges this PE's bytes at `own` with a PE's at `remote`. */
void swap_bytes(const char *routine, char *remote, char *own, size_t size, int pe);
/* Carries out one PE's share on the CPU, with no barrier. Its puts may still be on their way. */
void reduce_share(const char *routine, shmemi_reduction_t share, const combine_t *combine);

#endif
