/* Creates and destroys the program's heaps, together with what it takes to reach them: staging for
 * device memory, messages for managed memory, and the tables that kernels read. */
#ifndef JOB_HEAP_SETUP_H
#define JOB_HEAP_SETUP_H

#include "memory/slab/slab.h"

/* Collective, with one status and one cause for all. */
int heap_set_up(team_t *team, const char *routine, heap_options_t options, heap_t **made);
void heap_take_down(heap_t *heap, const char *routine);

/* A growing slab has addresses of its own, which kernels must know as they do its heap's. */
int slab_show_to_kernels(const slab_t *slab);
void slab_hide_from_kernels(const slab_t *slab);

#endif
