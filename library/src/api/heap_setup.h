/* Creates and destroys the program's heaps, with all that reaching them takes: the way to the GPU,
 * messages for managed memory, and what kernels need to know. */
#ifndef API_HEAP_SETUP_H
#define API_HEAP_SETUP_H

#include "memory/heap/heap.h"

/* Collective, with one status and one cause for all. */
int heap_set_up(team_t *team, const char *routine, heap_options_t options, heap_t **made);
void heap_take_down(heap_t *heap, const char *routine);

#endif
