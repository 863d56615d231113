/* A slab is one block of a heap. Its records lie in a small private heap of the same kind of
 * memory, so that all of the slab can be handed out, and no stray put can reach them. */
#ifndef MEMORY_SLAB_H
#define MEMORY_SLAB_H

#include "memory/heap.h"

/* Collective over the heap's team, with one status and one cause for all. */
int slab_create(heap_t *heap, const char *routine, const char *strategy, size_t size,
                const void *site, shmemx_slab_t *slab);
void slab_destroy(shmemx_slab_t slab, const char *routine);

/* Not collective. */
void slab_empty(shmemx_slab_t slab, const char *routine);

/* Frees the records of the slabs that lie in a heap that is about to be destroyed. */
void slabs_forget(heap_t *heap, const char *routine);

/* Ends the job unless the handle is that of a live slab. */
void slab_require_live(shmemx_slab_t slab, const char *routine);

#endif
