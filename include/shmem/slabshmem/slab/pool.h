/* The low-latency pool: units of 16 bytes in a block's shared memory, under two bitmaps. One has
 * a bit for each vacant unit, so freed neighbours merge by themselves. The other marks the last
 * unit of each block. There is no lock: a rover hands each thread its own place to try, and frees
 * pull it back. */
#ifndef SHMEMI_SLAB_POOL_H
#define SHMEMI_SLAB_POOL_H

#include "slab.h"

enum { SHMEMI_POOL_HEAD_WORDS = 4 };

SHMEMI_INLINE uint32_t shmemi_pool_map_words(uint32_t units) { return (units + 63) / 64 * 2; }
SHMEMI_INLINE uint32_t *shmemi_pool_vacant(shmemx_pool_t pool) {
  return pool.records + SHMEMI_POOL_HEAD_WORDS;
}

SHMEMI_INLINE uint32_t *shmemi_pool_ends(shmemx_pool_t pool) {
  return shmemi_pool_vacant(pool) + shmemi_pool_map_words(pool.units);
}

/* The bits from first up to end that lie in first's word. */
SHMEMI_INLINE uint32_t shmemi_pool_bits(uint32_t first, uint32_t end) {
  return 0xffffffffU >> (32 - shmemi_min32(end - first, 32)) << (first % 32);
}

SHMEMI_INLINE shmemx_pool_t shmemi_pool_init(void *shared, uint64_t size,
                                             const shmemx_slab_t *fallback) {
  shmemx_pool_t pool = {
      NULL, NULL, 0, fallback != NULL, {NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}};
  if (fallback) pool.fallback = *fallback;
  uint32_t skip = (uint32_t)(0 - (uintptr_t)shared) % 16;
  uint32_t units = size > skip ? (uint32_t)(shmemi_min(size - skip, 1U << 30) / 16) : 0;
  /* The rover takes one unit, and the maps one for every 64 that they describe. */
  if (units > 2) pool.units = units - 1 - (units - 1 + 64) / 65;
  pool.records = (uint32_t *)((char *)shared + skip);
  uint32_t map_words = shmemi_pool_map_words(pool.units);
  uint32_t words = pool.units ? SHMEMI_POOL_HEAD_WORDS + 2 * map_words : 0;
  pool.base = (char *)(pool.records + words);

  shmemi_block_sync(); /* the memory may have been in use */
  for (uint32_t word = shmemi_shape().thread; word < words; word += shmemi_shape().threads) {
    uint32_t first = (word - SHMEMI_POOL_HEAD_WORDS) * 32;
    bool is_vacant = word >= SHMEMI_POOL_HEAD_WORDS && first < pool.units;
    pool.records[word] = is_vacant ? shmemi_pool_bits(first, pool.units) : 0;
  }
  shmemi_block_sync();
  return pool;
}

/* The first run of count vacant units, or none. */
SHMEMI_INLINE uint32_t shmemi_pool_find(shmemx_pool_t pool, uint32_t count) {
  const uint32_t *vacant = shmemi_pool_vacant(pool);
  shmemi_run_t run = {count, 1, 0};
  uint32_t open = 0;
  uint32_t first = SHMEMI_NONE;
  for (uint32_t base = 0; base < pool.units && first == SHMEMI_NONE; base += 64) {
    uint64_t bits = shmemi_shared_load_relaxed(&vacant[base / 32]) |
                    (uint64_t)shmemi_shared_load_relaxed(&vacant[base / 32 + 1]) << 32;
    first = shmemi_run_step(run, bits, base, &open);
  }
  return first;
}

SHMEMI_INLINE void shmemi_pool_vacate(shmemx_pool_t pool, uint32_t first, uint32_t end) {
  for (; first < end; first = (first | 31) + 1)
    shmemi_shared_set_bits_relaxed(&shmemi_pool_vacant(pool)[first / 32],
                                   shmemi_pool_bits(first, end));
}

/* Takes all of the units, or none. Looking first keeps a wrong guess from hiding any. */
SHMEMI_INLINE bool shmemi_pool_claim(shmemx_pool_t pool, uint32_t first, uint32_t end) {
  for (uint32_t at = first; at < end; at = (at | 31) + 1) {
    uint32_t *word = &shmemi_pool_vacant(pool)[at / 32];
    uint32_t wanted = shmemi_pool_bits(at, end);
    uint32_t taken = ~shmemi_shared_load_relaxed(word) & wanted
                         ? 0
                         : shmemi_shared_fetch_clear_relaxed(word, wanted) & wanted;
    if (SHMEMI_LIKELY(taken == wanted)) continue;
    if (taken) shmemi_shared_set_bits_relaxed(word, taken);
    shmemi_pool_vacate(pool, first, at);
    return false;
  }
  shmemi_shared_fence();
  return true;
}

SHMEMI_INLINE void shmemi_pool_mark_end(shmemx_pool_t pool, uint32_t end) {
  shmemi_shared_set_bits_relaxed(&shmemi_pool_ends(pool)[(end - 1) / 32], 1U << ((end - 1) % 32));
}

/* From the pool alone. */
SHMEMI_INLINE void *shmemi_pool_allocate(shmemx_pool_t pool, uint64_t size) {
  if (size - 1 >= (uint64_t)pool.units * 16) return NULL;
  uint32_t count = (uint32_t)shmemi_units_for(size);
  uint32_t first;
  for (;;) {
    first = shmemi_shared_fetch_add_relaxed(pool.records, count);
    if (SHMEMI_LIKELY(first <= pool.units - count && shmemi_pool_claim(pool, first, first + count)))
      break;
    first = shmemi_pool_find(pool, count);
    if (first == SHMEMI_NONE) return NULL;
    if (!shmemi_pool_claim(pool, first, first + count)) continue;
    shmemi_shared_store_relaxed(pool.records, first + count);
    break;
  }
  shmemi_pool_mark_end(pool, first + count);
  return pool.base + (size_t)first * 16;
}

SHMEMI_INLINE bool shmemi_pool_holds(shmemx_pool_t pool, const void *block) {
  return (uintptr_t)block - (uintptr_t)pool.base < (uintptr_t)pool.units * 16;
}

/* Fills the first bytes of a block of size bytes, which may be one of the fallback's. */
SHMEMI_ALWAYS_INLINE void shmemi_pool_fill(shmemx_pool_t pool, void *block, const void *source,
                                           uint64_t bytes, uint64_t size) {
  shmemi_fill(shmemi_active(), block, source, bytes);
  if (!shmemi_pool_holds(pool, block)) shmemi_slab_mend_zone(pool.fallback, block, size);
}

SHMEMI_INLINE void shmemi_pool_refuse_pointer(void) {
  shmemi_fault("shmemx_pool_free or _realloc", "the pointer is not a live block of this pool");
}

/* The unit after the block that starts at unit first. */
SHMEMI_INLINE uint32_t shmemi_pool_end_of(shmemx_pool_t pool, uint32_t first) {
  bool is_vacant =
      shmemi_shared_load_relaxed(&shmemi_pool_vacant(pool)[first / 32]) >> (first % 32) & 1;
  for (uint32_t at = first; at < pool.units && !is_vacant; at = (at | 31) + 1) {
    uint32_t ends = shmemi_shared_load_relaxed(&shmemi_pool_ends(pool)[at / 32]) >> (at % 32);
    if (ends) return at + shmemi_lowest_bit(ends) + 1;
  }
  shmemi_pool_refuse_pointer();
  return first + 1;
}

/* Moves a block's end, and frees what lies beyond it. With new_end at first, that is all of it. */
SHMEMI_INLINE void shmemi_pool_move_end(shmemx_pool_t pool, uint32_t first, uint32_t end,
                                        uint32_t new_end) {
  shmemi_shared_fetch_clear_relaxed(&shmemi_pool_ends(pool)[(end - 1) / 32],
                                    1U << ((end - 1) % 32));
  if (new_end > first) shmemi_pool_mark_end(pool, new_end);
  shmemi_shared_fence();
  shmemi_pool_vacate(pool, new_end, end);
  if (new_end < end && new_end < shmemi_shared_load_relaxed(pool.records))
    shmemi_shared_store_relaxed(pool.records, new_end);
}

SHMEMI_INLINE uint32_t shmemi_pool_unit_of(shmemx_pool_t pool, const void *block) {
  return (uint32_t)((const char *)block - pool.base) / 16;
}

/* Tries to resize in place. If it cannot, it returns the block's size. */
SHMEMI_INLINE uint64_t shmemi_pool_resize(shmemx_pool_t pool, void *block, uint64_t size) {
  uint32_t first = shmemi_pool_unit_of(pool, block);
  uint32_t end = shmemi_pool_end_of(pool, first);
  uint32_t new_end = first + (uint32_t)shmemi_min(shmemi_units_for(size), pool.units + 1);
  bool fits = new_end <= end || (new_end <= pool.units && shmemi_pool_claim(pool, end, new_end));
  if (fits) shmemi_pool_move_end(pool, first, end, new_end);
  return fits ? 0 : (uint64_t)(end - first) * 16;
}

#endif
