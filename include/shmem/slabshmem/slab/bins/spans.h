/* Spans: the blocks that are too large for a slot, and take whole pages. */
#ifndef SHMEMI_SLAB_BINS_SPANS_H
#define SHMEMI_SLAB_BINS_SPANS_H

#include "pages.h"

/* The half of a state word that holds its label. Other threads may be adding to the lower half. */
#define SHMEMI_LABEL_BITS (~(uint64_t)0 << 32)

/* But for its flags, a page's label cannot change while a block that starts in it lives. */
SHMEMI_INLINE uint32_t shmemi_label_of(shmemx_slab_t slab, uint32_t page) {
  return (uint32_t)(shmemi_load_relaxed(shmemi_state(slab, page)) >> 32);
}

/* It adds the difference, since other threads may be adding to the count. */
SHMEMI_INLINE void shmemi_relabel(shmemx_slab_t slab, uint32_t page, uint32_t before,
                                  uint32_t after) {
  SHMEMI_ASSERT(shmemi_label_of(slab, page) == before);
  shmemi_add_relaxed(shmemi_state(slab, page), (uint64_t)(after - before) << 32);
}

/* Makes a block of pages that were just claimed. */
SHMEMI_INLINE void shmemi_span_open(shmemx_slab_t slab, uint32_t first, uint32_t count) {
  shmemi_change_end(shmemi_claim_changes(slab, first));
  shmemi_relabel(slab, first, 0, SHMEMI_SPAN | count);
}

/* Takes the label off a span, whose pages the caller then gives back. Of two threads that free one
 * span at once, only one gets true. */
SHMEMI_INLINE bool shmemi_span_close(shmemx_slab_t slab, uint32_t first, uint32_t label) {
  return shmemi_fetch_clear_relaxed(slab, shmemi_state(slab, first), SHMEMI_LABEL_BITS) >> 32 ==
         label;
}

/* Gives a span count pages, in place, or returns false. */
SHMEMI_ALWAYS_INLINE bool shmemi_span_resize(shmemx_slab_t slab, uint32_t first, uint32_t label,
                                             uint32_t count) {
  uint32_t end = first + (label - SHMEMI_SPAN);
  if (first + count > end) {
    if (first + count > slab.pages || !shmemi_pages_claim(slab, end, first + count - end))
      return false;
    shmemi_change_end(shmemi_claim_changes(slab, end));
    shmemi_add_relaxed(shmemi_pages_in_use(slab), first + count - end);
  }
  shmemi_relabel(slab, first, label, SHMEMI_SPAN | count);
  if (first + count < end) {
    shmemi_fence_release();
    shmemi_pages_give(slab, first + count, end);
  }
  return true;
}

#endif
