/* Lays out a slab's records, and works on them wherever they lie. */
#ifndef MEMORY_SLAB_RECORDS_H
#define MEMORY_SLAB_RECORDS_H

#include <shmemx_strategy.h>
#include <slabshmem/slab/upkeep.h>

/* A handle with all but its addresses and access. Its size is rounded up to whole pages. */
shmemx_slab_t slab_plan(int strategy, size_t size);
/* The bytes before the head of its records, and those from there on. */
size_t slab_head_offset(shmemx_slab_t slab);
size_t slab_records_size(shmemx_slab_t slab);

/* Of an array that grows with its slab: where it starts in the records, and its bytes for each
 * leaf. */
enum { SLAB_GROWING_ARRAYS = 3 };
shmemx_span_t slab_records_of_leaf(shmemx_slab_t slab, int array);

/* The task that empties a slab. */
shmemi_upkeep_t slab_reset_task(shmemx_slab_t slab);

/* These return a status. The first waits for the default stream, unless the program is capturing a
 * graph that this would spoil. The next two wait for none of the program's streams. */
int slab_await_kernels(shmemx_slab_t slab);
int slab_copy(shmemx_slab_t slab, void *dest, const void *source, size_t size);
int slab_upkeep(shmemi_upkeep_t task);
int slab_upkeep_on_stream(shmemi_upkeep_t task, void *stream);

#endif
