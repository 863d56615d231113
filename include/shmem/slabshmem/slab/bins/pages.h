/* The vacant pages of a slab, taken in runs for bins and spans. There is no lock.
 *
 * A rover hands each thread its own place to look, so thousands take pages at once without
 * colliding. It goes back to the start when it is half as far again as the pages in use. So the
 * slab stays packed low with its long runs whole, and yet the gaps ahead of the rover are many.
 * The summary of the vacant pages is kept by flips, as those of a set are. */
#ifndef SHMEMI_SLAB_BINS_PAGES_H
#define SHMEMI_SLAB_BINS_PAGES_H

#include "page_set.h"

SHMEMI_INLINE uint64_t *shmemi_rover(shmemx_slab_t slab) {
  return &shmemi_head_no_hoist(slab)->rover.value;
}

SHMEMI_INLINE uint64_t *shmemi_pages_in_use(shmemx_slab_t slab) {
  return &shmemi_head_no_hoist(slab)->pages_in_use.value;
}

SHMEMI_INLINE void shmemi_flip_any_vacant(shmemx_slab_t slab, uint32_t leaf) {
  leaf = shmemi_no_hoist(leaf);
  shmemi_flip_bits_relaxed(slab, shmemi_record(slab, SHMEMI_ANY_VACANT, leaf / 64),
                           shmemi_bit(leaf % 64));
}

SHMEMI_INLINE void shmemi_pages_vacate(shmemx_slab_t slab, uint32_t first, uint32_t end) {
  SHMEMI_NO_UNROLL
  for (; first < end; first = (first | 63) + 1) {
    uint64_t before = shmemi_fetch_set_relaxed(slab, shmemi_record(slab, SHMEMI_VACANT, first / 64),
                                               shmemi_run_bits(first, end));
    SHMEMI_ASSERT(!(before & shmemi_run_bits(first, end)));
    if (!before) shmemi_flip_any_vacant(slab, first / 64);
  }
}

SHMEMI_INLINE void shmemi_pages_give(shmemx_slab_t slab, uint32_t first, uint32_t end) {
  uint32_t rover = (uint32_t)shmemi_load_relaxed(shmemi_rover(slab));
  uint32_t top = shmemi_top(slab);
  uint32_t in_use =
      (uint32_t)shmemi_fetch_add_relaxed(shmemi_pages_in_use(slab), (uint64_t)first - end) + first -
      end;
  SHMEMI_ASSERT((int32_t)in_use >= 0);
  bool is_far = rover > shmemi_min32(in_use + in_use / 2, top);
  if (is_far || rover == end) shmemi_store_relaxed(shmemi_rover(slab), is_far ? 0 : first);
  shmemi_pages_vacate(slab, first, end);
}

/* Counts the claims of runs that start at this page. */
SHMEMI_INLINE uint64_t *shmemi_claim_changes(shmemx_slab_t slab, uint32_t first) {
  return shmemi_slab_shard(slab, shmemi_no_hoist(first) * 0x9e3779b1U >> 24);
}

/* Takes all of the wanted pages of one leaf, or none. */
SHMEMI_INLINE bool shmemi_claim_in_leaf(shmemx_slab_t slab, uint32_t leaf, uint64_t wanted) {
  uint64_t before =
      shmemi_fetch_clear_relaxed(slab, shmemi_record(slab, SHMEMI_VACANT, leaf), wanted);
  uint64_t taken = before & wanted;
  bool has_all = taken == wanted;
  bool flips = taken && taken == before;
  if (has_all)
    shmemi_set_bits_relaxed(slab, shmemi_record(slab, SHMEMI_TOUCHED, leaf), taken);
  else if (taken)
    flips ^= !shmemi_fetch_set_relaxed(slab, shmemi_record(slab, SHMEMI_VACANT, leaf), taken);
  if (flips) shmemi_flip_any_vacant(slab, leaf);
  return has_all;
}

/* Takes all of the pages, or none. After a success the caller ends the change.
 *
 * It goes from the last leaf to the first. What others see of a half-made claim then ends where
 * the finished one will, so they do not start their own runs in its middle. And of two claims that
 * overlap, one succeeds. */
SHMEMI_INLINE bool shmemi_pages_claim(shmemx_slab_t slab, uint32_t first, uint32_t count) {
  SHMEMI_ASSERT(count && first + count <= slab.pages);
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
    end = shmemi_max32(first, (shmemi_no_hoist(end) - 1) & ~63U);
  } while (end > first);
  return true;
}

/* The first leaf from this one on that may have vacant pages. It may lie beyond end. */
SHMEMI_INLINE uint32_t shmemi_next_vacant_leaf(shmemx_slab_t slab, uint32_t leaf, uint32_t end) {
  SHMEMI_NO_UNROLL
  for (; leaf * 64 < end; leaf = (leaf | 63) + 1) {
    uint64_t later =
        shmemi_load_relaxed(shmemi_record(slab, SHMEMI_ANY_VACANT, leaf / 64)) >> (leaf % 64);
    if (later) return leaf + shmemi_lowest_bit(later);
  }
  return leaf;
}

/* The first run of vacant pages from `from` on, in the leaves before end, or none. With passes_gap,
 * it leaves out the gap that from lies in, so that the run starts where a gap does. */
SHMEMI_INLINE uint32_t shmemi_pages_find(shmemx_slab_t slab, shmemi_run_t run, uint32_t from,
                                         uint32_t end, bool passes_gap) {
  uint32_t open = from & ~63U;
  SHMEMI_NO_UNROLL
  while (from < end) { /* from rises by a leaf or more */
    uint64_t bits = shmemi_load_relaxed(shmemi_record(slab, SHMEMI_VACANT, from / 64));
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
    if (is_empty) open = from = shmemi_next_vacant_leaf(slab, from / 64, end) * 64;
  }
  return SHMEMI_NONE;
}

/* A random place just beyond the rover's range, where few pages are in use, or 0 if there is none.
 * It is a multiple of count, so that runs of one length still fill the slab. */
SHMEMI_INLINE uint32_t shmemi_quiet_place(shmemx_slab_t slab, uint32_t count, uint32_t top,
                                          const shmemi_search_t *search) {
  uint32_t in_use = shmemi_min32((uint32_t)shmemi_load_relaxed(shmemi_pages_in_use(slab)), top);
  uint32_t start = in_use + in_use / 2;
  if (start >= top || count > in_use / 16) return 0;
  uint64_t width = shmemi_min32(top - start, in_use);
  return (start + (uint32_t)(shmemi_random(search) * width >> 32)) / count * count;
}

/* Claims a run, and returns its first page. Otherwise it returns none, if the slab has no such run
 * or the search is spent.
 *
 * In its first lap the rover's places lie side by side. In later laps they fall anywhere, and a run
 * placed there would cut a gap in two. */
SHMEMI_INLINE uint32_t shmemi_pages_take(shmemx_slab_t slab, shmemi_run_t run,
                                         shmemi_search_t *search) {
  enum { AT_ROVER, AT_QUIET_PLACE, AT_START, NOWHERE };
  uint32_t first = SHMEMI_NONE;
  uint32_t ticket = 0;
  /* Counted now, or a crowd that has just freed its pages would keep sending the rover back. */
  shmemi_add_relaxed(shmemi_pages_in_use(slab), run.count);
  SHMEMI_NO_UNROLL
  for (uint32_t where = AT_ROVER; where != NOWHERE;) { /* a round loses a race, or moves on */
    uint32_t top = shmemi_top(slab);
    uint32_t from = where == AT_QUIET_PLACE ? shmemi_quiet_place(slab, run.count, top, search) : 0;
    if (where == AT_QUIET_PLACE && !from) where = AT_ROVER;
    if (where == AT_ROVER) {
      ticket = (uint32_t)shmemi_fetch_add_relaxed(shmemi_rover(slab), run.count);
      from = ticket < top ? ticket : ticket % shmemi_max32(top, 1);
    }
    SHMEMI_TOGETHER(slab)
      first = shmemi_pages_find(slab, run, from, top, where == AT_ROVER && from != ticket && from);

    bool is_claimed = false;
    SHMEMI_TOGETHER(slab)
      if (first != SHMEMI_NONE) {
        /* Those who come next, or who lose this run, go on behind it. */
        if (where == AT_START)
          shmemi_store_relaxed(shmemi_rover(slab), first + run.count);
        else if (where == AT_ROVER && first != from)
          shmemi_max_relaxed(slab, shmemi_rover(slab), ticket - from + first + run.count);
        where = where != AT_START ? AT_QUIET_PLACE : AT_ROVER;
        is_claimed = shmemi_pages_claim(slab, first, run.count);
        if (!is_claimed) shmemi_spend(search, SHMEMI_COST_OF_RACE);
      } else {
        where = from ? AT_START : NOWHERE;
      }
    if (is_claimed) return first;
    if (shmemi_is_spent(*search)) break;
  }
  shmemi_min_relaxed(slab, shmemi_rover(slab), ticket);
  shmemi_add_relaxed(shmemi_pages_in_use(slab), 0 - (uint64_t)shmemi_no_hoist(run.count));
  return SHMEMI_NONE;
}

#endif
