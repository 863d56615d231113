/* What a slab's records say about its use. In GPU memory these work after the default stream. */
#ifndef MEMORY_SLAB_FIGURES_H
#define MEMORY_SLAB_FIGURES_H

#include <shmemx.h>

/* Any but SHMEMX_STAT_COMMITTED. Returns a status. */
int slab_figure(shmemx_slab_t slab, shmemx_stat_t what, size_t *value);

/* Adds a counted slab's section to the report. */
void slab_report(shmemx_slab_t slab, const char *memory, size_t earlier_peak);

#endif
