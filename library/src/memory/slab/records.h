/* Lays out and empties a slab's records, wherever they lie. */
#ifndef MEMORY_SLAB_RECORDS_H
#define MEMORY_SLAB_RECORDS_H

#include <shmemx.h>
#include <stdbool.h>

/* A handle with all but its addresses and access. Its size is rounded up to whole pages. */
shmemx_slab_t slab_plan(int strategy, size_t size);
/* The bytes before the head of its records, and those from there on. */
size_t slab_head_offset(shmemx_slab_t slab);
size_t slab_records_size(shmemx_slab_t slab);

/* These return a status. In GPU memory they work after what is on the default stream. */
int slab_await_kernels(shmemx_slab_t slab);
int slab_copy(shmemx_slab_t slab, void *dest, const void *source, size_t size);
int slab_reset(shmemx_slab_t slab, bool is_zero);

#endif
