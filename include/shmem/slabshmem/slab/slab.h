/* What all slab strategies share: the checks of a call, and the choice of strategy. */
#ifndef SHMEMI_SLAB_SLAB_H
#define SHMEMI_SLAB_SLAB_H

#include "bins/bins.h"
#include "fill.h"
#include "guard.h"
#include "mspace/dlmalloc.h"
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
  if (size > shmemi_slab_size(slab)) shmemi_tell_limit(slab);
  return shmemi_slab_need(slab, size);
}

SHMEMI_ALWAYS_INLINE void *shmemi_slab_hand_out(shmemx_slab_t slab, char *block, uint64_t size) {
  if (shmemi_is_checked(slab) && block) shmemi_guard_arm(slab, block, shmemi_no_hoist64(size));
  return block;
}

/* Runs the statement that follows with `lanes` set to those that are here with the same slab. */
#define SHMEMI_WITH_SLAB_LANES(lanes, slab) \
  SHMEMI_REJOIN_AFTER(true) SHMEMI_FOR_EACH_GROUP(lanes, (uintptr_t)(slab).records)

/* Whether the slab is this thread's to use, and neither checks nor counts. */
SHMEMI_ALWAYS_INLINE bool shmemi_is_plain(shmemx_slab_t slab) {
  const uint32_t ignored =
      (SHMEMI_SLAB_FOR_CPU | SHMEMI_SLAB_FOR_GPU | SHMEMI_SLAB_GROWS) & ~SHMEMI_SLAB_FOR_US;
  return (slab.access & ~ignored) == (SHMEMI_SLAB_LAYOUT | SHMEMI_SLAB_FOR_US);
}

/* The usual call, told by a few instructions. Here and below, & saves the branch that && costs. */
SHMEMI_ALWAYS_INLINE bool shmemi_is_usual(shmemx_slab_t slab, uint64_t size) {
  return SHMEMI_LIKELY((int)shmemi_is_plain(slab) & shmemi_is_slot_size(slab, size));
}

/* alignment is a power of two. */
SHMEMI_LARGE_INLINE void *shmemi_slab_allocate(shmemx_slab_t slab, shmemi_lanes_t lanes,
                                               uint64_t size, uint64_t alignment,
                                               shmemi_head_start_t start) {
  uint64_t need = size;
  bool is_usual = shmemi_ballot(lanes, alignment == 1 && shmemi_is_usual(slab, size)) == lanes;
  slab.has_lanes = true;
  if (SHMEMI_LIKELY(is_usual) && !shmemi_ballot(lanes, start.addition.grant.count != 0)) {
    start = shmemi_quick_malloc_warp(slab, lanes, (uint32_t)size);
    if (SHMEMI_LIKELY(start.is_done)) return start.block;
  }
  if (SHMEMI_UNLIKELY(!is_usual)) {
    need = alignment <= shmemi_slab_size(slab) ? shmemi_slab_admit(slab, size) : 0;
    lanes = shmemi_ballot(lanes, need != 0);
    if (!need) return NULL;
  }
  char *block;
  if (SHMEMI_LIKELY(is_usual || shmemi_has_bins(slab)))
    block = shmemi_bins_malloc(slab, lanes, shmemi_slot_request(slab, need, alignment, is_usual),
                               start);
  else if (slab.strategy == SHMEMI_SLAB_SINGLE)
    block = shmemi_single_malloc(slab, lanes, need, alignment);
  else
    block = shmemi_mspace_slab_malloc(slab, lanes, need, alignment);
  return shmemi_slab_hand_out(slab, block, size);
}

SHMEMI_ALWAYS_INLINE void *shmemi_slab_malloc(shmemx_slab_t slab, uint64_t size) {
  shmemi_head_start_t start = shmemi_no_head_start();
  if ((int)shmemi_is_alone() & shmemi_is_usual(slab, size)) {
    start = shmemi_quick_malloc(slab, (uint32_t)size);
    if (SHMEMI_LIKELY(start.block)) return start.block;
  }
  void *block = NULL;
  SHMEMI_WITH_SLAB_LANES(lanes, slab) block = shmemi_slab_allocate(slab, lanes, size, 1, start);
  return block;
}

/* For the one thread that allocates for its warp or block. A block's request lies in its shared
 * memory, which leaves the kernel few enough registers to fill a compute unit. */
SHMEMI_ALWAYS_INLINE void *shmemi_slab_allocate_one(shmemx_slab_t slab, uint64_t size,
                                                    shmemi_scope_t scope) {
  shmemi_slot_request_t own;
  shmemi_slot_request_t *request = &own;
#ifdef SHMEMI_ON_CUDA
  __shared__ shmemi_slot_request_t blocks;
  if (scope == SHMEMI_BY_BLOCK) request = &blocks;
#endif
  (void)scope;
  slab.has_lanes = false;
  shmemi_head_start_t start = shmemi_no_head_start();
  char *block = NULL;
  if (shmemi_is_usual(slab, size)) {
    start = shmemi_quick_malloc(slab, (uint32_t)size);
    if (SHMEMI_LIKELY(start.block)) return start.block;
    *request = shmemi_slot_request(slab, size, 1, true);
    shmemi_take_over(request, start);
  } else {
    uint64_t need = shmemi_slab_admit(slab, size);
    if (!need) return NULL;
    const bool has_bins = shmemi_has_bins(slab);
    if (has_bins)
      *request = shmemi_slot_request(slab, need, 1, false);
    else if (slab.strategy == SHMEMI_SLAB_SINGLE)
      block = shmemi_single_block(
          slab, shmemi_bump(slab, shmemi_units_for(need) << SHMEMI_SLOT_SHIFT, 1));
    else
      block = shmemi_mspace_slab_malloc(slab, 1, need, 1);
    if (!has_bins) return shmemi_slab_hand_out(slab, block, size);
  }
  return shmemi_slab_hand_out(slab, shmemi_bins_malloc_one(slab, request, start.addition), size);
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

/* Whether a free needs none of shmemi_prepare_free. */
SHMEMI_INLINE bool shmemi_is_usual_free(shmemx_slab_t slab, const void *block) {
  uint64_t offset = (uintptr_t)block - (uintptr_t)slab.base;
  return (int)shmemi_is_plain(slab) & shmemi_has_bins(slab) & (offset < shmemi_slab_size(slab)) &
         (offset % (1 << SHMEMI_SLOT_SHIFT) == 0);
}

/* Makes the checks of a free, and all of it in a slab without bins. Returns the lanes that have the
 * rest to do, or 0 if this is none of them. */
SHMEMI_INLINE shmemi_lanes_t shmemi_prepare_free(shmemx_slab_t slab, shmemi_lanes_t lanes,
                                                 void *block) {
  shmemi_slab_check(slab);
  lanes = shmemi_ballot(lanes, block != NULL);
  if (!block) return 0;
  uint64_t offset = shmemi_block_offset(slab, block);
  if (shmemi_is_checked(slab)) shmemi_guard_disarm(slab, (char *)block);
  if (SHMEMI_LIKELY(shmemi_has_bins(slab))) return lanes;
  /* All that `single` knows of its blocks is where the last one ends. */
  if (slab.strategy == SHMEMI_SLAB_SINGLE ? offset >= shmemi_load_relaxed(shmemi_rover(slab))
                                          : !shmemi_mspace_slab_resize(slab, lanes, offset, 0))
    shmemi_slab_refuse_pointer();
  return 0;
}

SHMEMI_ALWAYS_INLINE void shmemi_finish_free(shmemx_slab_t slab, shmemi_lanes_t lanes,
                                             void *block) {
  if (lanes &&
      SHMEMI_UNLIKELY(!shmemi_bins_free(slab, lanes, (uintptr_t)block - (uintptr_t)slab.base)))
    shmemi_slab_refuse_pointer();
}

/* For the one thread that frees for its warp or block. */
SHMEMI_INLINE void shmemi_slab_free_one(shmemx_slab_t slab, void *block) {
  slab.has_lanes = false;
  shmemi_finish_free(
      slab, SHMEMI_LIKELY(shmemi_is_usual_free(slab, block)) || shmemi_prepare_free(slab, 1, block),
      block);
}

SHMEMI_ALWAYS_INLINE void shmemi_slab_free(shmemx_slab_t slab, void *block) {
  slab.has_lanes = true;
#ifdef SHMEMI_ON_CUDA /* where groups need not take turns, so a lane alone can pass over the \
                         grouping */
  const shmemi_lanes_t all = shmemi_active();
  shmemi_lanes_t lanes = all;
  if (SHMEMI_UNLIKELY(!((int)shmemi_is_one_lane(all) & shmemi_is_usual_free(slab, block))))
    lanes = shmemi_prepare_free(slab, shmemi_match(all, (uintptr_t)slab.records), block);
  shmemi_finish_free(slab, lanes, block);
  if (!shmemi_is_one_lane(all)) shmemi_lanes_sync(all);
#else
  SHMEMI_WITH_SLAB_LANES(lanes, slab)
  shmemi_finish_free(slab, shmemi_prepare_free(slab, lanes, block), block);
#endif
}

SHMEMI_INLINE uint64_t shmemi_slab_usable_size(shmemx_slab_t slab, shmemi_lanes_t lanes,
                                               const void *block) {
  shmemi_slab_check(slab);
  lanes = shmemi_ballot(lanes, block != NULL);
  if (!block) return 0;
  uint64_t offset = shmemi_block_offset(slab, block);
  if (slab.strategy == SHMEMI_SLAB_SINGLE) return 0;
  if (shmemi_is_checked(slab)) return shmemi_guard_size_of(slab, (const char *)block);
  uint64_t size =
      shmemi_has_bins(slab)
          ? shmemi_bins_size_of(slab, shmemi_locate(slab, offset, shmemi_label_at(slab, offset)))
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
    shmemi_location_t at = shmemi_locate(slab, offset, shmemi_label_at(slab, offset));
    old_size = shmemi_bins_size_of(slab, at);
    is_done = old_size && shmemi_bins_resize(slab, at, old_size, size);
  } else if (slab.strategy == SHMEMI_SLAB_DLMALLOC) {
    old_size = shmemi_mspace_slab_resize(slab, lanes, offset, size);
    is_done = old_size & 1;
  } else {
    old_size = shmemi_slab_size(slab) - offset;
  }
  if (!old_size) shmemi_slab_refuse_pointer();
  return is_done ? 0 : old_size;
}

/* The bytes to copy from a block that has moved. `single` knows only that it ends before the new.
 */
SHMEMI_INLINE uint64_t shmemi_bytes_to_move(shmemx_slab_t slab, const void *block,
                                            uint64_t old_size, const void *moved, uint64_t size) {
  if (slab.strategy == SHMEMI_SLAB_SINGLE && !shmemi_is_checked(slab) && block)
    old_size = (uintptr_t)moved - (uintptr_t)block;
  return shmemi_min(size, old_size);
}

/* A block that should shrink, in a slab with no room for a smaller one, is kept as it is. */
SHMEMI_INLINE bool shmemi_may_stay(shmemx_slab_t slab, uint64_t old_size, uint64_t size) {
  return size && size <= old_size &&
         (slab.strategy != SHMEMI_SLAB_SINGLE || shmemi_is_checked(slab));
}

SHMEMI_INLINE void *shmemi_slab_reallocate(shmemx_slab_t slab, shmemi_lanes_t lanes, void *block,
                                           uint64_t size) {
  shmemi_slab_check(slab);
  bool may_resize = block && size - 1 < shmemi_slab_size(slab);
  shmemi_lanes_t resizing = shmemi_ballot(lanes, may_resize);
  uint64_t old_size = may_resize ? shmemi_slab_resize(slab, resizing, block, size) : 0;
  bool stays = may_resize && !old_size;

  void *moved = shmemi_slab_allocate(slab, lanes, stays ? 0 : size, 1, shmemi_no_head_start());
  shmemi_fill(lanes, moved, block, shmemi_bytes_to_move(slab, block, old_size, moved, size));
  shmemi_slab_mend_zone(slab, moved, size);
  slab.has_lanes = true;
  shmemi_finish_free(slab, shmemi_prepare_free(slab, lanes, moved || !size ? block : NULL), block);
  return stays || (!moved && shmemi_may_stay(slab, old_size, size)) ? block : moved;
}

/* The same for all threads of a block, which share the copy. */
SHMEMI_INLINE void *shmemi_slab_reallocate_block(shmemx_slab_t slab, void *block, uint64_t size) {
  shmemi_slab_check(slab);
  bool leads = shmemi_scope_leads(SHMEMI_BY_BLOCK);
  bool may_resize = block && size - 1 < shmemi_slab_size(slab);
  uint64_t old_size = shmemi_scope_share(
      SHMEMI_BY_BLOCK, leads && may_resize ? shmemi_slab_resize(slab, 1, block, size) : 0);
  if (may_resize && !old_size) return block;

  void *moved =
      shmemi_block_broadcast(leads ? shmemi_slab_allocate_one(slab, size, SHMEMI_BY_BLOCK) : NULL);
  if (!moved && size) return shmemi_may_stay(slab, old_size, size) ? block : NULL;
  shmemi_fill_block(moved, block, shmemi_bytes_to_move(slab, block, old_size, moved, size));
  if (leads) shmemi_slab_mend_zone(slab, moved, size);
  if (leads) shmemi_slab_free_one(slab, block);
  return moved;
}

#endif
