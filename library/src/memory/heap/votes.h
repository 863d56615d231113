/* How the PEs of a heap agree on a call. Each works out the answer alone and sends it, as its vote,
 * with the call's one barrier. If all votes are equal, the call is done. If not, nothing has been
 * taken yet, so they can repair the request and vote again. All of these need the heap's lock. */
#ifndef MEMORY_HEAP_VOTES_H
#define MEMORY_HEAP_VOTES_H

#include "memory/heap/heap.h"

typedef struct {
  uint64_t size;
  uint64_t subject; /* the alignment, or the offset of the block that is resized or freed */
  shmemx_span_t span;
  int32_t status;
  uint32_t has_releases;
} vote_t;

_Static_assert(sizeof(vote_t) <= BARRIER_PAYLOAD_BYTES, "a vote fits in one barrier");

/* The state of one call. */
typedef struct {
  heap_t *heap;
  call_t call;
  shmemx_span_t old; /* the block that is resized or freed; its size is 0 if there is none */
  vote_t vote;
  size_t lead;       /* the red zone before the block; a realloc keeps the one that it has */
  bool holds_memory; /* region_use has succeeded for vote.span */
  bool is_quiet;
} attempt_t;

/* On success every PE has the same vote.span, with memory under it, and the caller takes it. */
int agree_on_place(attempt_t *attempt);
/* The same with no barrier. The team's next one compares a digest of each PE's request and result.
 */
int place_alone(attempt_t *attempt);

/* Makes sure that all PEs free the same block. */
int agree_on_free(attempt_t *attempt);

static inline bool is_in_place(const attempt_t *attempt) {
  return attempt->old.size && attempt->old.offset == attempt->vote.span.offset;
}

#endif
