/* The `dlmalloc` strategy: best fit, with no rule on where a block may lie. */
#include "strategies/best_fit.h"
#include "strategies/strategies.h"

static int dlmalloc_find(void *state, size_t size, size_t alignment, shmemx_span_t *span) {
  return best_fit_find(state, size, alignment, 0, span);
}

static size_t dlmalloc_largest_free(void *state) {
  const best_fit_t *heap = state;
  return shmemi_mspace_largest_free(&heap->space) << heap->unit_shift;
}

const shmemx_strategy_t strategy_dlmalloc = {
    .version = SHMEMX_STRATEGY_VERSION,
    .name = "dlmalloc",
    .create = best_fit_create,
    .destroy = best_fit_destroy,
    .find = dlmalloc_find,
    .take = best_fit_take,
    .find_resize = best_fit_find_resize,
    .resize = best_fit_resize,
    .free = best_fit_free,
    .size_of = best_fit_size_of,
    .largest_free = dlmalloc_largest_free,
};
