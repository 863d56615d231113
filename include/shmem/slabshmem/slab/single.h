/* The `single` slab strategy: a bump pointer. Free does nothing, and reset empties the slab. */
#ifndef SHMEMI_SLAB_SINGLE_H
#define SHMEMI_SLAB_SINGLE_H

#include "records/records.h"

#define SHMEMI_NO_OFFSET (~(uint64_t)0)

/* The first to pass the slab's end puts the pointer back, so smaller blocks still fit afterwards.
 * Until then every other addition starts beyond the end, and is tried again. */
SHMEMI_INLINE uint64_t shmemi_bump(shmemx_slab_t slab, uint64_t size, uint32_t blocks) {
  uint64_t *top = &shmemi_slab_head(slab)->rover.value;
  uint64_t limit = shmemi_slab_size(slab);
  for (;;) {
    uint64_t start = shmemi_fetch_add_relaxed(top, size);
    if (SHMEMI_LIKELY(start + size <= limit)) {
      shmemi_add_relaxed(shmemi_slab_shard(slab, shmemi_shard_index() / 8), blocks);
      return start;
    }
    if (start <= limit) {
      shmemi_store_relaxed(top, start);
      return SHMEMI_NO_OFFSET;
    }
    while ((start = shmemi_load_relaxed(top)) > limit) shmemi_pause();
    if (start + size > limit) return SHMEMI_NO_OFFSET;
  }
}

/* An aligned block must know where it starts before it can say how much it takes. */
SHMEMI_INLINE uint64_t shmemi_bump_aligned(shmemx_slab_t slab, uint64_t size, uint64_t alignment,
                                           uint64_t least) {
  uint64_t *top = &shmemi_slab_head(slab)->rover.value;
  uint64_t limit = shmemi_slab_size(slab);
  for (;;) {
    uint64_t seen = shmemi_load_relaxed(top);
    uint64_t start = shmemi_round_up((uintptr_t)slab.base + shmemi_max(seen, least), alignment) -
                     (uintptr_t)slab.base;
    if (seen > limit) {
      shmemi_pause();
    } else if (start + size > limit) {
      return SHMEMI_NO_OFFSET;
    } else if (shmemi_cas_relaxed(top, seen, start + size)) {
      shmemi_add_relaxed(shmemi_slab_shard(slab, shmemi_shard_index() / 8), 1);
      return start;
    }
  }
}

/* Takes a block back, if it is still the last. */
SHMEMI_INLINE void shmemi_unbump(shmemx_slab_t slab, uint64_t start, uint64_t size) {
  shmemi_cas_relaxed(&shmemi_slab_head(slab)->rover.value, start + size, start);
  shmemi_add_relaxed(shmemi_slab_shard(slab, shmemi_shard_index() / 8), ~(uint64_t)0);
}

SHMEMI_INLINE char *shmemi_single_block(shmemx_slab_t slab, uint64_t offset) {
  return offset == SHMEMI_NO_OFFSET ? NULL : slab.base + offset;
}

SHMEMI_ALWAYS_INLINE char *shmemi_single_malloc(shmemx_slab_t slab, shmemi_lanes_t lanes,
                                                uint64_t size, uint64_t alignment) {
  uint64_t total;
  size = shmemi_round_up(size, 1 << SHMEMI_SLOT_SHIFT);
  uint64_t before = shmemi_prefix_sum(lanes, size, &total);
  bool is_plain = !shmemi_ballot(lanes, alignment > 1 << SHMEMI_SLOT_SHIFT);

  uint64_t start = SHMEMI_NO_OFFSET;
  if (is_plain && shmemi_rank(lanes) == 0)
    start = shmemi_bump(slab, total, shmemi_lane_count(lanes));
  shmemi_lanes_sync(lanes);
  start = shmemi_shuffle(lanes, start, shmemi_leader(lanes));
  if (SHMEMI_LIKELY(start != SHMEMI_NO_OFFSET)) {
    start += before;
  } else {
    SHMEMI_IN_TURN(lanes) start = shmemi_bump_aligned(slab, size, alignment, 0);
  }
  return shmemi_single_block(slab, start);
}

#endif
