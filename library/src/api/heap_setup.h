/* Creates and destroys the program's heaps, together with what it takes to reach them: staging for
 * device memory, messages for managed memory, and the tables that kernels read. */
#ifndef API_HEAP_SETUP_H
#define API_HEAP_SETUP_H

#include "memory/heap/heap.h"

/* Collective, with one status and one cause for all. */
int heap_set_up(team_t *team, const char *routine, heap_options_t options, heap_t **made);
void heap_take_down(heap_t *heap, const char *routine);

#endif
