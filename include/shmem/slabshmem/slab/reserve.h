/* Finds a bin with room. The sources, in order:
 *   1. the cursor of this part of the GPU, which names a young bin of the class
 *   2. a reopened bin, chosen at random, unless the thread has met a crowd at one
 *   3. the cursor that this part shares with others, if the class may not have one for each
 *   4. vacant pages, on which one thread opens a bin for that cursor
 *   5. the young bins of other cursors, and last the bins of larger classes
 *
 * No thread waits here. A try that gets nothing returns, and the warp goes round again. */
#ifndef SHMEMI_SLAB_RESERVE_H
#define SHMEMI_SLAB_RESERVE_H

#include "cursors.h"

/* One request, over all of its tries. Starts as zeros but for what it asks. It is packed, since
 * every word costs each thread of the kernel a register. */
typedef struct {
  uint32_t size_class : 8, alignment_shift : 5;
  uint32_t set : 9; /* the one to try next if it is the last resort, and then the one tried */
  uint32_t is_last_resort : 1, is_listed : 1, is_crowded : 1, is_hopeless : 1;
  shmemi_cursor_view_t cursor;
  shmemi_search_t search;
} shmemi_slot_request_t;

/* There are no pages to be had. Chooses the set for the next try, or gives up. */
SHMEMI_ALWAYS_INLINE void shmemi_choose_last_resort(shmemx_slab_t slab,
                                                    shmemi_slot_request_t *request) {
  uint32_t set = shmemi_set_young(request->size_class);
  request->is_crowded = false;
  if (shmemi_set_is_empty(slab, set)) {
    uint64_t changes = shmemi_load_relaxed(shmemi_set_word(slab, set, SHMEMI_SET_CHANGES)) +
                       shmemi_load_relaxed(shmemi_set_word(slab, set - 1, SHMEMI_SET_CHANGES));
    if (shmemi_search_again(slab, &request->search, changes, SHMEMI_SHORT_PASS)) return;
    SHMEMI_NO_UNROLL
    for (set--; set < shmemi_set_count(slab); set++) {
      uint32_t size = shmemi_slot_size(slab, shmemi_class_of_set(set));
      if (!(size & ((1U << request->alignment_shift) - 1)) && !shmemi_set_is_empty(slab, set))
        break;
    }
  }
  request->set = set;
  request->is_last_resort = true;
  request->is_hopeless = set == shmemi_set_count(slab);
}

/* Source 4. The grant has the page and label of a new bin, or no page. */
SHMEMI_ALWAYS_INLINE shmemi_grant_t shmemi_choose_new_bin(shmemx_slab_t slab,
                                                          shmemi_slot_request_t *request,
                                                          uint32_t wanted, uint32_t bins,
                                                          uint32_t seen) {
  shmemi_grant_t bin = {SHMEMI_NONE, 0, 0, 0};
  uint32_t size = shmemi_slot_size(slab, request->size_class);
  uint32_t pages = shmemi_pages_wanted(slab, request->size_class, wanted, bins,
                                       seen >> SHMEMI_CURSOR_TURN_SHIFT);
  /* Lanes that fill a bin by themselves have no use for the cursor. */
  request->cursor.is_used = shmemi_min32(wanted, 32) * size < shmemi_bin_pages(slab, size)
                                                                  << slab.page_shift;
  if (!(seen & SHMEMI_CURSOR_NO_ROOM) ||
      shmemi_pages_find(slab, shmemi_shortest_bin(slab, request->size_class), 0, false) !=
          SHMEMI_NONE) {
    if (request->cursor.is_used &&
        !shmemi_cursor_win(slab, request->size_class, &request->cursor, seen))
      return bin;
    bin = shmemi_bin_claim(slab, request->size_class, pages);
    if (bin.page != SHMEMI_NONE) return bin;
    shmemi_cursor_end_refill(slab, request->size_class, request->cursor, SHMEMI_CURSOR_NO_ROOM);
  }
  shmemi_choose_last_resort(slab, request);
  return bin;
}

SHMEMI_ALWAYS_INLINE uint32_t shmemi_read_cursor(shmemx_slab_t slab, shmemi_slot_request_t *request,
                                                 uint32_t part) {
  request->cursor.part = part;
  return (uint32_t)shmemi_load_relaxed(shmemi_cursor(slab, request->size_class, part));
}

/* The grant has the page to reserve at, or none, and a label if the bin there is new. */
SHMEMI_ALWAYS_INLINE shmemi_grant_t shmemi_choose_bin(shmemx_slab_t slab,
                                                      shmemi_slot_request_t *request,
                                                      uint32_t wanted) {
  shmemi_slab_head_t *head = shmemi_slab_head(slab);
  shmemi_grant_t bin = {SHMEMI_NONE, 0, 0, 0};
  uint32_t seen = shmemi_read_cursor(slab, request, shmemi_home() & slab.cursor_mask);
  if (SHMEMI_UNLIKELY(!(seen & SHMEMI_CURSOR_PAGE))) {
    if (!request->is_last_resort) request->set = shmemi_set_reopened(request->size_class);
    request->is_last_resort = false;
    uint64_t root =
        request->is_crowded ? 0 : shmemi_load_relaxed(shmemi_set_word(slab, request->set, 0));
    request->is_listed = root != 0;
    if (root) {
      bin.page = shmemi_set_pick(slab, request->set, root);
      if (bin.page == SHMEMI_NONE) shmemi_pause();
      return bin;
    }
    uint32_t bins = (uint32_t)shmemi_load_relaxed(&head->bins[request->size_class]);
    uint32_t count = shmemi_cursor_count(slab, request->size_class, bins,
                                         shmemi_load_relaxed(&head->classes_in_use.value));
    if (request->cursor.part >= count)
      seen = shmemi_read_cursor(slab, request, shmemi_shared_part(request->cursor.part, count));
    if (!(seen & SHMEMI_CURSOR_PAGE))
      return shmemi_choose_new_bin(slab, request, wanted, bins, seen);
  }
  request->is_listed = false;
  request->cursor.turn = seen >> SHMEMI_CURSOR_TURN_SHIFT;
  bin.page = (seen & SHMEMI_CURSOR_PAGE) - 1;
  return bin;
}

SHMEMI_ALWAYS_INLINE void shmemi_publish_bin(shmemx_slab_t slab, shmemi_slot_request_t request,
                                             shmemi_grant_t grant) {
  bool leaves_room = shmemi_leaves_room(grant);
  shmemi_cursor_end_refill(slab, request.size_class, request.cursor,
                           leaves_room ? grant.page + 1 : 0);
  /* With no cursor to name it, the bin must be where others look before they open one. */
  if (leaves_room)
    shmemi_set_add(slab, shmemi_set_reopened(request.size_class) + request.cursor.is_used,
                   grant.page);
  shmemi_change_end(shmemi_claim_changes(slab, grant.page));
}

/* After a try that left a bin with no room. Returns whether it took the bin off a set. */
SHMEMI_ALWAYS_INLINE bool shmemi_retire_bin(shmemx_slab_t slab, shmemi_slot_request_t *request,
                                            shmemi_grant_t grant) {
  /* So far past a bin's end, threads outnumber the freed slots. They would all starve on them, and
   * those ahead in the crowd take the bin off its set. */
  enum { CROWD = 8 };
  if (request->is_listed && grant.first >= shmemi_label_number(grant.label) + CROWD) {
    request->is_crowded = true;
    request->is_listed = false;
    return false;
  }
  if (!request->is_listed &&
      !shmemi_cas_acquire(shmemi_cursor(slab, request->size_class, request->cursor.part),
                          shmemi_cursor_value(request->cursor, grant.page + 1),
                          shmemi_cursor_value(request->cursor, 0)))
    return false;
  return shmemi_set_remove(
      slab, request->is_listed ? request->set : shmemi_set_young(request->size_class), grant.page);
}

/* One try to reserve slots. If it gets none, the request says whether another may help. */
SHMEMI_ALWAYS_INLINE shmemi_grant_t shmemi_try_to_reserve(shmemx_slab_t slab,
                                                          shmemi_slot_request_t *request,
                                                          uint32_t wanted) {
  shmemi_grant_t grant = shmemi_choose_bin(slab, request, wanted);
  if (grant.page == SHMEMI_NONE) return grant;
  bool is_new = grant.label != 0;
  grant =
      shmemi_reserve(slab, grant.page,
                     request->is_listed ? shmemi_class_of_set(request->set) : request->size_class,
                     wanted, grant.label);
  if (SHMEMI_LIKELY(shmemi_leaves_room(grant) && !is_new)) return grant;

  if (is_new) shmemi_publish_bin(slab, *request, grant);
  bool is_unlisted = !is_new && shmemi_retire_bin(slab, request, grant);
  if (is_unlisted || grant.count < wanted)
    shmemi_unreserve(slab, grant.page, wanted - grant.count, is_unlisted);
  return grant;
}

#endif
