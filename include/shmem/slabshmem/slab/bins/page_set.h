/* A lock-free set of a slab's pages: a bitmap under two levels of summary.
 *
 * A page is flipped in or out. Whoever empties a word, or ends its emptiness, flips its bit in the
 * level above. Flips give the same result in any order, so a set is exact once those under way have
 * arrived, and until then it is a hint. */
#ifndef SHMEMI_SLAB_BINS_PAGE_SET_H
#define SHMEMI_SLAB_BINS_PAGE_SET_H

#include "bit_runs.h"
#include "search.h"

enum { SHMEMI_ROOT_SHIFT = 18 }; /* of the pages under one root */

/* Returns whether the word's bit in the level above must be flipped too. */
SHMEMI_INLINE bool shmemi_flip_in_word(shmemx_slab_t slab, uint64_t *word, uint32_t index) {
  return !(shmemi_fetch_flip_relaxed(slab, word, shmemi_bit(index % 64)) &
           ~shmemi_bit(shmemi_no_hoist(index) % 64));
}

SHMEMI_INLINE void shmemi_set_flip(shmemx_slab_t slab, uint32_t set, uint32_t page) {
  page = shmemi_no_hoist(page);
  shmemi_change_begin(shmemi_set_word(slab, set, SHMEMI_SET_CHANGES));
  if (shmemi_flip_in_word(slab, shmemi_set_leaf(slab, set, page / 64), page) &&
      shmemi_flip_in_word(slab, shmemi_set_word(slab, set, SHMEMI_SET_MIDDLE + page / 4096),
                          page / 64))
    shmemi_flip_bits_relaxed(
        slab, shmemi_set_word(slab, set, SHMEMI_SET_ROOTS + (page >> SHMEMI_ROOT_SHIFT)),
        shmemi_bit(page / 4096 % 64));
  shmemi_change_end(shmemi_set_word(slab, set, SHMEMI_SET_CHANGES));
}

/* A number that differs between threads, so that they spread out, and from one call to the next. */
SHMEMI_INLINE uint32_t shmemi_random(const shmemi_search_t *search) {
  uint32_t hash = (shmemi_shard_index() * 64 + search->lane) * 0x9e3779b1U;
#ifdef SHMEMI_ON_CPU
  static __thread uint32_t calls;
  hash += calls++ * 0x85ebca6bU;
#else
  hash += (uint32_t)clock() * 0x85ebca6bU;
#endif
  return (hash ^ hash >> 15) * 0x2c1b3c6dU;
}

/* One of the set bits, by a random number of ten bits: the first from a random place among them. */
SHMEMI_INLINE uint32_t shmemi_random_bit(uint64_t bits, uint32_t random) {
  uint32_t lowest = shmemi_lowest_bit(bits);
  uint32_t from = lowest + (random * (shmemi_highest_bit(bits) + 1 - lowest) >> 10);
  return from + shmemi_lowest_bit(bits >> from);
}

/* What shmemi_set_pick gives where the set is changing just now. */
#define SHMEMI_CHANGING (SHMEMI_NONE - 1)

/* A root that is not empty, or 0. *index is a random number, and becomes that root's. */
SHMEMI_INLINE uint64_t shmemi_set_root(shmemx_slab_t slab, uint32_t set, uint32_t *index) {
  /* Most slabs have one, whose load should not wait for the top's. */
  uint64_t bits = shmemi_load_relaxed(shmemi_set_word(slab, set, SHMEMI_SET_ROOTS));
  uint32_t top = shmemi_opaque(slab.pages) > 1U << SHMEMI_ROOT_SHIFT ? shmemi_top(slab) : 0;
  if (SHMEMI_LIKELY(top <= 1U << SHMEMI_ROOT_SHIFT)) {
    *index = 0;
    return bits;
  }
  uint32_t roots = ((top - 1) >> SHMEMI_ROOT_SHIFT) + 1;
  *index = *index % 1024 * roots / 1024;
  SHMEMI_NO_UNROLL
  for (uint32_t unread = roots;; *index = *index + 1 < roots ? *index + 1 : 0) {
    bits = shmemi_load_relaxed(shmemi_set_word(slab, set, SHMEMI_SET_ROOTS + *index));
    if (bits || !--unread) return bits;
  }
}

SHMEMI_INLINE bool shmemi_set_is_empty(shmemx_slab_t slab, uint32_t set) {
  uint32_t index = 0;
  return !shmemi_set_root(slab, set, &index);
}

/* A random page of the set, or none if it is empty. */
SHMEMI_INLINE uint32_t shmemi_set_pick(shmemx_slab_t slab, uint32_t set,
                                       const shmemi_search_t *search) {
  uint32_t random = shmemi_random(search);
  uint32_t index = random ^ random >> 13;
  uint64_t bits = shmemi_set_root(slab, set, &index);
  if (!bits) return SHMEMI_NONE;
  index = index * 64 + shmemi_random_bit(bits, random >> 22);
  bits = shmemi_load_relaxed(shmemi_set_word(slab, set, SHMEMI_SET_MIDDLE + index));
  if (!bits) return SHMEMI_CHANGING;
  index = index * 64 + shmemi_random_bit(bits, random >> 12 & 1023);
  bits = shmemi_load_relaxed(shmemi_set_leaf(slab, set, index));
  return bits ? index * 64 + shmemi_random_bit(bits, random >> 2 & 1023) : SHMEMI_CHANGING;
}

#endif
