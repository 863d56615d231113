/* Allocation and communication inside kernels, and on CPU threads. See docs/slabs.md and
 * docs/kernels.md.
 * Header-only: it needs no relocatable device code. Every allocation gives NULL for size 0, and
 * when there is no room. */
#ifndef SHMEMI_SHMEMX_DEVICE_H
#define SHMEMI_SHMEMX_DEVICE_H

/* The user's warning flags do not apply to our headers. */
#if __INCLUDE_LEVEL__ && !defined(SHMEMI_WARN_IN_HEADERS)
#pragma GCC system_header
#endif

#include "shmemx.h"
#include "slabshmem/kernel_routines.h"
#include "slabshmem/slab/pool.h"
#include "slabshmem/slab/team.h"

/* Any GPU thread, divergent or not; any CPU thread on a slab that is not in device memory. */

SHMEMI_GPU_INLINE void *shmemx_slab_malloc(shmemx_slab_t slab, size_t size) {
  return shmemi_slab_malloc(slab, size);
}

SHMEMI_INLINE void *shmemx_slab_calloc(shmemx_slab_t slab, size_t count, size_t size) {
  size = shmemi_array_size(count, size);
  void *block = shmemx_slab_malloc(slab, size);
  shmemi_fill(shmemi_active(), block, NULL, size);
  shmemi_slab_mend_zone(slab, block, size);
  return block;
}

/* NULL also if alignment is no power of two, or exceeds the slab's size. */
SHMEMI_INLINE void *shmemx_slab_align(shmemx_slab_t slab, size_t alignment, size_t size) {
  void *block = NULL;
  SHMEMI_WITH_SLAB_LANES(lanes, slab)
  block = shmemi_slab_allocate(slab, lanes, shmemi_is_pow2(alignment) ? size : 0, alignment,
                               shmemi_no_head_start());
  return block;
}

/* On failure the old block stays. Size 0 frees it. */
SHMEMI_INLINE void *shmemx_slab_realloc(shmemx_slab_t slab, void *ptr, size_t size) {
  SHMEMI_WITH_SLAB_LANES(lanes, slab) ptr = shmemi_slab_reallocate(slab, lanes, ptr, size);
  return ptr;
}

SHMEMI_INLINE void shmemx_slab_free(shmemx_slab_t slab, void *ptr) { shmemi_slab_free(slab, ptr); }

/* How many bytes of a block the program may use. 0 for NULL, and in a `single` slab. */
SHMEMI_INLINE size_t shmemx_slab_usable_size(shmemx_slab_t slab, const void *ptr) {
  size_t size = 0;
  SHMEMI_WITH_SLAB_LANES(lanes, slab) size = shmemi_slab_usable_size(slab, lanes, ptr);
  return size;
}

/* An offset means the same place in every PE's slab. That of NULL is SIZE_MAX. These two only
 * compute, so a CPU thread may use them on a slab in device memory too. */

SHMEMI_INLINE size_t shmemx_slab_offset(shmemx_slab_t slab, const void *ptr) {
  size_t offset = (uintptr_t)ptr - (uintptr_t)slab.base;
  if (!ptr) return SIZE_MAX;
  if (offset > shmemi_slab_size(slab))
    shmemi_fault("shmemx_slab_offset", "the pointer lies outside this slab");
  return offset;
}

SHMEMI_INLINE void *shmemx_slab_at(shmemx_slab_t slab, size_t offset) {
  if (offset == SIZE_MAX) return NULL;
  if (offset > shmemi_slab_size(slab))
    shmemi_fault("shmemx_slab_at", "the offset lies beyond the end of this slab");
  return slab.base + offset;
}

/* All threads of the warp or block call with the same arguments, and all get the same pointer. */

SHMEMI_INLINE void *shmemx_slab_malloc_warp(shmemx_slab_t slab, size_t size) {
  shmemi_lanes_t warp = shmemi_whole_warp();
  void *block = shmemi_lane() == 0 ? shmemi_slab_allocate_one(slab, size, SHMEMI_BY_WARP) : NULL;
  shmemi_lanes_sync(warp);
  return (void *)(uintptr_t)shmemi_shuffle(warp, (uintptr_t)block, 0);
}

SHMEMI_INLINE void shmemx_slab_free_warp(shmemx_slab_t slab, void *ptr) {
  shmemi_lanes_sync(shmemi_whole_warp());
  if (shmemi_lane() == 0) shmemi_slab_free_one(slab, ptr);
}

SHMEMI_INLINE void *shmemx_slab_malloc_block(shmemx_slab_t slab, size_t size) {
  return shmemi_block_broadcast(
      shmemi_shape().thread == 0 ? shmemi_slab_allocate_one(slab, size, SHMEMI_BY_BLOCK) : NULL);
}

SHMEMI_INLINE void *shmemx_slab_calloc_block(shmemx_slab_t slab, size_t count, size_t size) {
  size = shmemi_array_size(count, size);
  void *block = shmemx_slab_malloc_block(slab, size);
  shmemi_fill_block(block, NULL, size);
  if (shmemi_shape().thread == 0) shmemi_slab_mend_zone(slab, block, size);
  return block;
}

SHMEMI_INLINE void *shmemx_slab_realloc_block(shmemx_slab_t slab, void *ptr, size_t size) {
  return shmemi_slab_reallocate_block(slab, ptr, size);
}

SHMEMI_INLINE void shmemx_slab_free_block(shmemx_slab_t slab, void *ptr) {
  shmemi_block_sync();
  if (shmemi_shape().thread == 0) shmemi_slab_free_one(slab, ptr);
}

/* One block on each PE of the heap's team calls, and all get the same symmetric object. NULL on all
 * if any slab has no room, or if the sizes differ. A slab has one team call under way at a time. */
SHMEMI_INLINE void *shmemx_slab_team_malloc_block(shmemx_slab_t slab, size_t size) {
  const shmemi_call_t call = {"shmemx_slab_team_malloc_block", SHMEMI_BY_BLOCK};
  return shmemi_block_broadcast(
      shmemi_scope_leads(call.scope) ? shmemi_team_allocate(call, slab, size) : NULL);
}

/* It waits until all PEs are done with the object. NULL takes no barrier. */
SHMEMI_INLINE void shmemx_slab_team_free_block(shmemx_slab_t slab, void *ptr) {
  const shmemi_call_t call = {"shmemx_slab_team_free_block", SHMEMI_BY_BLOCK};
  if (shmemi_scope_leads(call.scope) && ptr) shmemi_team_give_back(call, slab, ptr);
}

/* In the place of the built-in malloc, on the heap that shmemx_dev_heap_open has made. */

SHMEMI_INLINE shmemx_slab_t shmemi_dev_heap(const char *routine) {
#ifdef SHMEMI_IN_KERNEL
  if (SHMEMI_UNLIKELY(!shmemi_dev_slab.access))
    shmemi_fault(routine, "the heap is not open; call shmemx_dev_heap_open before the launch");
  return shmemi_dev_slab;
#else
  shmemi_fault(routine, "only kernels can call this; CPU threads have malloc and slabs");
#endif
}

/* clang-format off */
#define SHMEMI_DEV_HEAP_CALLS(scope) \
  SHMEMI_INLINE void *shmemx_dev_malloc##scope(size_t size) { \
    return shmemx_slab_malloc##scope(shmemi_dev_heap("shmemx_dev_malloc" #scope), size); \
  } \
  SHMEMI_INLINE void *shmemx_dev_calloc##scope(size_t count, size_t size) { \
    return shmemx_slab_calloc##scope(shmemi_dev_heap("shmemx_dev_calloc" #scope), count, size); \
  } \
  SHMEMI_INLINE void *shmemx_dev_realloc##scope(void *ptr, size_t size) { \
    return shmemx_slab_realloc##scope(shmemi_dev_heap("shmemx_dev_realloc" #scope), ptr, size); \
  } \
  SHMEMI_INLINE void shmemx_dev_free##scope(void *ptr) { \
    shmemx_slab_free##scope(shmemi_dev_heap("shmemx_dev_free" #scope), ptr); \
  }
SHMEMI_DEV_HEAP_CALLS()
SHMEMI_DEV_HEAP_CALLS(_block)
/* clang-format on */

/* The low-latency pool. All threads of the block call this, and then any of them the others.
 * A full pool allocates from the slab that fallback points to, or gives NULL if that is NULL. */
SHMEMI_INLINE shmemx_pool_t shmemx_pool_init_block(void *shared, size_t size,
                                                   const shmemx_slab_t *fallback) {
  return shmemi_pool_init(shared, size, fallback);
}

SHMEMI_INLINE void *shmemx_pool_malloc(shmemx_pool_t pool, size_t size) {
  void *block = shmemi_pool_allocate(pool, size);
  return block || !pool.has_fallback ? block : shmemx_slab_malloc(pool.fallback, size);
}

SHMEMI_INLINE void *shmemx_pool_calloc(shmemx_pool_t pool, size_t count, size_t size) {
  size = shmemi_array_size(count, size);
  void *block = shmemx_pool_malloc(pool, size);
  shmemi_pool_fill(pool, block, NULL, size, size);
  return block;
}

/* Takes a block of the pool or of its fallback. */
SHMEMI_INLINE void shmemx_pool_free(shmemx_pool_t pool, void *ptr) {
  if (shmemi_pool_holds(pool, ptr)) {
    uint32_t first = shmemi_pool_unit_of(pool, ptr);
    shmemi_pool_move_end(pool, first, shmemi_pool_end_of(pool, first), first);
  } else if (pool.has_fallback) {
    shmemx_slab_free(pool.fallback, ptr);
  } else if (ptr) {
    shmemi_pool_refuse_pointer();
  }
}

/* One call of the fallback serves every case, which keeps a kernel within 64 registers. */
SHMEMI_INLINE void *shmemx_pool_realloc(shmemx_pool_t pool, void *ptr, size_t size) {
  uint32_t first = 0;
  uint32_t old_size = 0; /* of a block of the pool that must go */
  void *moved = NULL;
  if (ptr && !shmemi_pool_holds(pool, ptr)) {
    if (!pool.has_fallback) shmemi_pool_refuse_pointer();
  } else {
    if (ptr) {
      first = shmemi_pool_unit_of(pool, ptr);
      old_size = size ? (uint32_t)shmemi_pool_resize(pool, ptr, size)
                      : (shmemi_pool_end_of(pool, first) - first) * 16;
      if (!old_size) return ptr;
    }
    ptr = NULL;
    moved = shmemi_pool_allocate(pool, size);
  }
  if (!moved && pool.has_fallback) moved = shmemx_slab_realloc(pool.fallback, ptr, size);
  if (!old_size || (!moved && size)) return moved;
  shmemi_pool_fill(pool, moved, pool.base + (size_t)first * 16, old_size, size);
  shmemi_pool_move_end(pool, first, first + old_size / 16, first);
  return moved;
}

#endif
