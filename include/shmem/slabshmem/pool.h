/* The low-latency pool: units of 16 bytes in a block's shared memory, under two bitmaps. One has
 * a bit for each vacant unit, so freed neighbours merge by themselves. The other marks the last
 * unit of each block. Lanes allocate together, under one hold of the lock; frees take no lock. */
#ifndef SHMEMI_POOL_H
#define SHMEMI_POOL_H

#include "slab.h"

/* The fields are private. */
typedef struct {
  uint32_t *records; /* the lock's two words, then the bitmaps */
  char *base;
  uint32_t units;
  bool has_fallback;
  shmemx_slab_t fallback;
} shmemx_pool_t;

enum { SHMEMI_POOL_LOCK_WORDS = 4 };

SHMEMI_INLINE uint32_t shmemi_pool_map_words(uint32_t units) { return (units + 63) / 64 * 2; }
SHMEMI_INLINE uint32_t *shmemi_pool_vacant(shmemx_pool_t pool) {
  return pool.records + SHMEMI_POOL_LOCK_WORDS;
}

SHMEMI_INLINE uint32_t *shmemi_pool_ends(shmemx_pool_t pool) {
  return shmemi_pool_vacant(pool) + shmemi_pool_map_words(pool.units);
}

SHMEMI_INLINE shmemx_pool_t shmemi_pool_init(void *shared, uint64_t size,
                                             const shmemx_slab_t *fallback) {
  shmemx_pool_t pool = {NULL, NULL, 0, fallback != NULL, {NULL, NULL, 0, 0, 0, 0, 0, 0}};
  if (fallback) pool.fallback = *fallback;
  uint32_t skip = (uint32_t)(0 - (uintptr_t)shared) % 16;
  uint32_t units = size > skip ? (uint32_t)(shmemi_min(size - skip, 1U << 30) / 16) : 0;
  /* The lock takes one unit, and the maps one for every 64 that they describe. */
  if (units > 2) pool.units = units - 1 - (units - 1 + 64) / 65;
  pool.records = (uint32_t *)((char *)shared + skip);
  uint32_t map_words = shmemi_pool_map_words(pool.units);
  uint32_t words = pool.units ? SHMEMI_POOL_LOCK_WORDS + 2 * map_words : 0;
  pool.base = (char *)(pool.records + words);

  shmemi_block_sync(); /* the memory may have been in use */
  for (uint32_t word = shmemi_shape().thread; word < words; word += shmemi_shape().threads) {
    uint32_t first = (word - SHMEMI_POOL_LOCK_WORDS) * 32;
    bool is_vacant = word >= SHMEMI_POOL_LOCK_WORDS && first < pool.units;
    pool.records[word] = is_vacant ? (uint32_t)shmemi_run_bits(first, pool.units, 32) : 0;
  }
  shmemi_block_sync();
  return pool;
}

/* The first run of count vacant units at or after from, or none. Needs the lock. */
SHMEMI_INLINE uint32_t shmemi_pool_find(shmemx_pool_t pool, uint32_t count, uint32_t from) {
  const uint32_t *vacant = shmemi_pool_vacant(pool);
  shmemi_run_t run = {count, 1, 0};
  uint32_t open = from & ~63U;
  uint32_t first = SHMEMI_NONE;
  for (uint32_t base = open; base < pool.units && first == SHMEMI_NONE; base += 64) {
    uint64_t bits = shmemi_near_load(&vacant[base / 32]) |
                    (uint64_t)shmemi_near_load(&vacant[base / 32 + 1]) << 32;
    if (base < from) bits &= ~shmemi_low_bits(from - base);
    first = shmemi_run_step(run, bits, base, &open);
  }
  return first;
}

SHMEMI_INLINE void shmemi_pool_mark(uint32_t *map, uint32_t first, uint32_t end, bool value) {
  for (; first < end; first = (first | 31) + 1) {
    uint32_t bits = (uint32_t)shmemi_run_bits(first, end, 32);
    if (value)
      shmemi_near_set(&map[first / 32], bits);
    else
      shmemi_near_clear(&map[first / 32], bits);
  }
}

SHMEMI_INLINE uint32_t shmemi_pool_take(shmemx_pool_t pool, uint32_t count) {
  uint32_t first = shmemi_pool_find(pool, count, 0);
  if (first != SHMEMI_NONE) shmemi_pool_mark(shmemi_pool_vacant(pool), first, first + count, false);
  return first;
}

/* From the pool alone. The lanes try one run for them all, and then one each. */
SHMEMI_INLINE void *shmemi_pool_allocate(shmemx_pool_t pool, shmemi_lanes_t lanes, uint64_t size) {
  bool is_possible = size - 1 < (uint64_t)pool.units * 16;
  lanes = shmemi_ballot(lanes, is_possible);
  if (!is_possible) return NULL;
  uint32_t count = (uint32_t)shmemi_units_for(size);
  uint64_t total;
  uint32_t before = (uint32_t)shmemi_prefix_sum(lanes, count, &total);

  uint32_t first = SHMEMI_NONE;
  shmemi_near_lock(pool.records, lanes);
  if (shmemi_rank(lanes) == 0 && total <= pool.units)
    first = shmemi_pool_take(pool, (uint32_t)total);
  first = shmemi_shuffle32(lanes, first, shmemi_leader(lanes));
  if (first != SHMEMI_NONE) {
    first += before;
  } else if (total > count) {
    /* Once one size has failed, none as large can fit. */
    uint32_t too_many = SHMEMI_NONE;
    for (shmemi_lanes_t rest = lanes; rest;
         rest = shmemi_ballot(lanes, count < too_many) & (rest & (rest - 1))) {
      if (shmemi_leader(rest) == shmemi_lane()) first = shmemi_pool_take(pool, count);
      shmemi_lanes_sync(lanes);
      too_many =
          shmemi_shuffle32(lanes, first == SHMEMI_NONE ? count : too_many, shmemi_leader(rest));
    }
  }
  shmemi_near_unlock(pool.records, lanes);

  if (first == SHMEMI_NONE) return NULL;
  shmemi_near_set(&shmemi_pool_ends(pool)[(first + count - 1) / 32],
                  1U << ((first + count - 1) % 32));
  return pool.base + (size_t)first * 16;
}

SHMEMI_INLINE bool shmemi_pool_holds(shmemx_pool_t pool, const void *block) {
  return (uintptr_t)block - (uintptr_t)pool.base < (uintptr_t)pool.units * 16;
}

SHMEMI_OUTLINE void shmemi_pool_refuse_pointer(void) {
  SHMEMI_FAULT("shmemx_pool_free or _realloc", "the pointer is not a live block of this pool");
}

/* The unit after the block that starts at unit first. */
SHMEMI_INLINE uint32_t shmemi_pool_end_of(shmemx_pool_t pool, uint32_t first) {
  bool is_vacant = shmemi_near_load(&shmemi_pool_vacant(pool)[first / 32]) >> (first % 32) & 1;
  for (uint32_t at = first; at < pool.units && !is_vacant; at = (at | 31) + 1) {
    uint32_t ends = shmemi_near_load(&shmemi_pool_ends(pool)[at / 32]) >> (at % 32);
    if (ends) return at + shmemi_lowest_bit(ends) + 1;
  }
  shmemi_pool_refuse_pointer();
  return first + 1;
}

/* Moves a block's end, and frees what lies beyond it. With new_end at first, that is all of it. */
SHMEMI_INLINE void shmemi_pool_move_end(shmemx_pool_t pool, uint32_t first, uint32_t end,
                                        uint32_t new_end) {
  shmemi_pool_mark(shmemi_pool_ends(pool), end - 1, end, false);
  if (new_end > first) shmemi_pool_mark(shmemi_pool_ends(pool), new_end - 1, new_end, true);
  shmemi_near_fence();
  shmemi_pool_mark(shmemi_pool_vacant(pool), new_end, end, true);
}

SHMEMI_INLINE uint32_t shmemi_pool_unit_of(shmemx_pool_t pool, const void *block) {
  return (uint32_t)((const char *)block - pool.base) / 16;
}

/* Tries to resize in place. If it cannot, it returns the block's size. */
SHMEMI_INLINE uint64_t shmemi_pool_resize(shmemx_pool_t pool, shmemi_lanes_t lanes, void *block,
                                          uint64_t size) {
  uint32_t first = shmemi_pool_unit_of(pool, block);
  uint32_t end = shmemi_pool_end_of(pool, first);
  uint32_t new_end = first + (uint32_t)shmemi_min(shmemi_units_for(size), pool.units + 1);
  bool fits = new_end <= end;
  shmemi_lanes_t growing = shmemi_ballot(lanes, !fits && new_end <= pool.units);
  if (growing & shmemi_own_lane()) {
    shmemi_near_lock(pool.records, growing);
    SHMEMI_IN_TURN(growing) {
      fits = shmemi_pool_find(pool, new_end - end, end) == end;
      if (fits) shmemi_pool_mark(shmemi_pool_vacant(pool), end, new_end, false);
    }
    shmemi_near_unlock(pool.records, growing);
  }
  if (fits) shmemi_pool_move_end(pool, first, end, new_end);
  return fits ? 0 : (uint64_t)(end - first) * 16;
}

#endif
