/* Checks that the records of an idle slab agree with each other. For tests: it visits them all. */
#ifndef SHMEMI_SLAB_SLAB_CHECK_H
#define SHMEMI_SLAB_SLAB_CHECK_H

#include "mspace_check.h"
#include "slab.h"

SHMEMI_INLINE bool shmemi_set_has(shmemx_slab_t slab, uint32_t set, uint32_t page) {
  return *shmemi_set_leaf(slab, set, page / 64) >> (page % 64) & 1;
}

/* No change is under way, and the summaries are exact. */
SHMEMI_INLINE bool shmemi_set_is_valid(shmemx_slab_t slab, uint32_t set) {
  bool is_valid = !(uint32_t)*shmemi_set_word(slab, set, SHMEMI_SET_CHANGES);
  for (uint32_t leaf = 0; leaf * 64 < slab.pages; leaf++) {
    uint64_t middle = *shmemi_set_middle(slab, set, leaf);
    is_valid &= (*shmemi_set_word(slab, set, 0) >> (leaf / 64) & 1) == (middle != 0) &&
                (middle >> (leaf % 64) & 1) == (*shmemi_set_leaf(slab, set, leaf) != 0);
  }
  return is_valid;
}

/* 1 for a vacant page, the length of the bin or span that starts at the page, or else 0. */
SHMEMI_INLINE uint32_t shmemi_pages_starting_at(shmemx_slab_t slab, uint32_t page) {
  uint32_t label = shmemi_label_of(slab, page);
  if ((label & SHMEMI_KIND_MASK) == SHMEMI_BIN) return shmemi_pages_of_bin(slab, label);
  if ((label & SHMEMI_KIND_MASK) == SHMEMI_SPAN) return label - SHMEMI_SPAN;
  return !label && shmemi_set_has(slab, SHMEMI_SET_VACANT, page);
}

SHMEMI_INLINE bool shmemi_bin_is_valid(shmemx_slab_t slab, uint32_t page, uint32_t label,
                                       uint32_t count) {
  uint32_t size_class = label & SHMEMI_CLASS_MASK;
  uint32_t capacity = shmemi_label_number(label);
  if (size_class >= slab.classes || !count || count > capacity) return false;
  uint32_t marked = 0;
  for (uint32_t word = 0; word * 64 < capacity; word++)
    marked += shmemi_count_bits(shmemi_slot_bits(slab, page, label)[word]);
  return marked == count &&
         (count == capacity || shmemi_set_has(slab, shmemi_set_reopened(size_class), page) ||
          shmemi_set_has(slab, shmemi_set_young(size_class), page));
}

/* What starts at a page must own all of its pages, and end where something else starts. So if page
 * 0 starts something, they tile the slab. */
SHMEMI_INLINE bool shmemi_page_is_valid(shmemx_slab_t slab, uint32_t page) {
  uint32_t label = shmemi_label_of(slab, page);
  uint32_t count = (uint32_t)*shmemi_state(slab, page);
  uint32_t end = page + shmemi_pages_starting_at(slab, page);
  if (end == page) return page != 0;
  if (end > slab.pages || (end < slab.pages && !shmemi_pages_starting_at(slab, end))) return false;
  bool is_bin = (label & SHMEMI_BIN) != 0;
  for (uint32_t own = page; label && own < end; own++) {
    uint32_t tail = SHMEMI_TAIL | (own - page) << SHMEMI_CLASS_BITS | (label & SHMEMI_CLASS_MASK);
    if (shmemi_set_has(slab, SHMEMI_SET_VACANT, own)) return false;
    if (own > page && *shmemi_state(slab, own) != (is_bin ? (uint64_t)tail << 32 : 0)) return false;
  }
  return is_bin ? shmemi_bin_is_valid(slab, page, label, count) : !count;
}

SHMEMI_INLINE bool shmemi_class_is_valid(shmemx_slab_t slab, uint32_t size_class) {
  uint64_t bins = 0;
  for (uint32_t page = 0; page < slab.pages; page++)
    bins += shmemi_is_bin_of((uint32_t)(*shmemi_state(slab, page) >> 32), size_class);
  for (uint32_t part = 0; part <= slab.cursor_mask; part++)
    if (*shmemi_cursor(slab, size_class, part) & SHMEMI_CURSOR_REFILLING) return false;
  return bins == shmemi_slab_head(slab)->bins[size_class] &&
         shmemi_set_is_valid(slab, shmemi_set_reopened(size_class)) &&
         shmemi_set_is_valid(slab, shmemi_set_young(size_class));
}

SHMEMI_INLINE bool shmemi_slab_head_is_valid(shmemx_slab_t slab) {
  const shmemi_slab_head_t *head = shmemi_slab_head(slab);
  if (head->lock.next.value != head->lock.serving.value) return false;
  if (shmemi_has_bins(slab))
    return !(uint32_t)shmemi_sum_of_shards(slab) && shmemi_set_is_valid(slab, SHMEMI_SET_VACANT);
  if (slab.strategy == SHMEMI_SLAB_SINGLE) return head->rover.value <= shmemi_slab_size(slab);
  const shmemi_slab_mspace_t *heap = shmemi_slab_mspace(slab);
  uint64_t units;
  uint64_t blocks;
  return shmemi_mspace_is_valid(&heap->space, shmemi_slab_size(slab) >> SHMEMI_SLOT_SHIFT, &units,
                                &blocks) &&
         units << SHMEMI_SLOT_SHIFT == heap->used && blocks == heap->blocks;
}

/* Several threads may share the work: each checks one of so many parts. */
SHMEMI_INLINE bool shmemi_slab_is_valid(shmemx_slab_t slab, uint32_t part, uint32_t parts) {
  bool is_valid = part || shmemi_slab_head_is_valid(slab);
  for (uint32_t page = part; shmemi_has_bins(slab) && page < slab.pages; page += parts)
    is_valid &= shmemi_page_is_valid(slab, page);
  for (uint32_t size_class = part; size_class < slab.classes; size_class += parts)
    is_valid &= shmemi_class_is_valid(slab, size_class);
  return is_valid;
}

#endif
