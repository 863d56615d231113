/* A lock-free set of a slab's pages: a bitmap under two levels of summary.
 *
 * Whoever empties a word, or ends its emptiness, flips its bit in the level above. Flips give the
 * same result in any order, so the summary is exact once those under way have arrived. */
#ifndef SHMEMI_SLAB_PAGE_SET_H
#define SHMEMI_SLAB_PAGE_SET_H

#include "bit_runs.h"
#include "search.h"

SHMEMI_INLINE uint64_t *shmemi_set_middle(shmemx_slab_t slab, uint32_t set, uint32_t leaf) {
  return shmemi_set_word(slab, set, SHMEMI_SET_MIDDLE + leaf / 64);
}

SHMEMI_INLINE uint64_t *shmemi_set_leaf(shmemx_slab_t slab, uint32_t set, uint32_t leaf) {
  return shmemi_set_word(slab, set, SHMEMI_SET_LEAVES + leaf);
}

SHMEMI_INLINE bool shmemi_set_is_empty(shmemx_slab_t slab, uint32_t set) {
  return !shmemi_load_relaxed(shmemi_set_word(slab, set, 0));
}

SHMEMI_INLINE bool shmemi_has_no_other_bit(uint64_t bits, uint32_t index) {
  return shmemi_count_bits(bits) == ((uint32_t)(bits >> index) & 1);
}

SHMEMI_INLINE void shmemi_set_flip_summary(shmemx_slab_t slab, uint32_t set, uint32_t leaf) {
  leaf = shmemi_fresh(leaf);
  uint64_t before =
      shmemi_fetch_flip_acquire(shmemi_set_middle(slab, set, leaf), shmemi_bit(leaf % 64));
  if (shmemi_has_no_other_bit(before, shmemi_fresh(leaf) % 64))
    shmemi_flip_bits_relaxed(shmemi_set_word(slab, set, 0), shmemi_bit(shmemi_fresh(leaf) / 64));
}

/* Adds pages of one leaf word, and returns the word as it was. */
SHMEMI_INLINE uint64_t shmemi_set_add_bits(shmemx_slab_t slab, uint32_t set, uint32_t leaf,
                                           uint64_t bits) {
  uint64_t before = shmemi_fetch_set_acquire(shmemi_set_leaf(slab, set, leaf), bits);
  if (before) return before;
  shmemi_set_flip_summary(slab, set, leaf);
  return 0;
}

SHMEMI_INLINE void shmemi_set_add(shmemx_slab_t slab, uint32_t set, uint32_t page) {
  page = shmemi_fresh(page);
  shmemi_set_add_bits(slab, set, page / 64, shmemi_bit(page % 64));
}

/* Returns whether the page was there. A late flip would hide the pages that were added since. */
SHMEMI_INLINE bool shmemi_set_remove(shmemx_slab_t slab, uint32_t set, uint32_t page) {
  page = shmemi_fresh(page);
  shmemi_change_begin(shmemi_set_word(slab, set, SHMEMI_SET_CHANGES));
  uint64_t before =
      shmemi_fetch_clear_acquire(shmemi_set_leaf(slab, set, page / 64), shmemi_bit(page % 64));
  bool was_there = before >> shmemi_fresh(page) % 64 & 1;
  if (was_there && shmemi_count_bits(before) == 1) shmemi_set_flip_summary(slab, set, page / 64);
  shmemi_change_end(shmemi_set_word(slab, set, SHMEMI_SET_CHANGES));
  return was_there;
}

/* A number that differs between threads, so that they spread out. */
SHMEMI_INLINE uint32_t shmemi_dice(void) {
  uint32_t hash = (shmemi_home() * 64 + shmemi_lane()) * 0x9e3779b1U;
#ifndef SHMEMI_ON_CPU
  hash += (uint32_t)clock() * 0x85ebca6bU;
#endif
  return (hash ^ hash >> 15) * 0x2c1b3c6dU;
}

/* One of the set bits, by ten bits of dice. A GPU's many threads must spread evenly. A CPU's few
 * need not, and for them counting bits is slow. */
SHMEMI_INLINE uint32_t shmemi_random_bit(uint64_t bits, uint32_t dice) {
#if defined(SHMEMI_ON_CPU) && !defined(SHMEMI_EMULATED)
  uint64_t later = bits >> dice % 64 << dice % 64;
  return shmemi_lowest_bit(later ? later : bits);
#else
  return shmemi_nth_bit(bits, dice * shmemi_count_bits(bits) >> 10);
#endif
}

/* A page of the set, whose root is given and not 0. None if the set is changing just there. */
SHMEMI_INLINE uint32_t shmemi_set_pick(shmemx_slab_t slab, uint32_t set, uint64_t bits) {
  uint32_t dice = shmemi_dice();
  uint32_t index = 0;
  SHMEMI_NO_UNROLL
  for (uint32_t level = SHMEMI_SET_MIDDLE; bits; level += SHMEMI_SET_LEAVES - SHMEMI_SET_MIDDLE) {
    index = index * 64 + shmemi_random_bit(bits, dice >> 22);
    if (level > SHMEMI_SET_LEAVES) return index;
    dice <<= 10;
    bits = shmemi_load_relaxed(shmemi_set_word(slab, set, level + index));
  }
  return SHMEMI_NONE;
}

#endif
