/* A slab is one block of a heap. Its records lie in a small private heap of the same kind of
 * memory, so that all of the slab can be handed out, and no stray put can reach them. */
#ifndef MEMORY_SLAB_SLAB_H
#define MEMORY_SLAB_SLAB_H

#include "memory/heap/heap.h"

/* Collective over the heap's team, with one status and one cause for all. */
int slab_create(heap_t *heap, const char *routine, const char *strategy, size_t size,
                const void *site, shmemx_slab_t *slab);
/* Collective too. Like the next it returns a status, and leaves a cause. */
int slab_destroy(shmemx_slab_t handle, const char *routine);

/* Not collective. */
int slab_empty(shmemx_slab_t handle);
/* False leaves a cause. */
bool slab_is_live(shmemx_slab_t handle);

/* Frees the records of the slabs that lie in a heap that is about to be destroyed. */
void slabs_forget(heap_t *heap, const char *routine);

/* At the job's end: the first adds the live slabs to the report, and the second forgets them. Their
 * records go with the heaps. */
void slabs_conclude(void);
void slabs_close(void);

#endif
