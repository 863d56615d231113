/* Zeroes and copies blocks, with all lanes of a warp or all threads of a block. */
#ifndef SHMEMI_SLAB_FILL_H
#define SHMEMI_SLAB_FILL_H

#include "../comm/copy.h"
#include "records/records.h"

/* `single` does not know a block's size, so its realloc may read on into blocks that are in use. */
#if defined(SHMEMI_ON_CPU) && !defined(__CUDACC__)
__attribute__((no_sanitize("thread"))) SHMEMI_INLINE /* forced inlining would undo that */
#else
SHMEMI_ALWAYS_INLINE
#endif
    void
    shmemi_fill_units(shmemi_unit_t *dest, const shmemi_unit_t *source, uint64_t first,
                      uint64_t end, uint32_t step, uint32_t depth) {
  enum { MOST_DEPTH = 8 };
  const shmemi_unit_t zeros = {0, 0};
  uint64_t i = first;
  /* So many loads are under way at once. */
  SHMEMI_NO_UNROLL
  for (; source && depth > 1 && i + (uint64_t)(depth - 1) * step < end;
       i += (uint64_t)depth * step) {
    shmemi_unit_t loaded[MOST_DEPTH];
    SHMEMI_UNROLL
    for (uint32_t k = 0; k < depth; k++) loaded[k] = (source + i)[(size_t)k * step];
    SHMEMI_UNROLL
    for (uint32_t k = 0; k < depth; k++) (dest + i)[(size_t)k * step] = loaded[k];
  }
  if (source)
    for (; i < end; i += step) dest[i] = source[i];
  else
    for (; i < end; i += step) dest[i] = zeros;
}

/* Copies to each lane's block, or zeros it if source is NULL. All lanes help with the large ones.
 */
SHMEMI_INLINE void shmemi_fill(shmemi_lanes_t lanes, void *dest, const void *source,
                               uint64_t size) {
  enum { MOST_ALONE = 8 };
  uint64_t units = dest && size ? shmemi_units_for(size) : 0;
  shmemi_lanes_sync(lanes);
  if (units <= MOST_ALONE)
    shmemi_fill_units((shmemi_unit_t *)dest, (const shmemi_unit_t *)source, 0, units, 1, 1);
  for (shmemi_lanes_t rest = shmemi_ballot(lanes, units > MOST_ALONE); rest; rest &= rest - 1) {
    unsigned owner = shmemi_leader(rest);
    uintptr_t to = shmemi_shuffle(lanes, (uintptr_t)dest, owner);
    uintptr_t from = shmemi_shuffle(lanes, (uintptr_t)source, owner);
    uint64_t end = shmemi_shuffle(lanes, units, owner);
    shmemi_fill_units((shmemi_unit_t *)to, (const shmemi_unit_t *)from, shmemi_rank(lanes), end,
                      shmemi_lane_count(lanes), 1);
  }
  shmemi_lanes_sync(lanes);
}

/* The same for one block, which all threads of a thread block pass. */
SHMEMI_INLINE void shmemi_fill_block(void *dest, const void *source, uint64_t size) {
  shmemi_fill_units((shmemi_unit_t *)dest, (const shmemi_unit_t *)source, shmemi_shape().thread,
                    dest && size ? shmemi_units_for(size) : 0, shmemi_shape().threads, 8);
  shmemi_block_sync();
}

/* count times size, or 0, which no call allocates, if that overflows. */
SHMEMI_INLINE uint64_t shmemi_array_size(uint64_t count, uint64_t size) {
  return (count | size) >> 32 && size && count > ~(uint64_t)0 / size ? 0 : count * size;
}

#endif
