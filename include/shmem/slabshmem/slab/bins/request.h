/* One request to a slab with bins, over all of its tries, and what it is granted. */
#ifndef SHMEMI_SLAB_BINS_REQUEST_H
#define SHMEMI_SLAB_BINS_REQUEST_H

#include "cursors.h"

/* How far a request has come among the gaps. */
typedef struct {
  uint32_t step : 8;      /* which set it tries */
  uint32_t misses : 8;    /* that it has left */
  uint32_t last_miss : 8; /* in this set */
} shmemi_gap_search_t;

/* Starts as zeros but for what it asks. It is packed, since every word costs each thread of the
 * kernel a register. */
typedef struct {
  uint32_t amount : 25; /* the class of a slot, or the pages of a span */
  uint32_t alignment_shift : 6, is_span : 1;

  uint32_t is_listed : 1;   /* the last try was at a bin from a set */
  uint32_t is_crowded : 1;  /* it passes over the reopened bins */
  uint32_t is_hopeless : 1; /* it gets NULL */
  uint32_t tries_young : 1; /* it tries other cursors' bins in the place of the reopened ones */
  uint32_t tries_gaps : 1;
  uint32_t is_waiting : 1; /* for growth */
  uint32_t is_refused : 1; /* the slab will not grow for it */
  uint32_t is_refilling : 1;
  uint32_t wants_headroom : 1; /* it grows the slab although a short bin might fit */
  uint32_t is_first_bin : 1;   /* its class had none */
  uint32_t was_short : 1;      /* it has found no pages before */

  union {
    shmemi_cursor_view_t cursor;
    shmemi_gap_search_t gaps;
    uint32_t growth_turn;
  } at;
  shmemi_search_t search;
} shmemi_slot_request_t;

/* count slots of the bin at page, or the span there, whose label is 0. They are the slots from
 * first on, unless some were freed. */
typedef struct {
  uint32_t page, label, first, count;
} shmemi_grant_t;

/* size and alignment are at most the slab's size. A slot whose size is a multiple of the alignment
 * is aligned, if its bin is. */
SHMEMI_ALWAYS_INLINE shmemi_slot_request_t shmemi_slot_request(shmemx_slab_t slab, uint64_t size,
                                                               uint64_t alignment, bool is_usual) {
  shmemi_slot_request_t request = {0, 0, 0, 0, 0, 0, 0,           0,
                                   0, 0, 0, 0, 0, 0, {{0, 0, 0}}, {0, 0, 0, shmemi_lane()}};
  uint64_t rounded = shmemi_round_up(size, alignment);
  request.is_span =
      !is_usual && (!shmemi_is_slot_size(slab, rounded) || alignment > shmemi_bit(slab.page_shift));
  request.amount =
      request.is_span ? shmemi_pages_for(slab, size) : shmemi_class_for(slab, (uint32_t)rounded);
  request.alignment_shift = shmemi_highest_bit(alignment);
  return request;
}

/* It has found no pages, and will get no more. Each further try then costs it far more. */
SHMEMI_INLINE bool shmemi_is_starved(const shmemi_slot_request_t *request) {
  return request->was_short && request->is_refused;
}

/* The pages that a request cannot do without. */
SHMEMI_INLINE shmemi_run_t shmemi_least_run(shmemx_slab_t slab,
                                            const shmemi_slot_request_t *request) {
  uint32_t shift = shmemi_page_shift(slab);
  shmemi_run_t run = {shmemi_no_hoist(request->amount), 1, 0};
  if (!request->is_span) run.count = ((shmemi_slot_size(slab, run.count) - 1) >> shift) + 1;
  if (request->alignment_shift > shift) {
    run.alignment <<= request->alignment_shift - shift;
    run.phase = (uint32_t)((uintptr_t)slab.base >> shift);
  }
  return run;
}

#endif
