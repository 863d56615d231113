/* A bin: up to 32 pages, cut into slots of one class.
 *
 * A thread first reserves slots by adding to the bin's count, and then finds them in its bitmap,
 * where they must be. Anyone may add to any page: what does not fit, or meets another kind of
 * page, is taken back just as a free would be. So no bin has an owner, and every pointer to a bin,
 * in a cursor or in a set, is only a hint. The free that empties a bin gives its pages back. */
#ifndef SHMEMI_SLAB_BIN_H
#define SHMEMI_SLAB_BIN_H

#include "size_classes.h"
#include "spans.h"

/* count reserved slots of a bin. They are the ones from first on, unless some were freed. */
typedef struct {
  uint32_t page, label, first, count;
} shmemi_grant_t;

SHMEMI_INLINE uint32_t shmemi_label_number(uint32_t label) {
  return (label & ~SHMEMI_KIND_MASK) >> SHMEMI_CLASS_BITS;
}

SHMEMI_INLINE uint32_t shmemi_label_slot_size(shmemx_slab_t slab, uint32_t label) {
  return shmemi_slot_size(slab, label & SHMEMI_CLASS_MASK);
}

SHMEMI_INLINE bool shmemi_is_bin_of(uint32_t label, uint32_t size_class) {
  return (label & (SHMEMI_KIND_MASK | SHMEMI_CLASS_MASK)) == (SHMEMI_BIN | size_class);
}

SHMEMI_INLINE uint32_t shmemi_pages_of_bin(shmemx_slab_t slab, uint32_t label) {
  return ((shmemi_label_number(label) * shmemi_label_slot_size(slab, label) - 1) >>
          slab.page_shift) +
         1;
}

/* Labels the pages after a bin's first if sign is 1, and takes the labels off if it is -1. */
SHMEMI_INLINE void shmemi_label_tails(shmemx_slab_t slab, uint32_t page, uint32_t label, int sign) {
  uint32_t back = shmemi_pages_of_bin(slab, label) - 1;
  if (!back) return;
  SHMEMI_NO_UNROLL
  for (; back; back--)
    shmemi_relabel(
        slab, page + back, 0,
        (uint32_t)sign * (SHMEMI_TAIL | back << SHMEMI_CLASS_BITS | (label & SHMEMI_CLASS_MASK)));
  shmemi_fence_release();
}

SHMEMI_INLINE shmemi_run_t shmemi_shortest_bin(shmemx_slab_t slab, uint32_t size_class) {
  shmemi_run_t run = {((shmemi_slot_size(slab, size_class) - 1) >> slab.page_shift) + 1, 1, 0};
  return run;
}

/* Claims pages for a new bin, fewer than asked if need be, and gives all but the first their
 * labels. The grant has the bin's page, or none, and its label. */
SHMEMI_ALWAYS_INLINE shmemi_grant_t shmemi_bin_claim(shmemx_slab_t slab, uint32_t size_class,
                                                     uint32_t pages) {
  shmemi_grant_t grant = {SHMEMI_NONE, 0, 0, 0};
  SHMEMI_NO_UNROLL
  for (;; pages = shmemi_shortest_bin(slab, size_class).count) {
    uint32_t capacity = (pages << slab.page_shift) / shmemi_slot_size(slab, size_class);
    grant.label = SHMEMI_BIN | capacity << SHMEMI_CLASS_BITS | size_class;
    shmemi_run_t run = {shmemi_pages_of_bin(slab, grant.label), 1, 0};
    grant.page = shmemi_pages_take(slab, run);
    if (grant.page != SHMEMI_NONE) break;
    if (run.count == shmemi_shortest_bin(slab, size_class).count) return grant;
  }
  shmemi_add_relaxed(&shmemi_slab_head(slab)->bins[size_class], 1);
  shmemi_label_tails(slab, grant.page, grant.label, 1);
  return grant;
}

/* For the thread that took the label off an empty bin. */
SHMEMI_ALWAYS_INLINE void shmemi_bin_close(shmemx_slab_t slab, uint32_t page, uint32_t label) {
  shmemi_slab_head_t *head = shmemi_slab_head(slab);
  uint32_t size_class = label & SHMEMI_CLASS_MASK;
  /* While the pages are still ours, no new bin on them can be taken off a set by mistake. */
  SHMEMI_NO_UNROLL
  for (uint32_t set = shmemi_set_reopened(size_class); set <= shmemi_set_young(size_class); set++)
    shmemi_set_remove(slab, set, page);
  shmemi_label_tails(slab, page, label, -1);
  shmemi_pages_give(slab, page, page + shmemi_pages_of_bin(slab, label));
  size_class = shmemi_opaque(label) & SHMEMI_CLASS_MASK;
  if (shmemi_fetch_add_acquire(&head->bins[size_class], ~(uint64_t)0) == 1)
    shmemi_clear_bits_relaxed(&head->classes_in_use.value, shmemi_bit(size_class % 64));
}

/* Takes count off a page's reserved slots. If the caller has just taken the page off a set,
 * because it seemed full, a bin that has room after all is listed anew. */
SHMEMI_ALWAYS_INLINE void shmemi_unreserve(shmemx_slab_t slab, uint32_t page, uint32_t count,
                                           bool is_unlisted) {
  uint64_t state = shmemi_fetch_add_acquire(shmemi_state(slab, page), 0 - (uint64_t)count);
  uint32_t label = (uint32_t)(state >> 32);
  uint32_t before = (uint32_t)state;
  if ((label & SHMEMI_KIND_MASK) != SHMEMI_BIN) return;
  uint32_t capacity = shmemi_label_number(label);
  bool needs_listing = before - count < capacity && (before >= capacity || is_unlisted);
  if (before == count && shmemi_cas_acquire(shmemi_state(slab, page), (uint64_t)label << 32, 0))
    shmemi_bin_close(slab, page, label);
  else if (needs_listing)
    shmemi_set_add(slab, shmemi_set_reopened(label & SHMEMI_CLASS_MASK), page);
}

/* Adds wanted to a page's count, and says how much of it fits. The caller takes back the rest.
 * label is that of a bin that the caller is opening, or 0. */
SHMEMI_ALWAYS_INLINE shmemi_grant_t shmemi_reserve(shmemx_slab_t slab, uint32_t page,
                                                   uint32_t size_class, uint32_t wanted,
                                                   uint32_t label) {
  uint64_t state =
      shmemi_fetch_add_acquire(shmemi_state(slab, page), (uint64_t)label << 32 | wanted);
  shmemi_grant_t grant = {page, (uint32_t)(state >> 32) + label, (uint32_t)state, 0};
  uint32_t capacity = shmemi_label_number(grant.label);
  if (shmemi_is_bin_of(grant.label, size_class) && grant.first < capacity)
    grant.count = shmemi_min32(wanted, capacity - grant.first);
  return grant;
}

SHMEMI_INLINE bool shmemi_leaves_room(shmemi_grant_t grant) {
  return grant.count && grant.first + grant.count < shmemi_label_number(grant.label);
}

/* Marks count slots from first on, at most 64. Returns a bit for each that was someone else's. */
SHMEMI_INLINE uint64_t shmemi_slots_mark(uint64_t *bitmap, uint32_t first, uint32_t count) {
  uint64_t *word = bitmap + first / 64;
  uint64_t run = shmemi_low_bits(count);
  uint32_t shift = first % 64;
  uint64_t lost = shmemi_fetch_set_acquire(word, run << shift) >> shift;
  if (shift && shift + count > 64)
    lost |= shmemi_fetch_set_acquire(word + 1, run >> (64 - shift)) << (64 - shift);
  return lost;
}

SHMEMI_INLINE void shmemi_slots_unmark(uint64_t *bitmap, uint32_t first, uint32_t count) {
  uint64_t *word = bitmap + first / 64;
  uint64_t run = shmemi_low_bits(count);
  uint32_t shift = first % 64;
  shmemi_clear_bits_relaxed(word, run << shift);
  if (shift && shift + count > 64) shmemi_clear_bits_relaxed(word + 1, run >> (64 - shift));
}

/* Finds and marks one reserved slot. Threads with neighbouring tickets look in different places. */
SHMEMI_ALWAYS_INLINE uint32_t shmemi_slot_search(uint64_t *bitmap, uint32_t capacity,
                                                 uint32_t ticket) {
  uint32_t word = (ticket * 0x9e3779b1U >> 20) * ((capacity + 63) / 64) >> 12;
  SHMEMI_NO_UNROLL
  for (;; word = word * 64 + 64 < capacity ? word + 1 : 0) {
    uint64_t usable = shmemi_low_bits(capacity - word * 64);
    uint64_t unused = ~shmemi_load_relaxed(&bitmap[word]) & usable;
    SHMEMI_NO_UNROLL
    while (unused) {
      uint32_t bit = shmemi_random_bit(unused, ticket * 0x6a09e667U >> 22);
      unused = ~shmemi_fetch_set_acquire(&bitmap[word], shmemi_bit(bit)) & usable;
      if (unused >> bit & 1) return word * 64 + bit;
    }
  }
}

#endif
