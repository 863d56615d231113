/* Checks that the records of an idle slab agree with each other. For tests: it visits them all. */
#ifndef SHMEMI_SLAB_SLAB_CHECK_H
#define SHMEMI_SLAB_SLAB_CHECK_H

#include "mspace/check.h"
#include "slab.h"
#include "upkeep.h"

SHMEMI_INLINE bool shmemi_set_has(shmemx_slab_t slab, uint32_t set, uint32_t page) {
  return *shmemi_set_leaf(slab, set, page / 64) >> (page % 64) & 1;
}

SHMEMI_INLINE bool shmemi_is_vacant(shmemx_slab_t slab, uint32_t page) {
  return *shmemi_record(slab, SHMEMI_VACANT, page / 64) >> (page % 64) & 1;
}

/* No change is under way, the summaries are exact, and the set has just the bins that it should. */
SHMEMI_INLINE bool shmemi_set_is_valid(shmemx_slab_t slab, uint32_t set) {
  bool is_valid = !(uint32_t)*shmemi_set_word(slab, set, SHMEMI_SET_CHANGES);
  for (uint32_t leaf = 0; leaf < shmemi_leaves(slab); leaf++) {
    uint64_t pages = shmemi_leaf_is_present(slab, leaf) ? *shmemi_set_leaf(slab, set, leaf) : 0;
    uint64_t middle = *shmemi_set_word(slab, set, SHMEMI_SET_MIDDLE + leaf / 64);
    uint64_t root = *shmemi_set_word(slab, set, SHMEMI_SET_ROOTS + leaf / 4096);
    is_valid &= (root >> (leaf / 64 % 64) & 1) == (middle != 0) &&
                (middle >> (leaf % 64) & 1) == (pages != 0);
    for (; pages; pages &= pages - 1) {
      uint64_t state = *shmemi_state(slab, leaf * 64 + shmemi_lowest_bit(pages));
      is_valid &=
          set == SHMEMI_SET_KEPT
              ? (shmemi_sets_of(state) & SHMEMI_IN_KEPT) != 0
              : shmemi_sets_of(state) & (set % 2 ? SHMEMI_IN_YOUNG : SHMEMI_IN_REOPENED) &&
                    shmemi_is_bin_of((uint32_t)(state >> 32), (set - SHMEMI_SETS_OF_CLASSES) / 2);
    }
  }
  return is_valid;
}

/* 1 for a page that is vacant or absent, the length of the bin or span that starts at the page, or
 * else 0. */
SHMEMI_INLINE uint32_t shmemi_pages_starting_at(shmemx_slab_t slab, uint32_t page) {
  uint32_t label = shmemi_label_of(slab, page);
  if (shmemi_is_bin(label)) return shmemi_pages_of_bin(slab, label);
  if ((label & SHMEMI_KIND_MASK) == SHMEMI_SPAN) return label - SHMEMI_SPAN;
  return !label && shmemi_is_vacant(slab, page) == shmemi_leaf_is_present(slab, page / 64);
}

SHMEMI_INLINE bool shmemi_bin_is_valid(shmemx_slab_t slab, uint32_t page, uint32_t label,
                                       uint32_t count) {
  uint32_t size_class = label & SHMEMI_CLASS_MASK;
  uint32_t capacity = shmemi_label_number(label);
  if (size_class >= slab.classes || (!count && !(label & SHMEMI_KEPT)) || count > capacity)
    return false;
  uint32_t marked = 0;
  for (uint32_t slot = 0; slot < capacity; slot += 64) {
    const uint64_t *words = shmemi_slot_word(slab, page, slot);
    marked += shmemi_count_bits(words[SHMEMI_TAKEN]);
    if (words[SHMEMI_FOLLOWS] & (label & SHMEMI_HAS_RUNS ? ~words[SHMEMI_TAKEN] : ~(uint64_t)0))
      return false;
  }
  uint32_t sets = shmemi_set_has(slab, shmemi_set_reopened(size_class), page) * SHMEMI_IN_REOPENED +
                  shmemi_set_has(slab, shmemi_set_young(size_class), page) * SHMEMI_IN_YOUNG +
                  shmemi_set_has(slab, SHMEMI_SET_KEPT, page) * SHMEMI_IN_KEPT;
  return marked == count && sets == shmemi_sets_of(*shmemi_state(slab, page)) &&
         (count < capacity || !(label & SHMEMI_YOUNG));
}

/* What starts at a page must own all of its pages, and end where something else starts. So if page
 * 0 starts something, they tile the slab. */
SHMEMI_INLINE bool shmemi_page_is_valid(shmemx_slab_t slab, uint32_t page) {
  const uint64_t has_runs = (uint64_t)SHMEMI_HAS_RUNS << 32;
  uint32_t label = shmemi_label_of(slab, page);
  uint32_t count = (uint32_t)*shmemi_state(slab, page);
  uint32_t end = page + shmemi_pages_starting_at(slab, page);
  if (end == page) return page != 0;
  if (end > slab.pages || (end < slab.pages && !shmemi_pages_starting_at(slab, end))) return false;
  bool is_bin = (label & SHMEMI_BIN) != 0;
  for (uint32_t own = page; label && own < end; own++) {
    uint32_t tail = SHMEMI_TAIL | (own - page) << SHMEMI_CLASS_BITS | (label & SHMEMI_CLASS_MASK);
    if (shmemi_is_vacant(slab, own) || !shmemi_leaf_is_present(slab, own / 64)) return false;
    if (own > page && (*shmemi_state(slab, own) & ~has_runs) != (is_bin ? (uint64_t)tail << 32 : 0))
      return false;
  }
  return is_bin ? shmemi_bin_is_valid(slab, page, label, count) : !count;
}

SHMEMI_INLINE bool shmemi_class_is_valid(shmemx_slab_t slab, uint32_t size_class) {
  uint64_t bins = 0;
  for (uint32_t page = 0, top = shmemi_top(slab); page < top; page++)
    bins += shmemi_is_bin_of((uint32_t)(*shmemi_state(slab, page) >> 32), size_class);
  for (uint32_t part = 0; part <= slab.cursor_mask; part++)
    if (*shmemi_cursor(slab, size_class, part) & SHMEMI_CURSOR_REFILLING) return false;
  return bins == shmemi_slab_head(slab)->bins[size_class] &&
         shmemi_set_is_valid(slab, shmemi_set_reopened(size_class)) &&
         shmemi_set_is_valid(slab, shmemi_set_young(size_class));
}

/* The counts of pages and the summary of the vacant ones are exact, and nobody has the turn to
 * grow. */
SHMEMI_INLINE bool shmemi_pages_are_valid(shmemx_slab_t slab) {
  uint64_t present = 0;
  uint64_t vacant = 0;
  for (uint32_t leaf = 0; leaf < shmemi_leaves(slab); leaf++) {
    uint64_t pages = *shmemi_record(slab, SHMEMI_VACANT, leaf);
    if ((*shmemi_record(slab, SHMEMI_ANY_VACANT, leaf / 64) >> leaf % 64 & 1) != (pages != 0))
      return false;
    if (!shmemi_leaf_is_present(slab, leaf)) continue;
    if (leaf * 64 >= shmemi_top(slab)) return false;
    vacant += shmemi_count_bits(pages);
    present += shmemi_count_bits(shmemi_pages_of_leaf(slab, leaf));
  }
  return *shmemi_pages_in_use(slab) == present - vacant &&
         (!shmemi_grows(slab) || shmemi_growth(slab)->present == present) &&
         !(shmemi_slab_head(slab)->growth_turn.value & SHMEMI_TURN_TAKEN);
}

SHMEMI_INLINE bool shmemi_slab_head_is_valid(shmemx_slab_t slab) {
  const shmemi_slab_head_t *head = shmemi_slab_head(slab);
  if (head->lock.next.value != head->lock.serving.value) return false;
  if (shmemi_has_bins(slab))
    return !(uint32_t)shmemi_sum_of_shards(slab) && shmemi_pages_are_valid(slab) &&
           shmemi_set_is_valid(slab, SHMEMI_SET_KEPT);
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
  for (uint32_t page = part; shmemi_has_bins(slab) && page < shmemi_top(slab); page += parts)
    is_valid &= shmemi_page_is_valid(slab, page);
  for (uint32_t size_class = part; size_class < slab.classes; size_class += parts)
    is_valid &= shmemi_class_is_valid(slab, size_class);
  return is_valid;
}

#endif
