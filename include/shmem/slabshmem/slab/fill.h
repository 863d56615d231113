/* Zeroes and copies blocks, with all lanes of a warp. */
#ifndef SHMEMI_SLAB_FILL_H
#define SHMEMI_SLAB_FILL_H

#include "../comm/copy.h"
#include "records.h"

/* `single` does not know a block's size, so its realloc may read on into blocks that are in use. */
#if defined(SHMEMI_ON_CPU) && !defined(__CUDACC__)
__attribute__((no_sanitize("thread")))
#endif
SHMEMI_INLINE void
shmemi_fill_units(shmemi_unit_t *dest, const shmemi_unit_t *source, uint64_t first, uint64_t end,
                  uint32_t step) {
  const shmemi_unit_t zeros = {0, 0};
  if (source)
    for (uint64_t i = first; i < end; i += step) dest[i] = source[i];
  else
    for (uint64_t i = first; i < end; i += step) dest[i] = zeros;
}

/* Copies to each lane's block, or zeros it if source is NULL. All lanes help with the large ones.
 */
SHMEMI_INLINE void shmemi_fill(shmemi_lanes_t lanes, void *dest, const void *source,
                               uint64_t size) {
  enum { MOST_ALONE = 8 };
  uint64_t units = dest && size ? shmemi_units_for(size) : 0;
  shmemi_lanes_sync(lanes);
  if (units <= MOST_ALONE)
    shmemi_fill_units((shmemi_unit_t *)dest, (const shmemi_unit_t *)source, 0, units, 1);
  for (shmemi_lanes_t rest = shmemi_ballot(lanes, units > MOST_ALONE); rest; rest &= rest - 1) {
    unsigned owner = shmemi_leader(rest);
    uintptr_t to = shmemi_shuffle(lanes, (uintptr_t)dest, owner);
    uintptr_t from = shmemi_shuffle(lanes, (uintptr_t)source, owner);
    uint64_t end = shmemi_shuffle(lanes, units, owner);
    shmemi_fill_units((shmemi_unit_t *)to, (const shmemi_unit_t *)from, shmemi_rank(lanes), end,
                      shmemi_lane_count(lanes));
  }
  shmemi_lanes_sync(lanes);
}

/* count times size, or 0, which no call allocates, if that overflows. */
SHMEMI_INLINE uint64_t shmemi_array_size(uint64_t count, uint64_t size) {
  return (count | size) >> 32 && size && count > ~(uint64_t)0 / size ? 0 : count * size;
}

#endif
