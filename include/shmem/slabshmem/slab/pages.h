/* The vacant pages of a slab, taken in runs for bins and for large blocks. There is no lock.
 *
 * A rover hands each thread its own place to look, so thousands take pages at once without
 * colliding. It goes back to the start when it is half as far again as the pages in use. So the
 * slab stays packed low with its long runs whole, and yet the gaps ahead of the rover are many. */
#ifndef SHMEMI_SLAB_PAGES_H
#define SHMEMI_SLAB_PAGES_H

#include "page_set.h"

SHMEMI_INLINE uint64_t *shmemi_rover(shmemx_slab_t slab) {
  return &shmemi_slab_head(slab)->rover.value;
}

SHMEMI_INLINE void shmemi_pages_vacate(shmemx_slab_t slab, uint32_t first, uint32_t end) {
  SHMEMI_NO_UNROLL
  for (; first < end; first = (first | 63) + 1)
    shmemi_set_add_bits(slab, SHMEMI_SET_VACANT, first / 64, shmemi_run_bits(first, end));
}

SHMEMI_INLINE void shmemi_pages_give(shmemx_slab_t slab, uint32_t first, uint32_t end) {
  uint32_t rover = (uint32_t)shmemi_load_relaxed(shmemi_rover(slab));
  uint32_t in_use = (uint32_t)shmemi_fetch_add_acquire(&shmemi_slab_head(slab)->pages_in_use.value,
                                                       (uint64_t)first - end) +
                    first - end;
  bool is_far = rover > shmemi_min32(in_use + in_use / 2, slab.pages);
  if (is_far || rover == end) shmemi_store_relaxed(shmemi_rover(slab), is_far ? 0 : first);
  shmemi_pages_vacate(slab, first, end);
}

/* Counts the claims of runs that start at this page. */
SHMEMI_INLINE uint64_t *shmemi_claim_changes(shmemx_slab_t slab, uint32_t first) {
  return shmemi_slab_shard(slab, shmemi_fresh(first) * 0x9e3779b1U >> 24);
}

/* Takes all of the wanted pages of one word, or none. */
SHMEMI_INLINE bool shmemi_claim_in_leaf(shmemx_slab_t slab, uint32_t leaf, uint64_t wanted) {
  uint64_t before =
      shmemi_fetch_clear_acquire(shmemi_set_leaf(slab, SHMEMI_SET_VACANT, leaf), wanted);
  uint64_t taken = before & wanted;
  bool has_all = taken == wanted;
  bool flips = taken && taken == before;
  if (has_all)
    shmemi_set_bits_relaxed(shmemi_set_leaf(slab, SHMEMI_SET_TOUCHED, leaf), taken);
  else if (taken)
    flips ^= !shmemi_fetch_set_acquire(shmemi_set_leaf(slab, SHMEMI_SET_VACANT, leaf), taken);
  if (flips) shmemi_set_flip_summary(slab, SHMEMI_SET_VACANT, leaf);
  return has_all;
}

/* Takes all of the pages, or none. After a success the caller ends the change.
 *
 * It goes from the last word to the first. What others see of a half-made claim then ends where
 * the finished one will, so they do not start their own runs in its middle. */
SHMEMI_INLINE bool shmemi_pages_claim(shmemx_slab_t slab, uint32_t first, uint32_t count) {
  shmemi_change_begin(shmemi_claim_changes(slab, first));
  uint32_t end = first + count;
  SHMEMI_NO_UNROLL
  do {
    uint32_t page = shmemi_max32(first, (end - 1) & ~63U);
    if (!shmemi_claim_in_leaf(slab, page / 64, shmemi_run_bits(page, end))) {
      shmemi_pages_vacate(slab, end, first + count);
      shmemi_change_end(shmemi_claim_changes(slab, first));
      return false;
    }
    end = shmemi_max32(first, (shmemi_fresh(end) - 1) & ~63U);
  } while (end > first);
  shmemi_add_relaxed(&shmemi_slab_head(slab)->pages_in_use.value, count);
  return true;
}

/* The first leaf from this one on that may have vacant pages. It may lie beyond the slab. */
SHMEMI_INLINE uint32_t shmemi_next_vacant_leaf(shmemx_slab_t slab, uint32_t leaf) {
  SHMEMI_NO_UNROLL
  for (; leaf * 64 < slab.pages; leaf = (leaf | 63) + 1) {
    uint64_t later =
        shmemi_load_relaxed(shmemi_set_middle(slab, SHMEMI_SET_VACANT, leaf)) >> (leaf % 64);
    if (later) return leaf + shmemi_lowest_bit(later);
  }
  return leaf;
}

/* The first run of vacant pages at or after from, or none. With passes_gap, it leaves out the gap
 * that from lies in, so that the run starts where a gap does. */
SHMEMI_INLINE uint32_t shmemi_pages_find(shmemx_slab_t slab, shmemi_run_t run, uint32_t from,
                                         bool passes_gap) {
  uint32_t open = from & ~63U;
  SHMEMI_NO_UNROLL
  while (from < slab.pages) {
    uint64_t bits = shmemi_load_relaxed(shmemi_set_leaf(slab, SHMEMI_SET_VACANT, from / 64));
    bool is_empty = !bits;
    bits &= ~shmemi_low_bits(from % 64);
    if (passes_gap) {
      bits |= shmemi_low_bits(from % 64);
      passes_gap = !~bits;
      bits &= bits + 1;
    }
    uint32_t first = shmemi_run_step(run, bits, from & ~63U, &open);
    if (first != SHMEMI_NONE) return first;
    from = (from | 63) + 1;
    if (is_empty) open = from = shmemi_next_vacant_leaf(slab, from / 64) * 64;
  }
  return SHMEMI_NONE;
}

/* One search of the slab. Returns the first page of the run that it claimed, or none.
 *
 * In its first lap the rover's places lie side by side. In later laps they fall anywhere, and a run
 * placed there would cut a gap in two. */
SHMEMI_INLINE uint32_t shmemi_pages_take(shmemx_slab_t slab, shmemi_run_t run) {
  uint32_t ticket = 0;
  bool is_from_start = false;
  SHMEMI_NO_UNROLL
  for (;;) {
    if (!is_from_start) ticket = (uint32_t)shmemi_fetch_add_acquire(shmemi_rover(slab), run.count);
    uint32_t from = is_from_start ? 0 : ticket < slab.pages ? ticket : ticket % slab.pages;
    uint32_t first = shmemi_pages_find(slab, run, from, from != ticket && from);
    if (first == SHMEMI_NONE && from) {
      is_from_start = true;
      continue;
    }
    if (first == SHMEMI_NONE) {
      shmemi_min_relaxed(shmemi_rover(slab), ticket);
      return first;
    }
    /* Those who come next, or who lose this run, go on behind it. */
    if (is_from_start)
      shmemi_store_relaxed(shmemi_rover(slab), first + run.count);
    else if (first != from)
      shmemi_max_relaxed(shmemi_rover(slab), ticket - from + first + run.count);
    is_from_start = false;
    if (shmemi_pages_claim(slab, first, run.count)) return first;
  }
}

#endif
