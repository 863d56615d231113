/* The `pinned` strategy: a small block lies within one page, which it shares with other small
 * ones, and a larger block has whole pages to itself. Best fit fills the gaps in pages that are
 * locked already before it opens another. */
#include "strategies/best_fit.h"
#include "strategies/strategies.h"

static int pinned_find(void *state, size_t size, size_t alignment, shmemx_span_t *span) {
  best_fit_t *heap = state;
  if (size <= heap->page) return best_fit_find(heap, size, alignment, heap->page, span);
  return size <= heap->size && best_fit_find(heap, shmemi_round_up(size, heap->page),
                                             shmemi_max(alignment, heap->page), 0, span);
}

static size_t pinned_find_resize(void *state, size_t offset, size_t size) {
  const best_fit_t *heap = state;
  if (size > heap->size) return 0;
  if (size <= heap->page - offset % heap->page) return best_fit_find_resize(state, offset, size);
  if (offset % heap->page) return 0;
  return best_fit_find_resize(state, offset, shmemi_round_up(size, heap->page));
}

/* The largest block that the rule allows between two offsets. */
static size_t largest_between(size_t start, size_t end, size_t page) {
  size_t first = shmemi_round_up(start, page);
  size_t last = end / page * page;
  if (first > last) return end - start;
  return first < last ? last - first : shmemi_max(first - start, end - last);
}

static size_t pinned_largest_free(void *state) {
  const best_fit_t *heap = state;
  const shmemi_chunk_t *chunks = heap->space.chunks;
  size_t largest = 0;
  for (uint32_t id = SHMEMI_MSPACE_TOP; id; id = chunks[id].below) {
    size_t start = chunks[id].start << heap->unit_shift;
    size_t end = start + (chunks[id].size << heap->unit_shift);
    if (end <= largest) break;
    if (chunks[id].state != SHMEMI_CHUNK_USED)
      largest = shmemi_max(largest, largest_between(start, end, heap->page));
  }
  return largest;
}

const shmemx_strategy_t strategy_pinned = {
    .version = SHMEMX_STRATEGY_VERSION,
    .name = "pinned",
    .create = best_fit_create,
    .destroy = best_fit_destroy,
    .find = pinned_find,
    .take = best_fit_take,
    .find_resize = pinned_find_resize,
    .resize = best_fit_resize,
    .free = best_fit_free,
    .size_of = best_fit_size_of,
    .largest_free = pinned_largest_free,
};
