/* What all slab strategies share: the checks of a call, and the choice of strategy. */
#ifndef SHMEMI_SLAB_SLAB_H
#define SHMEMI_SLAB_SLAB_H

#include "bins.h"
#include "dlmalloc.h"
#include "fill.h"
#include "guard.h"
#include "single.h"

#if defined(SHMEMI_EMULATED)
#define SHMEMI_SLAB_FOR_US 0
#define SHMEMI_OUT_OF_REACH "emulated lanes reach every slab"
#elif defined(SHMEMI_ON_CPU)
#define SHMEMI_SLAB_FOR_US SHMEMI_SLAB_FOR_CPU
#define SHMEMI_OUT_OF_REACH "a CPU thread cannot use a slab in device memory"
#else
#define SHMEMI_SLAB_FOR_US SHMEMI_SLAB_FOR_GPU
#define SHMEMI_OUT_OF_REACH \
  "a kernel cannot use a slab in plain host memory; use a device, managed or pinned heap"
#endif

SHMEMI_INLINE void shmemi_slab_check(shmemx_slab_t slab) {
  const uint32_t layout = ~(uint32_t)SHMEMI_SLAB_FLAGS;
  if (SHMEMI_UNLIKELY((slab.access & (layout | SHMEMI_SLAB_FOR_US)) !=
                      (SHMEMI_SLAB_LAYOUT | SHMEMI_SLAB_FOR_US)))
    shmemi_fault(
        "shmemx_slab",
        (slab.access & layout) == SHMEMI_SLAB_LAYOUT
            ? SHMEMI_OUT_OF_REACH
            : "this is no slab, or the program was compiled with another release's headers");
}

SHMEMI_INLINE bool shmemi_has_bins(shmemx_slab_t slab) { return slab.classes != 0; }

SHMEMI_ALWAYS_INLINE void shmemi_slab_count(shmemx_slab_t slab, uint64_t size) {
  if (SHMEMI_LIKELY(!(slab.access & SHMEMI_SLAB_COUNTED)) || size - 1 >= shmemi_slab_size(slab))
    return;
  uint64_t rounded = shmemi_has_bins(slab) ? shmemi_bins_round(slab, size)
                                           : shmemi_units_for(size) << SHMEMI_SLOT_SHIFT;
  shmemi_add_relaxed(&shmemi_slab_head(slab)->counts.requests[shmemi_log2_up(size)], 1);
  shmemi_add_relaxed(&shmemi_slab_head(slab)->counts.waste.value, rounded - size);
}

/* The bytes that a request needs, with any red zone. 0 if no slab of this size has them. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_slab_need(shmemx_slab_t slab, uint64_t size) {
  if (size - 1 >= shmemi_slab_size(slab)) return 0;
  return shmemi_is_checked(slab) ? shmemi_guarded_size(slab, size) : size;
}

/* Every allocation begins with the first of these two, and ends with the second. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_slab_admit(shmemx_slab_t slab, uint64_t size) {
  shmemi_slab_check(slab);
  shmemi_slab_count(slab, size);
  return shmemi_slab_need(slab, size);
}

SHMEMI_ALWAYS_INLINE void *shmemi_slab_hand_out(shmemx_slab_t slab, char *block, uint64_t size) {
  if (shmemi_is_checked(slab) && block) shmemi_guard_arm(slab, block, size);
  return block;
}

/* Runs the statement that follows with `lanes` set to those that are here with the same slab. */
#define SHMEMI_WITH_SLAB_LANES(lanes, slab) SHMEMI_FOR_EACH_GROUP(lanes, (uintptr_t)(slab).records)

/* The usual call, told by a few instructions: a slot, in a slab that neither checks nor counts. */
SHMEMI_ALWAYS_INLINE bool shmemi_is_usual(shmemx_slab_t slab, uint64_t size) {
  const uint32_t ignored = (SHMEMI_SLAB_FOR_CPU | SHMEMI_SLAB_FOR_GPU) & ~SHMEMI_SLAB_FOR_US;
  return SHMEMI_LIKELY((slab.access & ~ignored) == (SHMEMI_SLAB_LAYOUT | SHMEMI_SLAB_FOR_US) &&
                       shmemi_is_slot_size(slab, size));
}

/* alignment is a power of two. */
SHMEMI_ALWAYS_INLINE void *shmemi_slab_allocate(shmemx_slab_t slab, shmemi_lanes_t lanes,
                                                uint64_t size, uint64_t alignment) {
  uint64_t need = size;
  bool is_slot = shmemi_ballot(lanes, alignment == 1 && shmemi_is_usual(slab, size)) == lanes;
  if (SHMEMI_UNLIKELY(!is_slot)) {
    need = alignment <= shmemi_slab_size(slab) ? shmemi_slab_admit(slab, size) : 0;
    /* A slot whose size is a multiple of the alignment is aligned, if its bin is. */
    is_slot = shmemi_is_slot_size(slab, shmemi_round_up(need, alignment)) &&
              alignment <= shmemi_bit(slab.page_shift);
    shmemi_lanes_t slots = shmemi_ballot(lanes, is_slot);
    shmemi_lanes_t others = shmemi_ballot(lanes, need && !is_slot);
    lanes = is_slot ? slots : others;
  }
  char *block;
  if (SHMEMI_LIKELY(is_slot))
    block = shmemi_slot_malloc(
        slab, lanes,
        shmemi_slot_request(slab, (uint32_t)shmemi_round_up(need, alignment), (uint32_t)alignment));
  else if (!need)
    return NULL;
  else if (shmemi_has_bins(slab))
    block = shmemi_span_malloc(slab, need, alignment);
  else if (slab.strategy == SHMEMI_SLAB_SINGLE)
    block = shmemi_single_malloc(slab, lanes, need, alignment);
  else
    block = shmemi_mspace_slab_malloc(slab, lanes, need, alignment);
  return shmemi_slab_hand_out(slab, block, size);
}

/* For the one thread that allocates for its warp or block. */
SHMEMI_ALWAYS_INLINE void *shmemi_slab_allocate_one(shmemx_slab_t slab, uint64_t size) {
  bool is_usual = shmemi_is_usual(slab, size);
  uint64_t need = is_usual ? size : shmemi_slab_admit(slab, size);
  char *block;
  if (is_usual || shmemi_is_slot_size(slab, need))
    block = shmemi_slot_malloc_one(slab, shmemi_slot_request(slab, (uint32_t)need, 1));
  else if (!need)
    return NULL;
  else if (shmemi_has_bins(slab))
    block = shmemi_span_malloc(slab, need, 1);
  else if (slab.strategy == SHMEMI_SLAB_SINGLE)
    block = shmemi_single_block(slab,
                                shmemi_bump(slab, shmemi_units_for(need) << SHMEMI_SLOT_SHIFT, 1));
  else
    block = shmemi_mspace_slab_malloc(slab, 1, need, 1);
  return shmemi_slab_hand_out(slab, block, size);
}

/* After shmemi_fill, which writes whole units and so reaches into the red zone. */
SHMEMI_ALWAYS_INLINE void shmemi_slab_mend_zone(shmemx_slab_t slab, void *block, uint64_t size) {
  if (shmemi_is_checked(slab) && block) shmemi_guard_paint(slab, (char *)block, size);
}

SHMEMI_INLINE uint64_t shmemi_block_offset(shmemx_slab_t slab, const void *block) {
  uint64_t offset = (uintptr_t)block - (uintptr_t)slab.base;
  if (SHMEMI_UNLIKELY(offset >= shmemi_slab_size(slab) || offset % (1 << SHMEMI_SLOT_SHIFT)))
    shmemi_slab_refuse_pointer();
  return offset;
}

SHMEMI_INLINE void shmemi_slab_give_back(shmemx_slab_t slab, shmemi_lanes_t lanes, void *block) {
  shmemi_slab_check(slab);
  lanes = shmemi_ballot(lanes, block != NULL);
  if (!block) return;
  uint64_t offset = shmemi_block_offset(slab, block);
  if (shmemi_is_checked(slab)) shmemi_guard_disarm(slab, (char *)block);
  bool is_block = true;
  if (SHMEMI_LIKELY(shmemi_has_bins(slab)))
    is_block = shmemi_bins_free(slab, lanes, offset);
  else if (slab.strategy == SHMEMI_SLAB_DLMALLOC)
    is_block = shmemi_mspace_slab_resize(slab, lanes, offset, 0) != 0;
  if (SHMEMI_UNLIKELY(!is_block)) shmemi_slab_refuse_pointer();
}

SHMEMI_INLINE uint64_t shmemi_slab_usable_size(shmemx_slab_t slab, shmemi_lanes_t lanes,
                                               const void *block) {
  shmemi_slab_check(slab);
  lanes = shmemi_ballot(lanes, block != NULL);
  if (!block) return 0;
  uint64_t offset = shmemi_block_offset(slab, block);
  if (slab.strategy == SHMEMI_SLAB_SINGLE) return 0;
  if (shmemi_is_checked(slab)) return shmemi_guard_size_of(slab, (const char *)block);
  uint64_t size = shmemi_has_bins(slab) ? shmemi_bins_size_of(slab, shmemi_locate(slab, offset))
                                        : shmemi_mspace_slab_size_of(slab, lanes, offset);
  if (!size) shmemi_slab_refuse_pointer();
  return size;
}

/* Tries to resize in place. If it cannot, it returns how many bytes the block has, at most.
 * A checked block always moves, which also shows up the stale pointers to it. */
SHMEMI_INLINE uint64_t shmemi_slab_resize(shmemx_slab_t slab, shmemi_lanes_t lanes, void *block,
                                          uint64_t size) {
  uint64_t offset = shmemi_block_offset(slab, block);
  uint64_t old_size;
  bool is_done = false;
  if (shmemi_is_checked(slab)) {
    old_size = shmemi_guard_size_of(slab, (char *)block);
  } else if (shmemi_has_bins(slab)) {
    shmemi_location_t at = shmemi_locate(slab, offset);
    old_size = shmemi_bins_size_of(slab, at);
    is_done = shmemi_bins_resize(slab, at, size);
  } else if (slab.strategy == SHMEMI_SLAB_DLMALLOC) {
    old_size = shmemi_mspace_slab_resize(slab, lanes, offset, size);
    is_done = old_size & 1;
  } else {
    old_size = shmemi_slab_size(slab) - offset;
  }
  if (!old_size) shmemi_slab_refuse_pointer();
  return is_done ? 0 : old_size;
}

SHMEMI_INLINE void *shmemi_slab_reallocate(shmemx_slab_t slab, shmemi_lanes_t lanes, void *block,
                                           uint64_t size) {
  shmemi_slab_check(slab);
  bool may_resize = block && size - 1 < shmemi_slab_size(slab);
  shmemi_lanes_t resizing = shmemi_ballot(lanes, may_resize);
  uint64_t old_size = may_resize ? shmemi_slab_resize(slab, resizing, block, size) : 0;
  bool stays = may_resize && !old_size;

  void *moved = shmemi_slab_allocate(slab, lanes, stays ? 0 : size, 1);
  bool knows_size = slab.strategy != SHMEMI_SLAB_SINGLE || shmemi_is_checked(slab);
  if (!knows_size && block && moved) old_size = (uintptr_t)moved - (uintptr_t)block;
  shmemi_fill(lanes, moved, block, shmemi_min(size, old_size));
  shmemi_slab_mend_zone(slab, moved, size);
  shmemi_slab_give_back(slab, lanes, moved || !size ? block : NULL);
  /* A block that should shrink, in a slab with no room for a smaller one, is kept as it is. */
  return stays || (!moved && size && size <= old_size && knows_size) ? block : moved;
}

#endif
