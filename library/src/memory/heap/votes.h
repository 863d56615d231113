/* How the PEs of a heap agree on a call. Each works out the answer alone and posts it in the one
 * barrier. If all posts are equal, that is all. If not, nothing has been taken yet, and they try
 * again. All of these need the heap's lock. */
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

_Static_assert(sizeof(vote_t) <= BARRIER_PAYLOAD_BYTES, "a vote rides in one barrier");

typedef struct {
  heap_t *heap;
  call_t call;
  shmemx_span_t old; /* size 0 if there is none */
  vote_t vote;
  size_t lead;       /* the red zone before the block; a realloc keeps the one that it has */
  bool holds_memory; /* for vote.span */
  bool is_quiet;
} attempt_t;

/* These return whether every PE has vote.span, with memory under it. The caller takes it. */
bool agree_on_place(attempt_t *attempt);
/* Takes no barrier. The team's next one compares a digest of what each PE asked for and got. */
bool place_alone(attempt_t *attempt);

/* That all PEs free the old block. */
void agree_on_free(attempt_t *attempt);

/* The SHMEMX_* status of an attempt. */
int attempt_status(const attempt_t *attempt);

static inline bool is_in_place(const attempt_t *attempt) {
  return attempt->old.size && attempt->old.offset == attempt->vote.span.offset;
}

#endif
