/* Where each of a slab's records lies. A change here needs a new SHMEMI_SLAB_LAYOUT.
 *
 *   sets' summaries | cursors | head | states | page maps | sets' leaves | slot bits | check maps
 *                             ^ slab.records
 *
 * In this order the addresses of the usual call take a step or two to work out. In a growing slab
 * the last three have memory only for the leaves that have some themselves. */
#ifndef SHMEMI_SLAB_RECORDS_RECORDS_H
#define SHMEMI_SLAB_RECORDS_RECORDS_H

#include "../../abi/slab_records.h"
#include "../../comm/copy.h"
#include "atomics.h"

/* For code that the one thread of a block runs too, which has no lanes to join. */
#define SHMEMI_TOGETHER(slab) SHMEMI_REJOIN_AFTER((slab).has_lanes)

/* What is derived from the handle is worked out where it is needed: see shmemi_opaque. */
SHMEMI_INLINE uint32_t shmemi_page_shift(shmemx_slab_t slab) {
  return shmemi_opaque(slab.page_shift);
}

SHMEMI_INLINE uint64_t shmemi_slab_size(shmemx_slab_t slab) {
  return (uint64_t)slab.pages << shmemi_page_shift(slab);
}

/* size must not be 0 in these two. */
SHMEMI_INLINE uint64_t shmemi_units_for(uint64_t size) {
  return ((size - 1) >> SHMEMI_SLOT_SHIFT) + 1;
}

SHMEMI_INLINE uint32_t shmemi_pages_for(shmemx_slab_t slab, uint64_t size) {
  return (uint32_t)((size - 1) >> slab.page_shift) + 1;
}

SHMEMI_INLINE char *shmemi_page_address(shmemx_slab_t slab, uint32_t page) {
  return slab.base + ((uint64_t)page << slab.page_shift);
}

SHMEMI_INLINE shmemi_slab_head_t *shmemi_slab_head(shmemx_slab_t slab) {
  return (shmemi_slab_head_t *)slab.records;
}

/* For slow paths, whose addresses in it should take no register meanwhile. */
SHMEMI_INLINE shmemi_slab_head_t *shmemi_head_no_hoist(shmemx_slab_t slab) {
  return (shmemi_slab_head_t *)(slab.records + shmemi_no_hoist(1) - 1);
}

SHMEMI_INLINE uint64_t *shmemi_slab_shard(shmemx_slab_t slab, uint32_t key) {
  return &shmemi_slab_head(slab)->shards[key % SHMEMI_SHARDS].value;
}

SHMEMI_INLINE uint64_t shmemi_sum_of_shards(shmemx_slab_t slab) {
  uint64_t sum = 0;
  SHMEMI_NO_UNROLL
  for (uint32_t shard = 0; shard < SHMEMI_SHARDS; shard += 2)
    sum += shmemi_load_relaxed(shmemi_slab_shard(slab, shard)) +
           shmemi_load_relaxed(shmemi_slab_shard(slab, shard + 1));
  return sum;
}

SHMEMI_INLINE shmemi_slab_mspace_t *shmemi_slab_mspace(shmemx_slab_t slab) {
  return (shmemi_slab_mspace_t *)(shmemi_slab_head(slab) + 1);
}

/* An even number of words that no other thread uses yet, from a multiple of 16 bytes on. */
SHMEMI_INLINE void shmemi_zero_words(uint64_t *words, uint32_t count) {
  const shmemi_unit_t zeros = {0, 0};
  SHMEMI_NO_UNROLL
  for (uint64_t *end = words + count; words != end; words += 2)
    *(shmemi_unit_t *)(void *)words = zeros;
}

SHMEMI_INLINE bool shmemi_grows(shmemx_slab_t slab) {
  return shmemi_opaque(slab.access) & SHMEMI_SLAB_GROWS;
}

SHMEMI_INLINE bool shmemi_is_checked(shmemx_slab_t slab) {
  return SHMEMI_UNLIKELY(slab.access & SHMEMI_SLAB_CHECKED);
}

SHMEMI_INLINE shmemi_slab_growth_t *shmemi_growth(shmemx_slab_t slab) {
  return &shmemi_head_no_hoist(slab)->growth;
}

/* No page from this one on has memory. */
SHMEMI_INLINE uint32_t shmemi_top(shmemx_slab_t slab) {
  return shmemi_grows(slab) ? (uint32_t)shmemi_load_relaxed(&shmemi_growth(slab)->top) : slab.pages;
}

SHMEMI_INLINE uint32_t shmemi_leaves(shmemx_slab_t slab) {
  return (shmemi_opaque(slab.pages) + 63) / 64;
}

/* The sets of bins: those that are kept, and then two for each class. */
enum { SHMEMI_SET_KEPT, SHMEMI_SETS_OF_CLASSES = 2 };

/* The bins with room that are not young. */
SHMEMI_INLINE uint32_t shmemi_set_reopened(uint32_t size_class) {
  return SHMEMI_SETS_OF_CLASSES + 2 * size_class;
}

SHMEMI_INLINE uint32_t shmemi_set_young(uint32_t size_class) {
  return shmemi_set_reopened(size_class) + 1;
}

SHMEMI_INLINE uint32_t shmemi_set_count(shmemx_slab_t slab) {
  return shmemi_set_reopened(shmemi_opaque(slab.classes));
}

/* Of each class. */
SHMEMI_INLINE uint32_t shmemi_cursors(shmemx_slab_t slab) {
  return shmemi_opaque(slab.cursor_mask) + 1;
}

SHMEMI_INLINE uint64_t *shmemi_cursor(shmemx_slab_t slab, uint32_t size_class, uint32_t part) {
  return slab.records + (int32_t) ~(shmemi_opaque(size_class) * shmemi_cursors(slab) + part);
}

/* The words before the head, up to the start of a set's summaries. */
SHMEMI_INLINE uint32_t shmemi_set_distance(shmemx_slab_t slab, uint32_t set) {
  return slab.classes * shmemi_cursors(slab) + (set + 1) * shmemi_opaque(slab.set_words);
}

SHMEMI_INLINE uint64_t *shmemi_set_word(shmemx_slab_t slab, uint32_t set, uint32_t word) {
  return slab.records + (int32_t)(word - shmemi_set_distance(slab, shmemi_no_hoist(set)));
}

/* The arrays after the head. Each starts so many words into them for every leaf of the slab. */
enum {
  SHMEMI_STATES = 0,
  /* A bit for each page. */
  SHMEMI_VACANT = 64, /* it has memory, and is in no bin or span */
  SHMEMI_TOUCHED,     /* it has been in one */
  SHMEMI_CLEAN,       /* its slot bits have been zeroed; new GPU memory holds anything */
  /* A bit for each leaf. */
  SHMEMI_ANY_VACANT,
  SHMEMI_PRESENT, /* it has memory, and threads know */
  /* For each leaf, a word of every set. */
  SHMEMI_SET_LEAVES = 72,
  SHMEMI_SLOT_BITS = SHMEMI_SET_LEAVES + 2 * SHMEMI_MOST_CLASSES + 8
};

SHMEMI_INLINE uint64_t *shmemi_record(shmemx_slab_t slab, uint32_t array, uint32_t word) {
  enum { HEAD_WORDS = sizeof(shmemi_slab_head_t) / sizeof(uint64_t) };
  return slab.records + shmemi_opaque(array * shmemi_leaves(slab) + word) + HEAD_WORDS;
}

SHMEMI_INLINE uint64_t *shmemi_state(shmemx_slab_t slab, uint32_t page) {
  return shmemi_record(slab, SHMEMI_STATES, page);
}

SHMEMI_INLINE uint64_t *shmemi_set_leaf(shmemx_slab_t slab, uint32_t set, uint32_t leaf) {
  return shmemi_record(slab, SHMEMI_SET_LEAVES, leaf * shmemi_set_count(slab) + set);
}

/* The logarithm of a page's words of slot bits. */
SHMEMI_INLINE uint32_t shmemi_slot_word_shift(shmemx_slab_t slab) {
  return shmemi_page_shift(slab) + 1 - SHMEMI_LEAST_PAGE_SHIFT;
}

/* Of the bin that starts at the page. Two words go together: the first has a bit for each slot that
 * is taken, and the second for each that follows another in a run. */
SHMEMI_INLINE uint64_t *shmemi_slot_word(shmemx_slab_t slab, uint32_t page, uint32_t slot) {
  return shmemi_record(slab, SHMEMI_SLOT_BITS,
                       (shmemi_opaque(page) << shmemi_slot_word_shift(slab)) + slot / 64 * 2);
}

/* A checked slab has three maps, each with a bit for every unit. Their words take turns. */
enum { SHMEMI_MAP_FIRST_UNITS, SHMEMI_MAP_LAST_UNITS, SHMEMI_MAP_FREED, SHMEMI_MAPS };

SHMEMI_INLINE uint64_t *shmemi_map_word(shmemx_slab_t slab, uint32_t map, uint64_t unit) {
  /* In a slab without bins they run backwards from the head. */
  if (!slab.classes) return slab.records - SHMEMI_MAPS * (unit / 64 + 1) + map;
  return shmemi_slot_word(slab, shmemi_no_hoist(shmemi_leaves(slab)) * 64, 0) +
         unit / 64 * SHMEMI_MAPS + map;
}

SHMEMI_INLINE uint64_t *shmemi_leaf_maps(shmemx_slab_t slab, uint32_t leaf) {
  return shmemi_map_word(
      slab, 0, (uint64_t)leaf << (shmemi_no_hoist(slab.page_shift) + 6 - SHMEMI_SLOT_SHIFT));
}

#endif
