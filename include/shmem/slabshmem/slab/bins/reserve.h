/* Finds room for a request. The sources of a slot, in order:
 *   1. the cursor of this part of the GPU, which names a young bin of the class
 *   2. a reopened bin, chosen at random, unless the thread has met a crowd at one
 *   3. the cursor that this part shares with others, if the class may not have one for each
 *   4. vacant pages, on which one thread opens a bin for that cursor
 *   5. the young bins of other cursors
 *   6. gaps in the bins of other classes, and more memory
 * A span has the fourth and the last.
 *
 * No thread waits here for another. A try that gets nothing is charged to the request's search, and
 * the warp goes round again. The try that finds the search spent is the last. Only growth renews a
 * search, and a slab grows only so often. */
#ifndef SHMEMI_SLAB_BINS_RESERVE_H
#define SHMEMI_SLAB_BINS_RESERVE_H

#include "gaps.h"
#include "growth.h"

/* A thread that keeps losing at a cursor opens a bin of its own. It gets ever likelier to, so a
 * few of a crowd do it first, and their bins serve the rest. */
enum { SHMEMI_PATIENCE = 512 };
SHMEMI_INLINE bool shmemi_has_lost_patience(shmemi_search_t search) {
  enum { DOUBLING = 128 };
  return search.effort >= SHMEMI_PATIENCE &&
         !(shmemi_random(&search) >> 22 >>
           shmemi_min32((search.effort - SHMEMI_PATIENCE) / DOUBLING, 10));
}

/* The outcome of sources 1 to 3: the page of a bin, or how many pages to claim, or neither. */
typedef struct {
  uint32_t page, pages;
} shmemi_choice_t;
#define SHMEMI_NO_PAGES SHMEMI_NONE /* as their number: there are none to be had */

SHMEMI_ALWAYS_INLINE shmemi_choice_t shmemi_choose_bin(shmemx_slab_t slab,
                                                       shmemi_slot_request_t *request,
                                                       uint32_t wanted, uint32_t seen) {
  shmemi_choice_t choice = {SHMEMI_NONE, 0};
  if (!request->is_crowded) {
    choice.page = shmemi_set_pick(slab, shmemi_set_reopened(request->amount) + request->tries_young,
                                  &request->search);
    request->is_listed = choice.page != SHMEMI_NONE;
    request->tries_young &= request->is_listed;
    if (request->is_listed) return choice;
  }
  uint32_t bins = (uint32_t)shmemi_load_relaxed(
      &shmemi_slab_head(slab)->bins[shmemi_no_hoist(request->amount)]);
  uint32_t top = shmemi_top(slab);
  uint32_t count = shmemi_cursor_count(slab, shmemi_no_hoist(request->amount), bins, top);
  uint32_t part = shmemi_shard_index() & slab.cursor_mask;
  if (part >= count) {
    bool has_read_own = part == request->at.cursor.part &&
                        !(seen & (SHMEMI_CURSOR_UNREAD | SHMEMI_CURSOR_REFILLING));
    part = shmemi_shared_part(part, count);
    if (has_read_own)
      shmemi_cursor_swap(slab, request->amount, request->at.cursor, seen,
                         SHMEMI_CURSOR_SHARES | part);
  }
  if (part != request->at.cursor.part || seen == SHMEMI_CURSOR_UNREAD)
    seen = shmemi_cursor_read(slab, request->amount, part, &request->at.cursor);
  bool is_alone = shmemi_has_lost_patience(request->search);
  if (seen & SHMEMI_CURSOR_LIVE && !is_alone) {
    choice.page = seen & SHMEMI_CURSOR_PAGE;
    return choice;
  }
  request->is_first_bin = !bins;
  uint32_t pages = shmemi_pages_wanted(slab, shmemi_no_hoist(request->amount), wanted, bins,
                                       shmemi_nominal_pages(slab, top),
                                       is_alone ? 0 : request->at.cursor.refills);
  if (seen & SHMEMI_CURSOR_NO_ROOM &&
      shmemi_pages_find(slab, shmemi_least_run(slab, request), 0, top, false) == SHMEMI_NONE &&
      shmemi_set_is_empty(slab, SHMEMI_SET_KEPT)) {
    choice.pages = SHMEMI_NO_PAGES;
    return choice;
  }
  /* Lanes that fill a bin by themselves have no use for the cursor. */
  uint32_t size = shmemi_slot_size(slab, shmemi_no_hoist(request->amount));
  is_alone |= shmemi_min32(wanted, 32) * size >= shmemi_bin_pages(slab, size) << slab.page_shift;
  request->is_refilling =
      !is_alone && !(seen & SHMEMI_CURSOR_REFILLING) &&
      shmemi_cursor_swap(slab, request->amount, request->at.cursor, seen, SHMEMI_CURSOR_REFILLING);
  if (is_alone || request->is_refilling) choice.pages = pages;
  return choice;
}

/* Source 4. The grant has the first page, or none, and the label of a bin. A bin makes do with
 * fewer pages than asked if need be. */
SHMEMI_ALWAYS_INLINE shmemi_grant_t shmemi_claim_pages(shmemx_slab_t slab,
                                                       shmemi_slot_request_t *request,
                                                       uint32_t pages) {
  shmemi_grant_t grant = {SHMEMI_NONE, 0, 0, 0};
  /* Kept bins would leave gaps before longer runs, and their classes would keep cursors from
   * others. */
  SHMEMI_TOGETHER(slab)
    if (request->was_short || shmemi_least_run(slab, request).count > 1 ||
        (!request->is_first_bin && request->at.cursor.refills % 8 == 7))
      shmemi_release_kept_bins(slab, &request->search);
  SHMEMI_NO_UNROLL
  for (;;) { /* twice at most */
    shmemi_run_t run = shmemi_least_run(slab, request);
    if (!request->is_span) {
      uint32_t size_class = shmemi_no_hoist(request->amount);
      uint32_t capacity = (pages << slab.page_shift) / shmemi_slot_size(slab, size_class);
      grant.label = SHMEMI_BIN | capacity << SHMEMI_CLASS_BITS | size_class;
      run.count = shmemi_pages_of_bin(slab, grant.label);
    }
    SHMEMI_TOGETHER(slab) grant.page = shmemi_pages_take(slab, run, &request->search);
    pages = shmemi_least_run(slab, request).count;
    if (grant.page != SHMEMI_NONE) return grant;
    request->wants_headroom =
        !request->is_span && !request->was_short && !request->is_crowded && shmemi_is_tight(slab);
    if (run.count == pages || request->wants_headroom) return grant;
  }
}

/* After a try that found no pages: chooses between source 5, another pass and the gaps. */
SHMEMI_ALWAYS_INLINE void shmemi_run_short(shmemx_slab_t slab, shmemi_slot_request_t *request) {
  uint64_t changes = 0;
  if (request->wants_headroom) {
    shmemi_begin_gaps(slab, request);
    return;
  }
  request->was_short = true;
  if (!request->is_span && !shmemi_is_spent(request->search)) {
    bool was_crowded = request->is_crowded;
    request->is_crowded = false;
    request->tries_young =
        !was_crowded && !shmemi_set_is_empty(slab, shmemi_set_young(request->amount));
    if (was_crowded || request->tries_young) return;
    uint32_t set = shmemi_set_reopened(request->amount);
    changes = shmemi_load_relaxed(shmemi_set_word(slab, set, SHMEMI_SET_CHANGES)) +
              shmemi_load_relaxed(shmemi_set_word(slab, set + 1, SHMEMI_SET_CHANGES));
  }
  request->is_refused |= !shmemi_can_grow(slab);
  if (!request->is_refused || !shmemi_search_again(slab, &request->search, changes))
    shmemi_begin_gaps(slab, request);
}

/* After the gaps. */
SHMEMI_ALWAYS_INLINE void shmemi_grow_or_give_up(shmemx_slab_t slab,
                                                 shmemi_slot_request_t *request) {
  if (request->is_refused) {
    request->is_hopeless = true;
    if (!shmemi_can_grow(slab)) shmemi_tell_limit(slab);
    return;
  }
  if (!request->is_waiting) request->at.growth_turn = SHMEMI_NONE;
  shmemi_run_t run = shmemi_least_run(slab, request);
  if (request->wants_headroom) run.count = SHMEMI_MOST_BIN_PAGES;
  /* A spent search has lost the room that there is to others, so it asks for new memory. */
  uint32_t from = shmemi_is_spent(request->search) ? shmemi_top(slab) : 0;
  shmemi_growth_t outcome = shmemi_growth_step(slab, run, from, &request->at.growth_turn);
  if (outcome == SHMEMI_HAS_ROOM && shmemi_is_spent(request->search) &&
      !++request->search.quiet_passes)
    outcome = SHMEMI_REFUSED; /* four turns in a row went to others who needed none */
  request->tries_gaps = false;
  request->is_waiting = outcome == SHMEMI_WAITING;
  request->is_refused = outcome == SHMEMI_REFUSED && !request->wants_headroom;
  request->was_short |= outcome == SHMEMI_REFUSED;
  request->wants_headroom &= request->is_waiting;
  if (outcome == SHMEMI_GROWN) request->search.effort = 0;
}

/* Labels the bin on pages that were just claimed, and returns the label.
 *
 * If a cursor gets the pages of its last bin again, a thread is opening and closing one bin over
 * and over. Then the bin is kept. */
SHMEMI_ALWAYS_INLINE uint32_t shmemi_new_label(shmemi_slot_request_t request, shmemi_grant_t bin,
                                               uint32_t wanted) {
  if (!request.is_refilling || wanted >= shmemi_label_number(bin.label)) return bin.label;
  bool is_back = request.is_first_bin && request.at.cursor.refills &&
                 request.at.cursor.old_page == bin.page % 1024;
  return bin.label | SHMEMI_YOUNG | (is_back ? SHMEMI_KEPT : 0);
}

/* A class's first bin also goes to the thread's own cursor, which is quicker to find. */
SHMEMI_ALWAYS_INLINE void shmemi_end_refill(shmemx_slab_t slab, shmemi_slot_request_t *request,
                                            uint32_t contents) {
  if (!request->is_refilling) return;
  request->is_refilling = false;
  shmemi_cursor_refill(slab, request->amount, request->at.cursor, contents);
  if (!request->is_first_bin || !(contents & SHMEMI_CURSOR_LIVE)) return;
  request->at.cursor.part = shmemi_shard_index() & slab.cursor_mask;
  shmemi_cursor_refill(slab, request->amount, request->at.cursor, contents);
}

/* All sources but the first, of which it is told what it held. The grant has the page to reserve
 * at, or none, and the slots to reserve. It has a label if the bin there is new. */
SHMEMI_ALWAYS_INLINE shmemi_grant_t shmemi_look_further(shmemx_slab_t slab,
                                                        shmemi_slot_request_t *request,
                                                        uint32_t wanted, uint32_t seen) {
  shmemi_grant_t grant = {SHMEMI_NONE, 0, 0, 0};
  if (SHMEMI_UNLIKELY(request->tries_gaps || request->is_waiting)) {
    SHMEMI_TOGETHER(slab)
      if (request->tries_gaps) grant = shmemi_choose_gap(slab, request);
    request->is_listed = grant.page != SHMEMI_NONE;
    if (!request->is_listed) shmemi_grow_or_give_up(slab, request);
    return grant;
  }
  shmemi_choice_t choice = {SHMEMI_NONE, request->amount};
  SHMEMI_TOGETHER(slab) {
    if (shmemi_is_spent(request->search))
      choice.pages = SHMEMI_NO_PAGES;
    else if (!request->is_span)
      choice = shmemi_choose_bin(slab, request, wanted, seen);
  }
  grant.page = choice.page;
  SHMEMI_TOGETHER(slab)
    if (choice.pages && choice.pages != SHMEMI_NO_PAGES)
      grant = shmemi_claim_pages(slab, request, choice.pages);
  grant.count = wanted;
  if (grant.page >= SHMEMI_CHANGING) {
    grant.page = SHMEMI_NONE;
    shmemi_spend(&request->search, shmemi_is_starved(request) && !choice.pages
                                       ? SHMEMI_COST_WHEN_STARVED
                                       : SHMEMI_COST_OF_WAIT);
    shmemi_end_refill(slab, request, SHMEMI_CURSOR_NO_ROOM);
    if (choice.pages) shmemi_run_short(slab, request);
    if (!choice.pages) shmemi_pause();
  } else if (grant.label) {
    grant.label = shmemi_new_label(*request, grant, wanted);
    shmemi_bin_prepare(slab, grant.page, grant.label);
    grant.count = shmemi_min32(wanted, shmemi_label_number(grant.label));
  }
  return grant;
}

/* How many threads may miss at a full bin before they turn to new ones. That is quicker than to try
 * bin after bin, but leaves freed slots unused, and in a tight slab new ones are hard to find. */
SHMEMI_INLINE uint32_t shmemi_crowd(shmemx_slab_t slab) {
  enum { CROWD = 64 };
  uint32_t in_use = (uint32_t)shmemi_load_relaxed(shmemi_pages_in_use(slab));
  uint32_t top = shmemi_top(slab);
  if (in_use * 3 < shmemi_nominal_pages(slab, top) * 2) return 0;
  return in_use < top - top / 16 ? (uint32_t)CROWD : SHMEMI_NONE;
}

/* After an addition that opened or filled a bin of the request's own class, or got nothing. */
SHMEMI_ALWAYS_INLINE void shmemi_update_hints(shmemx_slab_t slab, shmemi_slot_request_t *request,
                                              shmemi_grant_t grant, bool is_new) {
  shmemi_spend(&request->search,
               shmemi_is_starved(request) ? SHMEMI_COST_WHEN_STARVED : SHMEMI_COST_OF_RACE);
  if (is_new) {
    shmemi_end_refill(slab, request,
                      grant.page | (grant.label & SHMEMI_YOUNG ? SHMEMI_CURSOR_LIVE : 0));
  } else if (!request->is_listed) {
    shmemi_cursor_swap(slab, request->amount, request->at.cursor, grant.page | SHMEMI_CURSOR_LIVE,
                       grant.page);
  } else if (!request->tries_young && grant.first >= shmemi_label_number(grant.label) &&
             !grant.count && grant.first - shmemi_label_number(grant.label) >= shmemi_crowd(slab)) {
    request->is_crowded = true;
    request->is_listed = false;
  }
}

/* An addition to a page's state, which a try begins with. Its grant has no page if there was none.
 */
typedef struct {
  shmemi_grant_t grant; /* what was added: the count, and the label of a new bin */
  uint64_t before;
} shmemi_addition_t;

SHMEMI_ALWAYS_INLINE void shmemi_add_to_state(shmemx_slab_t slab, shmemi_addition_t *addition) {
  shmemi_grant_t added = addition->grant;
  addition->before = shmemi_fetch_add_relaxed(shmemi_state(slab, added.page),
                                              (uint64_t)added.label << 32 | added.count);
  SHMEMI_ASSERT(!added.label || !(addition->before >> 32));
}

SHMEMI_ALWAYS_INLINE shmemi_addition_t shmemi_begin_try(shmemx_slab_t slab,
                                                        shmemi_slot_request_t *request,
                                                        uint32_t wanted) {
  uint32_t seen = SHMEMI_CURSOR_UNREAD;
  if (SHMEMI_LIKELY(!request->is_span && !request->tries_gaps && !request->is_waiting &&
                    !request->is_listed && request->search.effort < SHMEMI_PATIENCE))
    seen = shmemi_cursor_await(slab, request->amount, &request->at.cursor,
                               !slab.has_lanes || shmemi_is_alone());
  request->is_listed = false;
  shmemi_addition_t addition = {{seen & SHMEMI_CURSOR_PAGE, 0, 0, wanted}, 0};
  SHMEMI_TOGETHER(slab)
    if (SHMEMI_UNLIKELY(!(seen & SHMEMI_CURSOR_LIVE)))
      addition.grant = shmemi_look_further(slab, request, wanted, seen);
  if (addition.grant.page == SHMEMI_NONE) return addition;
  if (SHMEMI_UNLIKELY(request->is_span && !request->tries_gaps))
    shmemi_span_open(slab, addition.grant.page, request->amount);
  else
    shmemi_add_to_state(slab, &addition);
  return addition;
}

/* Gives what a try has got. If that is nothing, the request says whether another may help. */
SHMEMI_ALWAYS_INLINE shmemi_grant_t shmemi_end_try(shmemx_slab_t slab,
                                                   shmemi_slot_request_t *request,
                                                   shmemi_addition_t addition) {
  shmemi_grant_t grant = addition.grant;
  if (grant.page == SHMEMI_NONE) grant.count = 0;
  if (!grant.count || (request->is_span && !request->tries_gaps)) return grant;
  const uint64_t before = addition.before;
  const uint32_t added = grant.count;
  const bool is_new = grant.label != 0;
  uint32_t room = shmemi_room_in(before, request->amount);
  grant.first = (uint32_t)before;
  grant.label |= (uint32_t)(before >> 32);
  if (SHMEMI_LIKELY(room > added && !request->tries_gaps)) return grant;

  shmemi_debt_t debt = {0, 0, 0};
  uint64_t after = (uint64_t)grant.label << 32 | (uint32_t)(grant.first + added);
  shmemi_note_change(&debt, before, after);
  bool has_filled_young =
      grant.label & SHMEMI_YOUNG && (uint32_t)after >= shmemi_label_number(grant.label);
  SHMEMI_TOGETHER(slab)
    if (request->tries_gaps) {
      grant.first = shmemi_room_in(before, shmemi_gap_class(slab, request)) < added
                        ? SHMEMI_NONE
                        : shmemi_run_take(slab, grant);
      grant.count = grant.first == SHMEMI_NONE ? 0 : added;
    } else {
      /* What others added before a bin was opened, they take back. */
      if (is_new) grant.first = 0;
      if (!is_new) grant.count = shmemi_min32(added, room);
      shmemi_update_hints(slab, request, grant, is_new);
    }
  shmemi_settle(slab, grant.page, debt, has_filled_young, added - grant.count);
  if (is_new) shmemi_change_end(shmemi_claim_changes(slab, grant.page));
  if (request->tries_gaps && grant.count) grant.count = 1;
  return grant;
}

#endif
