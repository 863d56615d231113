/* The `finebins` and `pow2bins` slab strategies. A small block is a slot in a bin of its class, and
 * a large one is a span of pages. Lanes that want the same class reserve their slots together. */
#ifndef SHMEMI_SLAB_BINS_H
#define SHMEMI_SLAB_BINS_H

#include "reserve.h"

SHMEMI_INLINE uint64_t *shmemi_slot_bits(shmemx_slab_t slab, uint32_t page, uint32_t label) {
  return shmemi_bitmap(slab, page, shmemi_label_slot_size(slab, label));
}

/* Takes the slot that a grant names first, or if that is lost to someone else, another. */
SHMEMI_ALWAYS_INLINE char *shmemi_slot_take(shmemx_slab_t slab, shmemi_grant_t grant,
                                            bool is_lost) {
  if (SHMEMI_UNLIKELY(is_lost))
    grant.first = shmemi_slot_search(shmemi_slot_bits(slab, grant.page, grant.label),
                                     shmemi_label_number(grant.label), grant.first);
  uint32_t offset = grant.first * shmemi_label_slot_size(slab, grant.label);
  return shmemi_page_address(slab, grant.page) + offset;
}

/* A bin from a set has had frees, so its count no longer says which slots are free. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_grant_mark(shmemx_slab_t slab, shmemi_grant_t grant,
                                                bool is_listed) {
  if (is_listed) return ~(uint64_t)0;
  return shmemi_slots_mark(shmemi_slot_bits(slab, grant.page, grant.label), grant.first,
                           grant.count);
}

SHMEMI_INLINE shmemi_slot_request_t shmemi_slot_request(shmemx_slab_t slab, uint32_t size,
                                                        uint32_t alignment) {
  shmemi_slot_request_t request = {0, 0, 0, 0, 0, 0, 0, {0, 0, 0, 0}, {0, 0, 0}};
  request.size_class = shmemi_class_for(slab, size);
  request.alignment_shift = shmemi_highest_bit32(alignment);
  return request;
}

/* For the one thread that allocates for its warp or block. */
SHMEMI_ALWAYS_INLINE char *shmemi_slot_malloc_one(shmemx_slab_t slab,
                                                  shmemi_slot_request_t request) {
  shmemi_grant_t grant;
  do grant = shmemi_try_to_reserve(slab, &request, 1);
  while (!grant.count && !request.is_hopeless);
  if (!grant.count) return NULL;
  grant.count = 1;
  return shmemi_slot_take(slab, grant, shmemi_grant_mark(slab, grant, request.is_listed) & 1);
}

/* In each round the first lane of each class reserves for all its peers, and those that get a slot
 * leave. Reopened bins often have a slot or two each, so after one the rest try a bin each. */
SHMEMI_ALWAYS_INLINE char *shmemi_slot_malloc(shmemx_slab_t slab, shmemi_lanes_t lanes,
                                              shmemi_slot_request_t request) {
  enum { COUNT = 0x7f, LISTED = 0x80, CROWDED = 0x100, HOPELESS = 0x200, FIRST_SHIFT = 10 };
  for (;;) {
    uint32_t alone = request.is_listed ? shmemi_lane() + 1 : 0;
    shmemi_lanes_t peers =
        shmemi_match32(lanes, request.size_class | request.alignment_shift << 8 | alone << 16);
    shmemi_grant_t grant = {0, 0, 0, 0};
    shmemi_lanes_t lost = 0;
    if (shmemi_rank(peers) == 0)
      grant = shmemi_try_to_reserve(slab, &request, shmemi_lane_count(peers));
    if (grant.count) lost = (shmemi_lanes_t)shmemi_grant_mark(slab, grant, request.is_listed);

    shmemi_lanes_sync(lanes); /* passes the leader's acquire on */
    uint32_t leader = shmemi_leader(peers);
    uint32_t rank = shmemi_rank(peers);
    uint32_t outcome = shmemi_shuffle32(
        lanes,
        grant.first << FIRST_SHIFT | request.is_hopeless * HOPELESS | request.is_crowded * CROWDED |
            request.is_listed * LISTED | grant.count,
        leader);
    grant.page = shmemi_shuffle32(lanes, grant.page, leader);
    grant.label = shmemi_shuffle32(lanes, grant.label, leader);
    grant.first = (outcome >> FIRST_SHIFT) + rank;
    bool is_lost = (shmemi_lanes_t)shmemi_shuffle(lanes, lost, leader) >> rank & 1;
    bool has_slot = rank < (outcome & COUNT);
    bool is_done = has_slot || outcome & HOPELESS;
    request.is_listed = (outcome & LISTED) != 0;
    request.is_crowded = (outcome & CROWDED) != 0;
    lanes = shmemi_ballot(lanes, !is_done);
    if (is_done) return has_slot ? shmemi_slot_take(slab, grant, is_lost) : NULL;
  }
}

/* A block: the first page of its bin or span, the label of its own page, and its slot.
 * The label is 0 if no block can start there. */
typedef struct {
  uint32_t page, label, slot;
} shmemi_location_t;

SHMEMI_INLINE shmemi_location_t shmemi_locate(shmemx_slab_t slab, uint64_t offset) {
  shmemi_location_t at = {(uint32_t)(offset >> slab.page_shift), 0, 0};
  uint32_t within = (uint32_t)offset & ((1U << slab.page_shift) - 1);
  at.label = shmemi_label_of(slab, at.page);
  if (SHMEMI_LIKELY(at.label & SHMEMI_BIN)) {
    uint32_t back = at.label >= SHMEMI_TAIL ? shmemi_label_number(at.label) : 0;
    uint32_t size = shmemi_label_slot_size(slab, at.label);
    at.page -= back;
    within += back << slab.page_shift;
    at.slot = shmemi_divide_exactly(within, size);
    within -= at.slot * size;
  }
  if (within) at.label = 0;
  return at;
}

/* 0 if no block starts at offset. */
SHMEMI_INLINE uint64_t shmemi_bins_size_of(shmemx_slab_t slab, shmemi_location_t at) {
  if (at.label & SHMEMI_BIN) return shmemi_label_slot_size(slab, at.label);
  return (uint64_t)(at.label & ~SHMEMI_SPAN) << slab.page_shift;
}

/* Lanes that free in one bin count down together, and unmark together if their slots are a run.
 * Returns false if no block starts at offset. */
SHMEMI_ALWAYS_INLINE bool shmemi_bins_free(shmemx_slab_t slab, shmemi_lanes_t lanes,
                                           uint64_t offset) {
  shmemi_location_t at = shmemi_locate(slab, offset);
  lanes = shmemi_ballot(lanes, at.label & SHMEMI_BIN);
  if (SHMEMI_UNLIKELY(!(at.label & SHMEMI_BIN))) {
    if (at.label) shmemi_span_shrink(slab, at.page, at.label, 0);
    return at.label != 0;
  }
  shmemi_fence_release();
  shmemi_lanes_sync(lanes);
  shmemi_lanes_t peers = shmemi_match32(lanes, at.page);
  uint32_t rank = shmemi_rank(peers);
  uint32_t first = shmemi_shuffle32(lanes, at.slot, shmemi_leader(peers));
  bool is_run = (shmemi_ballot(lanes, at.slot == first + rank) & peers) == peers;
  if (!is_run || rank == 0)
    shmemi_slots_unmark(shmemi_slot_bits(slab, at.page, at.label), at.slot,
                        is_run ? shmemi_lane_count(peers) : 1);
  if (rank == 0) shmemi_unreserve(slab, at.page, shmemi_lane_count(peers), false);
  return true;
}

/* Returns whether the block now has room for size bytes, and no more than a new one would. */
SHMEMI_ALWAYS_INLINE bool shmemi_bins_resize(shmemx_slab_t slab, shmemi_location_t at,
                                             uint64_t size) {
  if (shmemi_is_slot_size(slab, size))
    return at.label & SHMEMI_BIN &&
           (at.label & SHMEMI_CLASS_MASK) == shmemi_class_for(slab, (uint32_t)size);
  return (at.label & SHMEMI_KIND_MASK) == SHMEMI_SPAN &&
         shmemi_span_resize(slab, at.page, at.label, shmemi_pages_for(slab, size));
}

#endif
