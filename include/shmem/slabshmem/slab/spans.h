/* Spans: the blocks that are too large for a slot, and take whole pages. */
#ifndef SHMEMI_SLAB_SPANS_H
#define SHMEMI_SLAB_SPANS_H

#include "pages.h"

/* It adds the difference, since other threads may be adding to the lower half of the word. */
SHMEMI_INLINE void shmemi_relabel(shmemx_slab_t slab, uint32_t page, uint32_t before,
                                  uint32_t after) {
  shmemi_add_relaxed(shmemi_state(slab, page), (uint64_t)(after - before) << 32);
}

/* A page's label cannot change while a block that starts in it lives. */
SHMEMI_INLINE uint32_t shmemi_label_of(shmemx_slab_t slab, uint32_t page) {
  return (uint32_t)(shmemi_load_relaxed(shmemi_state(slab, page)) >> 32);
}

/* Makes a block of pages that were just claimed. */
SHMEMI_INLINE char *shmemi_span_open(shmemx_slab_t slab, uint32_t first, uint32_t count) {
  shmemi_change_end(shmemi_claim_changes(slab, first));
  shmemi_relabel(slab, first, 0, SHMEMI_SPAN | count);
  return shmemi_page_address(slab, first);
}

/* size and alignment are at most the slab's size. */
SHMEMI_ALWAYS_INLINE char *shmemi_span_malloc(shmemx_slab_t slab, uint64_t size,
                                              uint64_t alignment) {
  shmemi_run_t run = {shmemi_pages_for(slab, size), shmemi_pages_for(slab, alignment), 0};
  if (run.alignment > 1) run.phase = (uint32_t)((uintptr_t)slab.base >> slab.page_shift);
  shmemi_search_t search = {0, 0, 0};
  do {
    uint32_t first = shmemi_pages_take(slab, run);
    if (first != SHMEMI_NONE) return shmemi_span_open(slab, first, run.count);
  } while (shmemi_search_again(slab, &search, 0, SHMEMI_LONG_PASS));
  return NULL;
}

/* Gives back all but count pages of a span. A count of 0 frees it. */
SHMEMI_ALWAYS_INLINE void shmemi_span_shrink(shmemx_slab_t slab, uint32_t first, uint32_t label,
                                             uint32_t count) {
  shmemi_relabel(slab, first, label, count ? SHMEMI_SPAN | count : 0);
  shmemi_fence_release();
  shmemi_pages_give(slab, first + count, first + (label - SHMEMI_SPAN));
}

/* Gives a span count pages, in place, or returns false. */
SHMEMI_ALWAYS_INLINE bool shmemi_span_resize(shmemx_slab_t slab, uint32_t first, uint32_t label,
                                             uint32_t count) {
  uint32_t end = first + (label - SHMEMI_SPAN);
  if (first + count < end) shmemi_span_shrink(slab, first, label, count);
  if (first + count <= end) return true;
  if (first + count > slab.pages || !shmemi_pages_claim(slab, end, first + count - end))
    return false;
  shmemi_change_end(shmemi_claim_changes(slab, end));
  shmemi_relabel(slab, first, label, SHMEMI_SPAN | count);
  return true;
}

#endif
