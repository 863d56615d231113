/* The last resort of a request that finds no pages: room in the bins of other classes. It takes a
 * slot of a larger class, or a run of free slots of a smaller one. */
#ifndef SHMEMI_SLAB_BINS_GAPS_H
#define SHMEMI_SLAB_BINS_GAPS_H

#include "request.h"
#include "slots.h"

/* Makes one block of the marked slots. Its free learns of that from its page's label. */
SHMEMI_INLINE void shmemi_run_open(shmemx_slab_t slab, shmemi_grant_t run) {
  const uint64_t has_runs = (uint64_t)SHMEMI_HAS_RUNS << 32;
  SHMEMI_ASSERT(shmemi_is_bin(shmemi_label_of(slab, run.page)));
  uint32_t pages_in = run.first * shmemi_label_slot_size(slab, run.label) >> slab.page_shift;
  shmemi_set_bits_relaxed(slab, shmemi_state(slab, run.page), has_runs);
  shmemi_set_bits_relaxed(slab, shmemi_state(slab, run.page + pages_in), has_runs);
  shmemi_add_relaxed(&shmemi_head_no_hoist(slab)->followers.value, run.count - 1);
  shmemi_slots_write(slab, run.page, run.first + 1, run.first + run.count, SHMEMI_FOLLOWS, true);
}

/* Frees all but the first slot of a run. No slot may be taken again while it seems to follow. */
SHMEMI_INLINE void shmemi_run_close(shmemx_slab_t slab, uint32_t page, uint32_t first,
                                    uint32_t count) {
  shmemi_add_relaxed(&shmemi_head_no_hoist(slab)->followers.value, 1 - (uint64_t)count);
  shmemi_slots_write(slab, page, first + 1, first + count, SHMEMI_FOLLOWS, false);
  shmemi_fence_release();
  shmemi_slots_write(slab, page, first + 1, first + count, SHMEMI_TAKEN, false);
}

SHMEMI_INLINE uint32_t shmemi_gap_size(shmemx_slab_t slab, const shmemi_slot_request_t *request) {
  uint32_t amount = shmemi_no_hoist(request->amount);
  return request->is_span ? amount << shmemi_page_shift(slab) : shmemi_slot_size(slab, amount);
}

/* The search goes through the classes from the request's own upwards, and then downwards. */
SHMEMI_INLINE uint32_t shmemi_gap_class(shmemx_slab_t slab, const shmemi_slot_request_t *request) {
  uint32_t classes = shmemi_opaque(slab.classes);
  uint32_t passed = request->at.gaps.step / 2;
  uint32_t larger = (request->is_span ? classes : request->amount) + passed;
  return larger < classes ? larger : classes - 1 - passed;
}

/* A bin of a larger class always serves. Whether one of a smaller class has a long enough gap shows
 * only in its bitmap, and a large slab has too many to read them all. So a request tries random
 * bins, and gives each set half of the misses that it has left. */
SHMEMI_INLINE void shmemi_begin_gaps(shmemx_slab_t slab, shmemi_slot_request_t *request) {
  enum { MOST_MISSES = 128, MISSES_IN_CROWD = 32 };
  uint32_t misses =
      request->is_refused && !request->search.quiet_passes ? MISSES_IN_CROWD : MOST_MISSES;
  bool may_fit = !request->is_span || (request->amount <= SHMEMI_MOST_BIN_PAGES &&
                                       request->alignment_shift <= shmemi_page_shift(slab));
  shmemi_gap_search_t search = {may_fit ? 0 : 2 * shmemi_opaque(slab.classes), misses, misses / 2};
  request->at.gaps = search;
  request->tries_gaps = true;
}

/* The next bin that may have a gap, with the slots needed as the count. It has no page when all
 * sets have been tried.
 *
 * While the slab can still grow, a request takes only from bins that were mostly freed, and wastes
 * half of a slot at most. Otherwise the slab would not grow while any bin has room. */
SHMEMI_ALWAYS_INLINE shmemi_grant_t shmemi_choose_gap(shmemx_slab_t slab,
                                                      shmemi_slot_request_t *request) {
  enum { COST_OF_CROWDED_BIN = 8 };
  shmemi_gap_search_t *search = &request->at.gaps;
  SHMEMI_NO_UNROLL
  for (bool was_empty = false;;) { /* each round takes a step or a miss */
    shmemi_grant_t gap = {SHMEMI_NONE, 0, 0, 0};
    if (search->misses <= search->last_miss || was_empty) {
      search->last_miss = search->misses / 2;
      search->step++;
    }
    SHMEMI_NO_UNROLL
    for (;; search->step = (search->step | 1) + 1) {
      if (search->step >= 2 * shmemi_opaque(slab.classes)) return gap;
      if (shmemi_load_relaxed(&shmemi_slab_head(slab)->bins[shmemi_gap_class(slab, request)]))
        break;
    }
    uint32_t size_class = shmemi_gap_class(slab, request);
    uint32_t slot_size = shmemi_slot_size(slab, size_class);
    if (!(slot_size & ((1U << request->alignment_shift) - 1)) &&
        (request->is_refused ||
         (search->step % 2 == 0 && slot_size <= 2 * shmemi_gap_size(slab, request))))
      gap.page = shmemi_set_pick(slab, shmemi_set_reopened(size_class) + search->step % 2,
                                 &request->search);
    was_empty = gap.page == SHMEMI_NONE;
    if (was_empty) continue;

    uint64_t state =
        gap.page == SHMEMI_CHANGING ? 0 : shmemi_load_relaxed(shmemi_state(slab, gap.page));
    size_class = shmemi_gap_class(slab, request);
    uint32_t room = shmemi_room_in(state, size_class);
    bool is_crowded = !request->is_refused && (room < 16 || room < 2 * (uint32_t)state) &&
                      !(state >> 32 & SHMEMI_HAS_RUNS);
    uint32_t cost = is_crowded ? (uint32_t)COST_OF_CROWDED_BIN : 1 + room / 1024;
    search->misses -= shmemi_min32(search->misses, cost);
    gap.count = (shmemi_gap_size(slab, request) - 1) / shmemi_slot_size(slab, size_class) + 1;
    if (room >= gap.count && !is_crowded) return gap;
  }
}

/* Finds and marks a run whose slots have been reserved. Returns its first, or none. */
SHMEMI_ALWAYS_INLINE uint32_t shmemi_run_take(shmemx_slab_t slab, shmemi_grant_t run) {
  enum { MOST_RACES = 4 };
  SHMEMI_NO_UNROLL
  for (int races = MOST_RACES; races--;) {
    run.first = shmemi_slots_find(slab, run.page, shmemi_label_number(run.label), run.count);
    if (run.first == SHMEMI_NONE ||
        shmemi_slots_claim(slab, run.page, run.first, run.first + run.count))
      break;
    run.first = SHMEMI_NONE;
  }
  if (run.first != SHMEMI_NONE && run.count > 1) shmemi_run_open(slab, run);
  return run.first;
}

#endif
