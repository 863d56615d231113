/* Makes and destroys control heaps, which hold the teams' barrier flags for kernels. A heap in GPU
 * memory brings one for its team, until there is one for the whole job. That lasts until the job
 * ends, so the world's flags can be among the constants. */
#ifndef DEVICE_STATE_CONTROL_HEAPS_H
#define DEVICE_STATE_CONTROL_HEAPS_H

#include "memory/heap/heap.h"

/* Collective, with one status for all. A failure leaves nothing behind. */
int control_heap_open(heap_t *heap, call_t call);
/* Collective. */
void control_heap_close(heap_t *heap, const char *routine);

#endif
