/* The bitmap of a bin's slots. A thread marks only as many slots as it has reserved in the bin's
 * count, so whoever holds a reservation will find a free slot. */
#ifndef SHMEMI_SLAB_BINS_SLOTS_H
#define SHMEMI_SLAB_BINS_SLOTS_H

#include "bin.h"

enum { SHMEMI_TAKEN, SHMEMI_FOLLOWS }; /* the two words of 64 slots */

/* Marks count slots from first on, at most 64. Returns a bit for each that was someone else's. */
SHMEMI_INLINE uint64_t shmemi_slots_mark(shmemx_slab_t slab, uint32_t page, uint32_t first,
                                         uint32_t count) {
  SHMEMI_ASSERT(count <= 64 && first + count <= shmemi_label_number(shmemi_label_of(slab, page)));
  uint64_t *word = shmemi_slot_word(slab, page, first);
  uint64_t run = shmemi_low_bits(count);
  uint32_t shift = first % 64;
  uint64_t lost = shmemi_fetch_set_relaxed(slab, word, run << shift) >> shift;
  if (shift && shift + count > 64)
    lost |= shmemi_fetch_set_relaxed(slab, word + 2, run >> (64 - shift)) << (64 - shift);
  return lost;
}

/* Finds and marks one reserved slot. Threads with neighbouring tickets look in different places.
 *
 * A step misses only if the free slot is in another word, or another thread has just taken it. So
 * many misses in a row mean that there is none, although the count says so. Then it gives none. */
SHMEMI_ALWAYS_INLINE uint32_t shmemi_slot_search(shmemx_slab_t slab, uint32_t page,
                                                 uint32_t capacity, uint32_t ticket) {
  enum { MOST_STEPS = 1 << 18 };
  uint32_t base = ((ticket * 0x9e3779b1U >> 20) * ((capacity + 63) / 64) >> 12) * 64;
  uint64_t *word = shmemi_slot_word(slab, page, base);
  uint64_t taken = shmemi_load_relaxed(word);
  SHMEMI_NO_UNROLL
  for (uint32_t steps = 0; steps < MOST_STEPS; steps++) {
    uint64_t unused = ~taken & shmemi_low_bits(capacity - base);
    if (unused) {
      uint32_t bit = shmemi_random_bit(unused, (ticket + steps) * 0x6a09e667U >> 22);
      taken = shmemi_fetch_set_relaxed(slab, word, shmemi_bit(bit));
      if (!(taken >> bit & 1)) return base + bit;
    } else {
      base = base + 64 < capacity ? base + 64 : 0;
      word = shmemi_slot_word(slab, page, base);
      taken = shmemi_load_relaxed(word);
    }
  }
  return SHMEMI_NONE;
}

/* Clears, or sets, one of the two bits of the slots from first up to end. */
SHMEMI_INLINE void shmemi_slots_write(shmemx_slab_t slab, uint32_t page, uint32_t first,
                                      uint32_t end, uint32_t which, bool value) {
  SHMEMI_NO_UNROLL
  for (; first < end; first = (first | 63) + 1) {
    uint64_t *word = shmemi_slot_word(slab, page, first) + which;
    if (value)
      shmemi_set_bits_relaxed(slab, word, shmemi_run_bits(first, end));
    else
      shmemi_clear_bits_relaxed(slab, word, shmemi_run_bits(first, end));
  }
}

/* Marks all of the slots from first up to end, or none. */
SHMEMI_INLINE bool shmemi_slots_claim(shmemx_slab_t slab, uint32_t page, uint32_t first,
                                      uint32_t end) {
  uint32_t slot = first;
  SHMEMI_NO_UNROLL
  for (; slot < end; slot = (slot | 63) + 1) {
    uint64_t *word = shmemi_slot_word(slab, page, slot);
    uint64_t wanted = shmemi_run_bits(slot, end);
    uint64_t marked = wanted & ~shmemi_fetch_set_relaxed(slab, word, wanted);
    if (marked == wanted) continue;
    shmemi_clear_bits_relaxed(slab, word, marked);
    break;
  }
  if (slot < end) shmemi_slots_write(slab, page, first, slot, SHMEMI_TAKEN, false);
  return slot >= end;
}

/* The first of count free slots in a row, or none. */
SHMEMI_INLINE uint32_t shmemi_slots_find(shmemx_slab_t slab, uint32_t page, uint32_t capacity,
                                         uint32_t count) {
  shmemi_run_t run = {count, 1, 0};
  uint32_t first = SHMEMI_NONE;
  SHMEMI_NO_UNROLL
  for (uint32_t base = 0, open = 0; base < capacity && first == SHMEMI_NONE; base += 64)
    first = shmemi_run_step(
        run,
        ~shmemi_load_relaxed(shmemi_slot_word(slab, page, base)) & shmemi_low_bits(capacity - base),
        base, &open);
  return first;
}

SHMEMI_INLINE bool shmemi_slot_has(shmemx_slab_t slab, uint32_t page, uint32_t slot,
                                   uint32_t which) {
  return shmemi_load_relaxed(shmemi_slot_word(slab, page, slot) + which) >> slot % 64 & 1;
}

/* The slots of the block that starts at a slot, or 0 if that follows another. */
SHMEMI_INLINE uint32_t shmemi_run_length(shmemx_slab_t slab, uint32_t page, uint32_t slot) {
  if (shmemi_slot_has(slab, page, slot, SHMEMI_FOLLOWS)) return 0;
  uint32_t capacity = shmemi_label_number(shmemi_label_of(slab, page));
  uint32_t end = slot + 1;
  SHMEMI_NO_UNROLL
  for (; end < capacity; end = (end | 63) + 1) {
    uint64_t starts =
        ~shmemi_load_relaxed(shmemi_slot_word(slab, page, end) + SHMEMI_FOLLOWS) >> end % 64;
    if (starts) return end + shmemi_lowest_bit(starts) - slot;
  }
  return end - slot;
}

#endif
