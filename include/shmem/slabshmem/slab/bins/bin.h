/* The life of a bin, which its first page's state word decides.
 *
 * A thread reserves slots by adding to the count in that word. Anyone may add to any page: what
 * does not fit, or meets another kind of page, is taken back just as a free would be. So no bin has
 * an owner, and every pointer to a bin, in a cursor or in a set, is only a hint. Whoever brings the
 * count to 0 closes the bin, and gives its pages back.
 *
 * The sets that a bin belongs in follow from its state alone. A thread that changes the state flips
 * the bin in the sets that differ before and after. So the very addition that fills a bin takes it
 * off its set, and a crowd cannot keep it there. When it is listed again it has real room, which
 * the first to come will get. */
#ifndef SHMEMI_SLAB_BINS_BIN_H
#define SHMEMI_SLAB_BINS_BIN_H

#include "size_classes.h"
#include "spans.h"

SHMEMI_INLINE uint32_t shmemi_label_number(uint32_t label) {
  return label >> SHMEMI_CLASS_BITS & SHMEMI_NUMBER_MASK;
}

SHMEMI_INLINE uint32_t shmemi_label_slot_size(shmemx_slab_t slab, uint32_t label) {
  return shmemi_slot_size(slab, label & SHMEMI_CLASS_MASK);
}

SHMEMI_INLINE bool shmemi_is_bin(uint32_t label) {
  return (label & SHMEMI_KIND_MASK) == SHMEMI_BIN;
}

SHMEMI_INLINE bool shmemi_is_bin_of(uint32_t label, uint32_t size_class) {
  return (label & (SHMEMI_KIND_MASK | SHMEMI_CLASS_MASK)) == (SHMEMI_BIN | size_class);
}

/* The slots of that class which a page in this state still has. */
SHMEMI_INLINE uint32_t shmemi_room_in(uint64_t state, uint32_t size_class) {
  uint32_t label = (uint32_t)(state >> 32);
  uint32_t capacity = shmemi_is_bin_of(label, size_class) ? shmemi_label_number(label) : 0;
  return capacity - shmemi_min32(capacity, (uint32_t)state);
}

SHMEMI_INLINE uint32_t shmemi_pages_of_bin(shmemx_slab_t slab, uint32_t label) {
  return ((shmemi_label_number(label) * shmemi_label_slot_size(slab, label) - 1) >>
          slab.page_shift) +
         1;
}

enum { SHMEMI_IN_REOPENED = 1, SHMEMI_IN_YOUNG = 2, SHMEMI_IN_KEPT = 4 };

SHMEMI_INLINE uint32_t shmemi_sets_of(uint64_t state) {
  uint32_t label = (uint32_t)(state >> 32);
  if (!shmemi_is_bin(label)) return 0;
  if (label & SHMEMI_YOUNG) return SHMEMI_IN_YOUNG | (label & SHMEMI_KEPT ? SHMEMI_IN_KEPT : 0);
  return (uint32_t)state < shmemi_label_number(label) ? SHMEMI_IN_REOPENED : 0;
}

/* What a thread owes after its changes to a state word. */
typedef struct {
  uint32_t label : 28; /* that they met last, without its kind and youth */
  uint32_t flips : 3;  /* the sets in which the bin must be flipped */
  uint32_t has_closed : 1;
} shmemi_debt_t;

SHMEMI_INLINE void shmemi_note_change(shmemi_debt_t *debt, uint64_t before, uint64_t after) {
  debt->label = (uint32_t)((before | after) >> 32);
  debt->flips ^= shmemi_sets_of(before) ^ shmemi_sets_of(after);
}

/* After a change that took count off the state. If another thread has added to the empty bin by
 * now, the closing falls to that one. */
SHMEMI_INLINE void shmemi_note_release(shmemx_slab_t slab, uint32_t page, shmemi_debt_t *debt,
                                       uint64_t before, uint32_t count) {
  uint64_t after = before - count;
  uint32_t label = (uint32_t)(before >> 32);
  debt->has_closed = !(uint32_t)after && shmemi_is_bin(label) && !(label & SHMEMI_KEPT) &&
                     shmemi_cas_relaxed(shmemi_state(slab, page), after, 0);
  shmemi_note_change(debt, before, debt->has_closed ? 0 : after);
}

/* Returns the pages that the caller must now give back, from the bin's first on. */
SHMEMI_ALWAYS_INLINE uint32_t shmemi_bin_close(shmemx_slab_t slab, uint32_t page, uint32_t label) {
  shmemi_slab_head_t *head = shmemi_head_no_hoist(slab);
  uint32_t size_class = label & SHMEMI_CLASS_MASK;
  uint32_t pages = shmemi_pages_of_bin(slab, label);
  uint64_t bins = shmemi_fetch_add_relaxed(&head->bins[size_class], ~(uint64_t)0);
  SHMEMI_ASSERT(bins > 0);
  SHMEMI_NO_UNROLL
  for (uint64_t *tail = shmemi_state(slab, page + pages - 1), *first = tail - (pages - 1);
       tail != first; tail--)
    shmemi_clear_bits_relaxed(slab, tail, SHMEMI_LABEL_BITS);
  if (pages > 1) shmemi_fence_release();
  if (bins == 1)
    shmemi_clear_bits_relaxed(slab, &head->classes_in_use.value, shmemi_bit(size_class % 64));
  return pages;
}

SHMEMI_ALWAYS_INLINE void shmemi_flip_sets(shmemx_slab_t slab, uint32_t page, shmemi_debt_t debt) {
  SHMEMI_NO_UNROLL
  for (uint32_t flips = debt.flips; flips; flips &= flips - 1) {
    uint32_t set =
        shmemi_set_reopened(debt.label & SHMEMI_CLASS_MASK) + !(flips & SHMEMI_IN_REOPENED);
    shmemi_set_flip(slab, flips == SHMEMI_IN_KEPT ? (uint32_t)SHMEMI_SET_KEPT : set, page);
  }
}

/* pages are those of a span to give back, or 0. A kept bin leaves its set only once its pages are
 * vacant, since threads wait for that. */
SHMEMI_ALWAYS_INLINE void shmemi_pay(shmemx_slab_t slab, uint32_t page, shmemi_debt_t debt,
                                     uint32_t pages) {
  SHMEMI_TOGETHER(slab)
    if (debt.has_closed) pages = shmemi_bin_close(slab, page, debt.label);
  SHMEMI_TOGETHER(slab)
    if (pages) shmemi_pages_give(slab, page, page + pages);
  shmemi_flip_sets(slab, page, debt);
}

/* Ends an addition to a page's state: a young bin that it has filled comes of age, and the excess
 * is taken back. Until then the thread's count keeps the bin open. */
SHMEMI_ALWAYS_INLINE void shmemi_settle(shmemx_slab_t slab, uint32_t page, shmemi_debt_t debt,
                                        bool has_filled_young, uint32_t excess) {
  const uint64_t youth = (uint64_t)(SHMEMI_YOUNG | SHMEMI_KEPT) << 32;
  if (has_filled_young) {
    uint64_t before = shmemi_fetch_clear_relaxed(slab, shmemi_state(slab, page), youth);
    SHMEMI_ASSERT(shmemi_is_bin((uint32_t)(before >> 32)) && (uint32_t)before > 0);
    shmemi_note_change(&debt, before, before & ~youth);
  }
  if (excess) {
    uint64_t before = shmemi_fetch_add_relaxed(shmemi_state(slab, page), 0 - (uint64_t)excess);
    SHMEMI_ASSERT((uint32_t)before >= excess);
    shmemi_note_release(slab, page, &debt, before, excess);
  }
  shmemi_pay(slab, page, debt, 0);
}

/* Zeroes the slot bits of a new bin, where they have never been used. */
SHMEMI_INLINE void shmemi_clean_slot_bits(shmemx_slab_t slab, uint32_t page, uint32_t capacity) {
  uint32_t last = page + ((capacity - 1) >> (shmemi_page_shift(slab) - SHMEMI_SLOT_SHIFT));
  SHMEMI_NO_UNROLL
  for (; page <= last; page++) {
    uint64_t *clean = shmemi_record(slab, SHMEMI_CLEAN, page / 64);
    if (shmemi_load_relaxed(clean) >> page % 64 & 1) continue;
    shmemi_set_bits_relaxed(slab, clean, shmemi_bit(page % 64));
    shmemi_zero_words(shmemi_slot_word(slab, page, 0), 1U << shmemi_slot_word_shift(slab));
    shmemi_fence_release();
  }
}

/* Readies claimed pages for a bin with this label. Adding it to the first page then opens the bin.
 */
SHMEMI_ALWAYS_INLINE void shmemi_bin_prepare(shmemx_slab_t slab, uint32_t page, uint32_t label) {
  SHMEMI_ASSERT(shmemi_is_bin(label) && shmemi_pages_of_bin(slab, label) <= SHMEMI_MOST_BIN_PAGES);
  shmemi_add_relaxed(&shmemi_slab_head(slab)->bins[label & SHMEMI_CLASS_MASK], 1);
  if (shmemi_grows(slab)) shmemi_clean_slot_bits(slab, page, shmemi_label_number(label));
  uint32_t back = shmemi_pages_of_bin(slab, label) - 1;
  if (!back) return;
  uint64_t *state = shmemi_state(slab, page + back);
  SHMEMI_NO_UNROLL
  for (uint32_t tail = SHMEMI_TAIL | back << SHMEMI_CLASS_BITS | (label & SHMEMI_CLASS_MASK);
       tail > (SHMEMI_TAIL | SHMEMI_CLASS_MASK); tail -= 1 << SHMEMI_CLASS_BITS) {
    SHMEMI_ASSERT(!(shmemi_load_relaxed(state) & SHMEMI_LABEL_BITS));
    shmemi_add_relaxed(state--, (uint64_t)tail << 32);
  }
  shmemi_fence_release();
}

/* Ends the keeping of all kept bins, and closes the empty ones. */
SHMEMI_ALWAYS_INLINE void shmemi_release_kept_bins(shmemx_slab_t slab, shmemi_search_t *search) {
  const uint64_t kept = (uint64_t)SHMEMI_KEPT << 32;
  SHMEMI_NO_UNROLL
  for (uint32_t page; /* each round is charged */
       !shmemi_is_spent(*search) &&
       (page = shmemi_set_pick(slab, SHMEMI_SET_KEPT, search)) != SHMEMI_NONE;) {
    uint64_t state = page == SHMEMI_CHANGING ? 0 : shmemi_load_relaxed(shmemi_state(slab, page));
    uint64_t after = (uint32_t)state ? state & ~kept : 0;
    shmemi_spend(search, 1);
    if (!(shmemi_sets_of(state) & SHMEMI_IN_KEPT) ||
        !shmemi_cas_relaxed(shmemi_state(slab, page), state, after)) {
      shmemi_pause();
      continue;
    }
    shmemi_debt_t debt = {0, 0, !after};
    shmemi_note_change(&debt, state, after);
    shmemi_pay(slab, page, debt, 0);
  }
}

#endif
