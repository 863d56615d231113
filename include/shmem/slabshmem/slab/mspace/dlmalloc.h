/* The `dlmalloc` slab strategy: the host's mspace, run by one thread at a time under the lock. */
#ifndef SHMEMI_SLAB_MSPACE_DLMALLOC_H
#define SHMEMI_SLAB_MSPACE_DLMALLOC_H

#include "../records/records.h"
#include "mspace.h"
#include "ticket_lock.h"

SHMEMI_INLINE void shmemi_mspace_count(shmemi_slab_mspace_t *heap, uint64_t taken, uint64_t freed) {
  heap->used += (taken - freed) << SHMEMI_SLOT_SHIFT;
  heap->peak = shmemi_max(heap->peak, heap->used);
  heap->blocks += (uint64_t)(taken != 0) - (freed != 0);
}

SHMEMI_INLINE bool shmemi_mspace_has_records(const shmemi_slab_mspace_t *heap) {
  return shmemi_mspace_spare_records(&heap->space) >= SHMEMI_MSPACE_RECORDS_PER_CALL;
}

SHMEMI_ALWAYS_INLINE char *shmemi_mspace_slab_malloc(shmemx_slab_t slab, shmemi_lanes_t lanes,
                                                     uint64_t size, uint64_t alignment) {
  shmemi_slab_mspace_t *heap = shmemi_slab_mspace(slab);
  char *block = NULL;
  shmemi_lock(&shmemi_slab_head(slab)->lock, lanes);
  SHMEMI_IN_TURN(lanes) {
    shmemi_mspace_request_t request = {shmemi_units_for(size), shmemi_units_for(alignment),
                                       (uintptr_t)slab.base >> SHMEMI_SLOT_SHIFT, 0};
    shmemi_mspace_fit_t fit = shmemi_mspace_find(&heap->space, request);
    if (fit.chunk && shmemi_mspace_has_records(heap)) {
      shmemi_mspace_count(heap, request.size, 0);
      uint32_t taken = shmemi_mspace_take_fit(&heap->space, fit, request.size);
      block = slab.base + (heap->space.chunks[taken].start << SHMEMI_SLOT_SHIFT);
    }
  }
  shmemi_unlock(&shmemi_slab_head(slab)->lock, lanes);
  return block;
}

/* Frees the block at offset if size is 0, and else resizes it in place if there is room.
 * Returns its size before, which is 0 if there is no such block, plus 1 if that was done. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_mspace_slab_resize(shmemx_slab_t slab, shmemi_lanes_t lanes,
                                                        uint64_t offset, uint64_t size) {
  shmemi_slab_mspace_t *heap = shmemi_slab_mspace(slab);
  uint64_t start = offset >> SHMEMI_SLOT_SHIFT;
  uint64_t units = size ? shmemi_units_for(size) : 0;
  uint64_t before = 0;
  bool is_done = false;
  shmemi_lock(&shmemi_slab_head(slab)->lock, lanes);
  SHMEMI_IN_TURN(lanes) {
    before = units ? shmemi_mspace_size_of(&heap->space, start)
                   : shmemi_mspace_free(&heap->space, start);
    is_done = before && (!units || (units <= shmemi_mspace_room(&heap->space, start) &&
                                    shmemi_mspace_has_records(heap)));
    if (is_done && units) shmemi_mspace_resize(&heap->space, start, units);
    if (is_done) shmemi_mspace_count(heap, units, before);
  }
  shmemi_unlock(&shmemi_slab_head(slab)->lock, lanes);
  return before << SHMEMI_SLOT_SHIFT | is_done;
}

/* 0 if no block starts at offset. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_mspace_slab_size_of(shmemx_slab_t slab, shmemi_lanes_t lanes,
                                                         uint64_t offset) {
  shmemi_lock(&shmemi_slab_head(slab)->lock, lanes);
  uint64_t units =
      shmemi_mspace_size_of(&shmemi_slab_mspace(slab)->space, offset >> SHMEMI_SLOT_SHIFT);
  shmemi_unlock(&shmemi_slab_head(slab)->lock, lanes);
  return units << SHMEMI_SLOT_SHIFT;
}

#endif
