/* Where each of a slab's records lies. A change here needs a new SHMEMI_SLAB_LAYOUT.
 *
 * The head is at slab.records. After the head of a slab with bins come its page states and slot
 * bitmaps. Before it lie its sets of pages, each followed by cursors, and before those the maps of
 * a checked slab. In this order every address takes a step or two to work out. */
#ifndef SHMEMI_SLAB_RECORDS_H
#define SHMEMI_SLAB_RECORDS_H

#include "../abi/slab_records.h"
#include "../arch/atomics.h"
#include "../arch/lanes.h"

SHMEMI_INLINE uint64_t shmemi_slab_size(shmemx_slab_t slab) {
  return (uint64_t)slab.pages << slab.page_shift;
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

/* The pages in no bin or block, those that ever were in one, and then two sets for each class. */
enum { SHMEMI_SET_VACANT, SHMEMI_SET_TOUCHED, SHMEMI_SETS_OF_CLASSES };

/* The bins that have been full, and have room again. */
SHMEMI_INLINE uint32_t shmemi_set_reopened(uint32_t size_class) {
  return SHMEMI_SETS_OF_CLASSES + 2 * size_class;
}

/* The bins that have not yet been full. */
SHMEMI_INLINE uint32_t shmemi_set_young(uint32_t size_class) {
  return shmemi_set_reopened(size_class) + 1;
}

SHMEMI_INLINE uint32_t shmemi_class_of_set(uint32_t set) {
  return (set - SHMEMI_SETS_OF_CLASSES) / 2;
}

SHMEMI_INLINE uint32_t shmemi_set_count(shmemx_slab_t slab) {
  return shmemi_set_reopened(slab.classes);
}

SHMEMI_INLINE uint64_t *shmemi_set_word(shmemx_slab_t slab, uint32_t set, uint32_t word) {
  return slab.records + (int32_t)(word - (shmemi_fresh(set) + 1) * slab.set_words);
}

/* A class's cursors lie at the end of its set of young bins. */
SHMEMI_INLINE uint64_t *shmemi_cursor(shmemx_slab_t slab, uint32_t size_class, uint32_t part) {
  return slab.records +
         (int32_t)(~part - shmemi_set_young(shmemi_opaque(size_class)) * slab.set_words);
}

SHMEMI_INLINE uint64_t *shmemi_state(shmemx_slab_t slab, uint32_t page) {
  return (uint64_t *)(shmemi_slab_head(slab) + 1) + shmemi_opaque(page);
}

/* Bitmaps of one length are packed together, so that the bins of large slots share cache lines. */
SHMEMI_INLINE uint64_t *shmemi_bitmap(shmemx_slab_t slab, uint32_t page, uint32_t slot_size) {
  int32_t word_shift = slab.page_shift - 6 - (int32_t)shmemi_highest_bit32(slot_size);
  return shmemi_state(slab, (slab.pages + page) << (word_shift > 0 ? word_shift : 0));
}

/* A checked slab has three maps, each with a bit for every unit. */
enum { SHMEMI_MAP_FIRST_UNITS, SHMEMI_MAP_LAST_UNITS, SHMEMI_MAP_FREED, SHMEMI_MAPS };

SHMEMI_INLINE uint64_t shmemi_map_words(shmemx_slab_t slab) {
  return (uint64_t)shmemi_fresh(slab.pages) << (slab.page_shift - SHMEMI_LEAST_PAGE_SHIFT);
}

SHMEMI_INLINE uint64_t *shmemi_map_word(shmemx_slab_t slab, uint32_t map, uint64_t unit) {
  return shmemi_set_word(slab, shmemi_set_count(slab) - 1, 0) - (map + 1) * shmemi_map_words(slab) +
         unit / 64;
}

#endif
