/* The best-fit allocator of <slabshmem/slab/mspace/mspace.h>, adapted to heaps: it counts in bytes,
 * and its records grow on demand. The `dlmalloc` and `pinned` strategies share it. */
#ifndef STRATEGIES_BEST_FIT_H
#define STRATEGIES_BEST_FIT_H

#include <shmemx_strategy.h>
#include <slabshmem/slab/mspace/mspace.h>

typedef struct {
  shmemi_mspace_t space;
  unsigned unit_shift;
  size_t size, page;
  shmemi_mspace_fit_t found; /* by the latest find */
} best_fit_t;

/* boundary is 0, or a power of two whose multiples the block must not lie across. */
int best_fit_find(best_fit_t *heap, size_t size, size_t alignment, size_t boundary,
                  shmemx_span_t *span);

/* These mean the same as the members of shmemx_strategy_t that they are named after. */
void *best_fit_create(size_t size, size_t unit, size_t page);
void best_fit_destroy(void *state);
void best_fit_take(void *state, shmemx_span_t span);
size_t best_fit_find_resize(void *state, size_t offset, size_t size);
void best_fit_resize(void *state, shmemx_span_t span);
void best_fit_free(void *state, size_t offset);
size_t best_fit_size_of(void *state, size_t offset);

#endif
