/* Lays out, empties and reads a slab's records, wherever they lie. */
#ifndef MEMORY_SLAB_RECORDS_H
#define MEMORY_SLAB_RECORDS_H

#include <shmemx.h>
#include <stdbool.h>

/* A handle with all but its addresses and access. Its size is rounded up to whole pages. */
shmemx_slab_t slab_plan(int strategy, size_t size);
size_t slab_records_size(shmemx_slab_t slab);

/* These return a status. In GPU memory they work after what is on the default stream. */
int slab_reset(shmemx_slab_t slab, bool is_zero);
int slab_stat(shmemx_slab_t slab, shmemx_stat_t what, size_t *value);

/* Adds a counted slab's section to the report. */
void slab_report(shmemx_slab_t slab, const char *memory, size_t earlier_peak);

#endif
