/* Makes a new heap reachable from kernels and from the host's copies, if its memory is the GPU's.
 */
#ifndef DEVICE_STATE_HEAP_ACCESS_H
#define DEVICE_STATE_HEAP_ACCESS_H

#include "memory/heap/heap.h"

/* Collective, with one status and one cause for all. heap_access_close also follows a failure. */
int heap_access_open(heap_t *heap, const char *routine);
void heap_access_close(heap_t *heap, const char *routine);

/* Collective over all PEs. A PE's calls on itself then take any memory of its GPU, as in rocSHMEM
 * and NVSHMEM. */
int heap_access_allow_own_memory(const char *routine);

#endif
