/* What the host has done to the records of a slab that no thread is using. It runs where they lie:
 * as one of the library's kernels, or on the CPU. */
#ifndef SHMEMI_SLAB_UPKEEP_H
#define SHMEMI_SLAB_UPKEEP_H

#include "../comm/scope.h"
#include "bins/bin.h"
#include "bins/growth.h"
#include "mspace/mspace.h"

typedef enum {
  SHMEMI_UPKEEP_RESET,
  /* For one thread. */
  SHMEMI_UPKEEP_TIDY,    /* adopts what is mapped, and releases the kept bins */
  SHMEMI_UPKEEP_WITHDRAW /* the vacant leaves from first up to end */
} shmemi_upkeep_kind_t;

typedef struct {
  shmemx_slab_t slab;
  shmemi_upkeep_kind_t kind;
  uint32_t first, end;
  uint32_t top;    /* after the withdrawal */
  uint32_t chunks; /* of a dlmalloc slab */
  bool is_zero;    /* a new slab's records, which cost no memory until they are touched */
} shmemi_upkeep_t;

SHMEMI_INLINE void shmemi_zero_together(shmemi_workers_t workers, void *start, const void *end) {
  for (uint64_t *word = (uint64_t *)start + workers.rank; word < (const uint64_t *)end;
       word += workers.count)
    *word = 0;
}

SHMEMI_INLINE bool shmemi_leaf_is_present(shmemx_slab_t slab, uint32_t leaf) {
  return !shmemi_grows(slab) || *shmemi_record(slab, SHMEMI_PRESENT, leaf / 64) >> leaf % 64 & 1;
}

/* The map of freed memory stays, since that still holds its pattern. */
SHMEMI_INLINE void shmemi_reset_maps(shmemx_slab_t slab, shmemi_workers_t workers, uint32_t end) {
  uint32_t shift = slab.page_shift - SHMEMI_LEAST_PAGE_SHIFT;
  for (uint64_t word = workers.rank; word < (uint64_t)end << shift; word += workers.count)
    if (shmemi_leaf_is_present(slab, (uint32_t)(word >> shift) / 64))
      *shmemi_map_word(slab, SHMEMI_MAP_FIRST_UNITS, word * 64) =
          *shmemi_map_word(slab, SHMEMI_MAP_LAST_UNITS, word * 64) = 0;
}

/* Each word is worked out alone, from those that a reset leaves as they are. */
SHMEMI_INLINE void shmemi_reset_pages(shmemx_slab_t slab, shmemi_workers_t workers) {
  for (uint32_t leaf = workers.rank; leaf < shmemi_leaves(slab); leaf += workers.count) {
    *shmemi_record(slab, SHMEMI_VACANT, leaf) = *shmemi_record(slab, SHMEMI_CLEAN, leaf) =
        shmemi_leaf_is_present(slab, leaf) ? shmemi_pages_of_leaf(slab, leaf) : 0;
    *shmemi_record(slab, SHMEMI_TOUCHED, leaf) = 0;
    if (leaf % 64 == 0)
      *shmemi_record(slab, SHMEMI_ANY_VACANT, leaf / 64) =
          shmemi_grows(slab) ? *shmemi_record(slab, SHMEMI_PRESENT, leaf / 64)
                             : shmemi_low_bits(shmemi_leaves(slab) - leaf);
  }
}

SHMEMI_INLINE void shmemi_clear_bins(shmemx_slab_t slab, shmemi_workers_t workers, uint32_t top) {
  uint32_t leaves = (top + 63) / 64;
  uint32_t sets = shmemi_set_count(slab);
  shmemi_zero_together(workers, shmemi_set_word(slab, sets - 1, 0), slab.records);
  shmemi_zero_together(workers, shmemi_state(slab, 0), shmemi_state(slab, top));
  for (uint32_t word = workers.rank; word < leaves * sets; word += workers.count)
    if (shmemi_leaf_is_present(slab, word / sets)) shmemi_set_leaf(slab, 0, 0)[word] = 0;
  uint32_t shift = shmemi_slot_word_shift(slab);
  for (uint32_t word = workers.rank; word < top << shift; word += workers.count)
    if (shmemi_leaf_is_present(slab, (word >> shift) / 64)) shmemi_slot_word(slab, 0, 0)[word] = 0;
}

SHMEMI_INLINE void shmemi_reset_mspace(shmemi_upkeep_t task, shmemi_workers_t workers) {
  shmemx_slab_t slab = task.slab;
  uint32_t capacity = task.chunks;
  shmemi_slab_mspace_t *heap = shmemi_slab_mspace(slab);
  shmemi_chunk_t *chunks = (shmemi_chunk_t *)(heap + 1);
  uint32_t *buckets = (uint32_t *)(chunks + capacity);
  uint32_t bucket_bits = shmemi_highest_bit(capacity);
  if (!task.is_zero)
    shmemi_zero_together(workers, chunks + SHMEMI_MSPACE_TOP + 1, buckets + (1U << bucket_bits));
  if (workers.rank) return;
  const shmemi_workers_t alone = {0, 1};
  shmemi_zero_together(alone, heap, chunks + SHMEMI_MSPACE_TOP + 1);
  heap->space.chunks = chunks;
  heap->space.capacity = capacity;
  heap->space.buckets = buckets;
  heap->space.bucket_bits = bucket_bits;
  shmemi_mspace_init(&heap->space, &chunks[SHMEMI_MSPACE_TOP],
                     shmemi_slab_size(slab) >> SHMEMI_SLOT_SHIFT);
}

SHMEMI_INLINE void shmemi_withdraw(shmemx_slab_t slab, uint32_t first, uint32_t end, uint32_t top) {
  for (uint32_t leaf = first; leaf < end; leaf++) {
    SHMEMI_ASSERT(*shmemi_record(slab, SHMEMI_VACANT, leaf) == shmemi_pages_of_leaf(slab, leaf));
    *shmemi_record(slab, SHMEMI_VACANT, leaf) = *shmemi_record(slab, SHMEMI_CLEAN, leaf) = 0;
    shmemi_clear_bits_relaxed(slab, shmemi_record(slab, SHMEMI_ANY_VACANT, leaf / 64),
                              shmemi_bit(leaf % 64));
    shmemi_clear_bits_relaxed(slab, shmemi_record(slab, SHMEMI_PRESENT, leaf / 64),
                              shmemi_bit(leaf % 64));
  }
  shmemi_growth(slab)->present -= shmemi_min32(end * 64, slab.pages) - first * 64;
  shmemi_growth(slab)->top = top;
  *shmemi_rover(slab) = 0;
}

SHMEMI_INLINE void shmemi_upkeep(shmemi_upkeep_t task, shmemi_workers_t workers) {
  shmemx_slab_t slab = task.slab;
  shmemi_slab_head_t *head = shmemi_slab_head(slab);
  if (task.kind == SHMEMI_UPKEEP_RESET) {
    uint32_t top = shmemi_top(slab);
    shmemi_zero_together(workers, &head->rover, head + 1);
    if (shmemi_is_checked(slab) && !task.is_zero) shmemi_reset_maps(slab, workers, top);
    if (slab.classes && !task.is_zero) shmemi_clear_bins(slab, workers, top);
    if (slab.classes) shmemi_reset_pages(slab, workers);
    if (slab.strategy == SHMEMI_SLAB_DLMALLOC) shmemi_reset_mspace(task, workers);
  }
  if (workers.rank) return;
  if (task.kind == SHMEMI_UPKEEP_TIDY) {
    shmemi_search_t search = {0, 0, 0, 0};
    shmemi_adopt(slab);
    shmemi_release_kept_bins(slab, &search);
  }
  if (task.kind == SHMEMI_UPKEEP_WITHDRAW) shmemi_withdraw(slab, task.first, task.end, task.top);
}

#endif
