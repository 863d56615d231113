/* The `finebins` and `pow2bins` slab strategies. A small block is a slot in a bin of its class, and
 * a large one is a span of pages. Lanes that want the same class reserve their slots together. */
#ifndef SHMEMI_SLAB_BINS_BINS_H
#define SHMEMI_SLAB_BINS_BINS_H

#include "reserve.h"

/* Takes the slot that a grant names first, or if that is lost to someone else, another. */
SHMEMI_ALWAYS_INLINE char *shmemi_slot_take(shmemx_slab_t slab, shmemi_grant_t grant,
                                            bool is_lost) {
  if (SHMEMI_UNLIKELY(is_lost)) {
    grant.first =
        shmemi_slot_search(slab, grant.page, shmemi_label_number(grant.label), grant.first);
    if (grant.first == SHMEMI_NONE) return NULL;
  }
  SHMEMI_ASSERT(!grant.label || grant.first < shmemi_label_number(grant.label));
  uint32_t offset = grant.first * shmemi_label_slot_size(slab, grant.label);
  return shmemi_page_address(slab, grant.page) + offset;
}

/* Returns a bit for each slot of the grant that is lost. A bin from a set has had frees, so its
 * count no longer says which slots are free. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_grant_mark(shmemx_slab_t slab, shmemi_grant_t grant,
                                                shmemi_slot_request_t request) {
  if (SHMEMI_UNLIKELY(request.is_span || request.tries_gaps)) return 0;
  if (request.is_listed) return ~(uint64_t)0;
  return shmemi_slots_mark(slab, grant.page, grant.first, grant.count);
}

/* What a quick path came to: a block, or the addition that its first try must end. */
typedef struct {
  char *block;
  shmemi_addition_t addition;
  shmemi_cursor_view_t cursor;
  bool is_lost; /* the slot that the count named */
  bool is_done;
} shmemi_head_start_t;

SHMEMI_INLINE shmemi_head_start_t shmemi_no_head_start(void) {
  shmemi_head_start_t start = {NULL, {{SHMEMI_NONE, 0, 0, 0}, 0}, {0, 0, 0}, false, false};
  return start;
}

/* The usual call of a thread that is alone, in as few steps as it can take. */
SHMEMI_ALWAYS_INLINE shmemi_head_start_t shmemi_quick_malloc(shmemx_slab_t slab, uint32_t size) {
  shmemi_head_start_t start = shmemi_no_head_start();
  uint32_t size_class = shmemi_class_for(slab, size);
  /* The rank is 0. It keeps the compiler from sharing the addition among lanes that are not here.
   */
  uint32_t part = (shmemi_shard_index() + shmemi_rank_here()) & slab.cursor_mask;
  uint64_t cursor = shmemi_load_cached(shmemi_cursor(slab, size_class, part));
  if (SHMEMI_UNLIKELY(!(cursor & SHMEMI_CURSOR_LIVE))) return start;
  uint32_t page = cursor & SHMEMI_CURSOR_PAGE;
  start.addition.grant.page = page;
  start.addition.grant.count = 1;
  shmemi_add_to_state(slab, &start.addition);
  uint32_t slot = (uint32_t)start.addition.before;
  uint32_t label = (uint32_t)(start.addition.before >> 32);
  if (SHMEMI_LIKELY((int)shmemi_is_bin_of(label, size_class) &
                    (slot + 1 < shmemi_label_number(label)))) {
    uint64_t taken =
        shmemi_fetch_set_relaxed(slab, shmemi_slot_word(slab, page, slot), shmemi_bit(slot % 64));
    char *block =
        shmemi_page_address(slab, page) + (uint32_t)(slot * shmemi_slot_size(slab, size_class));
    start.is_lost = taken >> slot % 64 & 1;
    if (SHMEMI_LIKELY(!start.is_lost)) start.block = block;
  }
  start.cursor = shmemi_cursor_view(part, cursor);
  return start;
}

/* The usual call of a warp: the cursor of each class has room for all that want it. Unless that
 * holds for all of the lanes, none gets a block. */
SHMEMI_ALWAYS_INLINE shmemi_head_start_t shmemi_quick_malloc_warp(shmemx_slab_t slab,
                                                                  shmemi_lanes_t lanes,
                                                                  uint32_t size) {
  shmemi_head_start_t start = shmemi_no_head_start();
  uint32_t size_class = shmemi_class_for(slab, size);
  shmemi_lanes_t peers = shmemi_match32(lanes, size_class);
  uint32_t rank = shmemi_rank(peers);
  uint32_t seen = rank ? (uint32_t)SHMEMI_CURSOR_LIVE
                       : shmemi_cursor_await(slab, size_class, &start.cursor, peers == lanes);
  if (shmemi_ballot(lanes, !(seen & SHMEMI_CURSOR_LIVE))) return start;

  shmemi_grant_t *added = &start.addition.grant;
  if (!rank) {
    added->page = seen & SHMEMI_CURSOR_PAGE;
    added->count = shmemi_lane_count(peers);
    shmemi_add_to_state(slab, &start.addition);
  }
  if (shmemi_ballot(lanes,
                    !rank && shmemi_room_in(start.addition.before, size_class) <= added->count))
    return start;

  shmemi_lanes_t lost = rank
                            ? 0
                            : (shmemi_lanes_t)shmemi_slots_mark(
                                  slab, added->page, (uint32_t)start.addition.before, added->count);
  uint32_t leader = shmemi_leader(peers);
  uint64_t state = shmemi_shuffle(lanes, start.addition.before, leader);
  shmemi_grant_t grant = {shmemi_shuffle32(lanes, added->page, leader), (uint32_t)(state >> 32),
                          (uint32_t)state + rank, 1};
  shmemi_lanes_sync(lanes); /* the peers' stores to their blocks follow the leader's atomics */
  start.block = shmemi_slot_take(slab, grant,
                                 (shmemi_lanes_t)shmemi_shuffle(lanes, lost, leader) >> rank & 1);
  start.is_done = true;
  return start;
}

SHMEMI_ALWAYS_INLINE void shmemi_take_over(shmemi_slot_request_t *request,
                                           shmemi_head_start_t start) {
  request->at.cursor = start.cursor;
  request->is_listed = start.is_lost;
}

/* For the one thread that allocates for its warp or block. reserve.h says why the loop ends. */
SHMEMI_ALWAYS_INLINE char *shmemi_bins_malloc_one(shmemx_slab_t slab,
                                                  shmemi_slot_request_t *request,
                                                  shmemi_addition_t addition) {
  shmemi_grant_t grant;
  for (;; addition = shmemi_begin_try(slab, request, 1)) {
    grant = shmemi_end_try(slab, request, addition);
    if (grant.count) break;
    if (request->is_hopeless) return NULL;
  }
  grant.count = 1;
  return shmemi_slot_take(slab, grant, shmemi_grant_mark(slab, grant, *request) & 1);
}

/* In each round the first lane of each class reserves for all its peers, and those that get a slot
 * leave. Reopened bins often have a slot or two each, so after one the rest try a bin each.
 * A lane leads until it leaves, so the warp takes no more rounds than its lanes would alone. */
SHMEMI_ALWAYS_INLINE char *shmemi_bins_malloc(shmemx_slab_t slab, shmemi_lanes_t lanes,
                                              shmemi_slot_request_t request,
                                              shmemi_head_start_t start) {
  enum {
    COUNT = 0x7f,
    LISTED = 0x80,
    CROWDED = 0x100,
    HOPELESS = 0x200,
    STARVED = 0x400,
    FIRST_SHIFT = 11
  };
  shmemi_addition_t addition = start.addition;
  shmemi_grant_t grant = {SHMEMI_NONE, 0, 0, 0};
  bool is_lost = false;
  shmemi_take_over(&request, start);
  SHMEMI_TOGETHER(slab)
    for (bool is_done = false; !is_done; addition = shmemi_no_head_start().addition) {
      shmemi_lanes_t peers =
          shmemi_match32(lanes, request.is_listed || request.is_span || addition.grant.count == 1
                                    ? ~shmemi_lane()
                                    : (uint32_t)(request.amount | request.alignment_shift << 8));
      uint32_t rank = shmemi_rank(peers);
      SHMEMI_TOGETHER(slab)
        if (rank == 0 && addition.grant.page == SHMEMI_NONE)
          addition = shmemi_begin_try(slab, &request, shmemi_lane_count(peers));
      SHMEMI_TOGETHER(slab) grant = shmemi_end_try(slab, &request, addition);
      shmemi_lanes_t lost =
          grant.count ? (shmemi_lanes_t)shmemi_grant_mark(slab, grant, request) : 0;

      shmemi_lanes_sync(lanes); /* the peers' stores to their blocks follow the leader's atomics */
      uint32_t leader = shmemi_leader(peers);
      uint32_t outcome =
          shmemi_shuffle32(lanes,
                           grant.first << FIRST_SHIFT | shmemi_is_starved(&request) * STARVED |
                               request.is_hopeless * HOPELESS | request.is_crowded * CROWDED |
                               request.is_listed * LISTED | grant.count,
                           leader);
      grant.page = shmemi_shuffle32(lanes, grant.page, leader);
      grant.label = shmemi_shuffle32(lanes, grant.label, leader);
      grant.first = (outcome >> FIRST_SHIFT) + rank;
      grant.count = rank < (outcome & COUNT);
      is_lost = (shmemi_lanes_t)shmemi_shuffle(lanes, lost, leader) >> rank & 1;
      is_done = grant.count || outcome & HOPELESS;
      /* One lane's NULL holds for all that want the same. Else each would search the gaps in turn.
       */
      shmemi_lanes_t hopeless = shmemi_ballot(lanes, outcome & HOPELESS);
      if (SHMEMI_UNLIKELY(hopeless))
        is_done |= (shmemi_match32(lanes, (uint32_t)request.amount |
                                              (uint32_t)request.alignment_shift << 25 |
                                              (uint32_t)request.is_span << 31) &
                    hopeless) != 0;
      request.is_listed = (outcome & LISTED) != 0;
      request.is_crowded = (outcome & CROWDED) != 0;
      if (rank && outcome & STARVED) shmemi_spend(&request.search, SHMEMI_COST_WHEN_STARVED);
      lanes = shmemi_ballot(lanes, !is_done);
    }
  return grant.count ? shmemi_slot_take(slab, grant, is_lost) : NULL;
}

/* A block: the first page of its bin or span, the label of its own page, and its slot.
 * The label is 0 if no block can start there. */
typedef struct {
  uint32_t page, label, slot;
} shmemi_location_t;

SHMEMI_INLINE uint32_t shmemi_label_at(shmemx_slab_t slab, uint64_t offset) {
  return shmemi_label_of(slab, (uint32_t)(offset >> slab.page_shift));
}

SHMEMI_INLINE shmemi_location_t shmemi_locate(shmemx_slab_t slab, uint64_t offset, uint32_t label) {
  uint32_t back = label >= SHMEMI_TAIL ? shmemi_label_number(label) : 0;
  uint32_t within = ((uint32_t)offset & ((1U << slab.page_shift) - 1)) + (back << slab.page_shift);
  uint32_t size =
      label & SHMEMI_BIN ? shmemi_label_slot_size(slab, label) : 1U << SHMEMI_MOST_PAGE_SHIFT;
  shmemi_location_t at = {(uint32_t)(offset >> slab.page_shift) - back, label,
                          shmemi_divide_exactly(within, size)};
  if (within != at.slot * size) at.label = 0;
  return at;
}

/* 0 if no live block starts there. */
SHMEMI_INLINE uint64_t shmemi_bins_size_of(shmemx_slab_t slab, shmemi_location_t at) {
  if (!(at.label & SHMEMI_BIN)) return (uint64_t)(at.label & ~SHMEMI_SPAN) << slab.page_shift;
  if (!shmemi_slot_has(slab, at.page, at.slot, SHMEMI_TAKEN)) return 0;
  uint32_t slots = at.label & SHMEMI_HAS_RUNS ? shmemi_run_length(slab, at.page, at.slot) : 1;
  return (uint64_t)slots * shmemi_label_slot_size(slab, at.label);
}

/* Lanes that free in one bin count down together, and unmark together if their slots lie in a row
 * in one word. The two atomics travel side by side, and the first shows whether the slots were
 * taken. Returns false if no live block starts at offset. */
SHMEMI_ALWAYS_INLINE bool shmemi_bins_free(shmemx_slab_t slab, shmemi_lanes_t lanes,
                                           uint64_t offset) {
  uint32_t label = shmemi_label_at(slab, offset);
  shmemi_fence_release();
  shmemi_pin_fence(slab.records, slab.pages);
  shmemi_location_t at = shmemi_locate(slab, offset, shmemi_opaque(label));
  uint32_t count = at.label & SHMEMI_BIN ? 1 : 0;
  uint64_t slots = (uint64_t)count << at.slot % 64;
  if (SHMEMI_UNLIKELY(!shmemi_is_one_lane(lanes) || at.label & SHMEMI_HAS_RUNS)) {
    if (SHMEMI_UNLIKELY(at.label & SHMEMI_HAS_RUNS)) {
      count = shmemi_run_length(slab, at.page, at.slot);
      if (count > 1) shmemi_run_close(slab, at.page, at.slot, count);
      if (!count) at.label = slots = 0;
    }
    shmemi_lanes_sync(lanes);
    shmemi_lanes_t peers = shmemi_match32(lanes, count == 1 ? at.page : ~shmemi_lane());
    uint32_t rank = shmemi_rank(peers);
    uint32_t first = shmemi_shuffle32(lanes, at.slot, shmemi_leader(peers));
    bool is_row =
        (shmemi_ballot(lanes, at.slot == first + rank && at.slot % 64 >= rank) & peers) == peers;
    if (is_row) slots = rank ? 0 : (slots << (shmemi_lane_count(peers) - 1) << 1) - slots;
    count = rank ? 0 : count * shmemi_lane_count(peers);
  }
  uint64_t taken = shmemi_fetch_clear_relaxed_if(slab, slots != 0,
                                                 shmemi_slot_word(slab, at.page, at.slot), slots);
#ifdef SHMEMI_EMULATED
  shmemi_lanes_sync(lanes); /* a warp's lanes send their bits together */
#endif
  uint64_t before =
      shmemi_fetch_add_relaxed_if(count != 0, shmemi_state(slab, at.page), 0 - (uint64_t)count);
  label = (uint32_t)(before >> 32);
  bool is_right = at.label && !(~taken & slots);
  bool changes_no_set = ((uint32_t)before < shmemi_label_number(label)) &
                        (((uint32_t)before > count) | ((label & SHMEMI_KEPT) != 0));
  if (SHMEMI_LIKELY(is_right & (count ? changes_no_set : (at.label & SHMEMI_BIN) != 0)))
    return true;
  if (!is_right) return false;

  shmemi_debt_t debt = {0, 0, 0};
  if (count)
    shmemi_note_release(slab, at.page, &debt, before, count);
  else if (!shmemi_span_close(slab, at.page, at.label))
    return false;
  shmemi_pay(slab, at.page, debt, count ? 0 : at.label - SHMEMI_SPAN);
  return true;
}

/* For a live block of old_size bytes. Returns whether it now has room for size bytes, and no more
 * than a new one would. */
SHMEMI_ALWAYS_INLINE bool shmemi_bins_resize(shmemx_slab_t slab, shmemi_location_t at,
                                             uint64_t old_size, uint64_t size) {
  if (at.label & SHMEMI_BIN || shmemi_is_slot_size(slab, size))
    return shmemi_bins_round(slab, size) == old_size;
  return shmemi_span_resize(slab, at.page, at.label, shmemi_pages_for(slab, size));
}

#endif
