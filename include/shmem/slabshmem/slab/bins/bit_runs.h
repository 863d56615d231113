/* Finds runs of set bits in a bitmap, a word at a time. */
#ifndef SHMEMI_SLAB_BINS_BIT_RUNS_H
#define SHMEMI_SLAB_BINS_BIT_RUNS_H

#include "../../arch/portable.h"

#define SHMEMI_NONE 0xffffffffU

typedef struct {
  uint32_t count;
  uint32_t alignment; /* the run's first index plus phase is a multiple of this power of two */
  uint32_t phase;
} shmemi_run_t;

SHMEMI_INLINE uint32_t shmemi_run_align(shmemi_run_t run, uint32_t index) {
  return index + ((0 - index - run.phase) & (run.alignment - 1));
}

/* Looks at the word that holds the bits from base on. *open is where the run of set bits begins
 * that reaches this word, or base. Returns the first index of a run that ends here, or none. */
SHMEMI_INLINE uint32_t shmemi_run_step(shmemi_run_t run, uint64_t bits, uint32_t base,
                                       uint32_t *open) {
  uint32_t first = shmemi_run_align(run, *open);
  if (first + run.count <= base + (~bits ? shmemi_lowest_bit(~bits) : 64)) return first;
  if (!~bits) return SHMEMI_NONE;
  *open = base + shmemi_highest_bit(~bits) + 1;
  if (run.count > shmemi_count_bits(bits)) return SHMEMI_NONE;

  /* After this a bit is set where count set bits begin. */
  for (uint32_t have = 1; have < run.count;) {
    uint32_t step = shmemi_min32(have, run.count - have);
    bits &= bits >> step;
    have += step;
  }
  for (; bits; bits &= bits - 1) {
    first = base + shmemi_lowest_bit(bits);
    if (shmemi_run_align(run, first) == first) return first;
  }
  return SHMEMI_NONE;
}

/* The bits from first up to end that lie in first's word. */
SHMEMI_INLINE uint64_t shmemi_run_bits(uint32_t first, uint32_t end) {
  return ~(uint64_t)0 >> (64 - shmemi_min32(end - first, 64)) << (first % 64);
}

#endif
