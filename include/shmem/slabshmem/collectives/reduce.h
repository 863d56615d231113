/* Carries out one PE's share of a reduction or scan, from and to the buffers of all members. */
#ifndef SHMEMI_COLLECTIVES_REDUCE_H
#define SHMEMI_COLLECTIVES_REDUCE_H

#include "../comm/rma.h"
#include "combine.h"

/* A vector is what one thread loads at once: a unit, or a word of `width` bytes. */
SHMEMI_ALWAYS_INLINE shmemi_unit_t shmemi_vector_load(const char *address, uint32_t width) {
  if (width == sizeof(shmemi_unit_t))
    return shmemi_unit_load((const shmemi_unit_t *)(const void *)address, true);
  shmemi_unit_t vector = {shmemi_word_load_relaxed(address, width), 0};
  return vector;
}

SHMEMI_ALWAYS_INLINE void shmemi_vector_store(char *address, shmemi_unit_t vector, uint32_t width) {
  if (width == sizeof(shmemi_unit_t))
    *(shmemi_unit_t *)(void *)address = vector;
  else
    shmemi_word_store_relaxed(address, vector.low, width);
}

/* The vectors that a thread has under way: up to `depth`, `step` bytes apart, within `rest`. */
typedef struct {
  uint32_t width, depth, step, rest;
} shmemi_strip_t;

#define SHMEMI_EACH_VECTOR(k, strip) \
  SHMEMI_UNROLL for (uint32_t k = 0; k < (strip).depth; k++) if (k * (strip).step < (strip).rest)

SHMEMI_ALWAYS_INLINE void shmemi_deliver(shmemi_reduction_t share, shmemi_strip_t strip,
                                         const shmemi_unit_t *totals, size_t at, int rank) {
  char *dest = share.delivery == SHMEMI_TO_SELF
                   ? share.dest + at
                   : shmemi_mapped(share.dest + at, 1, shmemi_member(share.members, rank));
  SHMEMI_EACH_VECTOR(k, strip)
  shmemi_vector_store(dest + k * strip.step, totals[k], strip.width);
}

/* Reduces the share's bytes from start to end, which are whole vectors. Only types that need no
 * widening have scans. */
SHMEMI_ALWAYS_INLINE void shmemi_reduce_vectors(shmemi_workers_t workers, shmemi_reduction_t share,
                                                size_t start, size_t end, uint32_t width,
                                                uint32_t depth) {
  shmemi_strip_t strip = {width, depth, workers.count * width, 0};
  SHMEMI_NO_UNROLL
  for (size_t at = start + workers.rank * width; at < end; at += depth * strip.step) {
    shmemi_unit_t totals[SHMEMI_DEPTH] = {{0, 0}, {0, 0}, {0, 0}, {0, 0}};
    strip.rest = (uint32_t)shmemi_min(end - at, UINT32_MAX);
    SHMEMI_NO_UNROLL
    for (int rank = 0; rank < share.members.size; rank++) {
      const char *source = shmemi_mapped(share.source + at, 1, shmemi_member(share.members, rank));
      shmemi_unit_t loaded[SHMEMI_DEPTH] = {{0, 0}, {0, 0}, {0, 0}, {0, 0}};
      strip.step = shmemi_no_hoist(strip.step); /* its multiples would take registers */
      SHMEMI_EACH_VECTOR(k, strip) loaded[k] = shmemi_vector_load(source + k * strip.step, width);
      if (share.delivery == SHMEMI_EXCLUSIVE) shmemi_deliver(share, strip, totals, at, rank);
      /* The branch keeps CUDA's assembler from waiting for some loads before it starts the rest. */
      if (shmemi_no_hoist(1))
        SHMEMI_WITH_CONSTANT_REDUCER(
            share.reducer, shmemi_accumulate_all(constant, totals, loaded, depth, rank == 0));
      if (share.delivery == SHMEMI_INCLUSIVE) shmemi_deliver(share, strip, totals, at, rank);
    }
    if (share.delivery == SHMEMI_AS_TOTALS) {
      uint32_t widens = shmemi_reducer_widens(share.reducer);
      SHMEMI_EACH_VECTOR(k, strip)
      shmemi_vector_store(share.dest + ((at + k * strip.step) << widens), totals[k],
                          sizeof *totals);
      continue;
    }
    SHMEMI_UNROLL
    for (uint32_t k = 0; k < depth; k++)
      totals[k] = shmemi_result(share.reducer, totals[k], share.members.size);
    int receivers =
        share.delivery == SHMEMI_TO_ALL ? share.members.size : share.delivery == SHMEMI_TO_SELF;
    SHMEMI_NO_UNROLL
    for (int rank = 0; rank < receivers; rank++) shmemi_deliver(share, strip, totals, at, rank);
  }
}

/* The buffers of all members must be mapped. What is not aligned goes element by element, but
 * SHMEMI_AS_TOTALS needs both buffers and the size to be multiples of 16. */
SHMEMI_ALWAYS_INLINE void shmemi_reduce_mapped(shmemi_workers_t workers, shmemi_reduction_t share) {
  uint32_t width = shmemi_bytes_per_total(share.reducer);
  size_t head = (0 - (uintptr_t)share.source) & (width - 1);
  bool are_alike = (((uintptr_t)share.dest ^ (uintptr_t)share.source) & (width - 1)) == 0;
  if (!are_alike || head > share.size) head = share.size;
  size_t tail = share.size - ((share.size - head) & (width - 1));
  shmemi_expect_foreign_data();
  /* The ends come first, so that their bounds take no registers in the main loop. */
  SHMEMI_NO_UNROLL
  for (int is_tail = 0; SHMEMI_UNLIKELY(tail - head != share.size) && is_tail < 2; is_tail++)
    shmemi_reduce_vectors(workers, share, is_tail ? tail : 0, is_tail ? share.size : head,
                          share.reducer.width, 1);
  shmemi_reduce_vectors(workers, share, head, tail, width, SHMEMI_DEPTH);
}

#endif
