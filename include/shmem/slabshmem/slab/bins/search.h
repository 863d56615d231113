/* Bounds a call's work, and decides when a thread that finds no room may give NULL.
 *
 * Every try that gets nothing is charged to the call's one budget, so every call ends. Nearly all
 * NULLs come long before that, from a search that has seen everything. A thread sometimes holds
 * free memory out of the others' sight, such as pages that it has taken for a bin and not yet
 * listed. It counts that as a change, in a word that holds how many changes have begun above how
 * many are under way. A search that met no change has seen all. */
#ifndef SHMEMI_SLAB_BINS_SEARCH_H
#define SHMEMI_SLAB_BINS_SEARCH_H

#include "../records/records.h"

#ifdef SHMEMI_ON_CPU
#include <poll.h>
#endif

SHMEMI_INLINE void shmemi_change_begin(uint64_t *changes) {
  shmemi_add_relaxed(changes, shmemi_bit(32) + 1);
}

SHMEMI_INLINE void shmemi_change_end(uint64_t *changes) {
  SHMEMI_ASSERT((uint32_t)shmemi_load_relaxed(changes) > 0);
  shmemi_add_relaxed(changes, ~(uint64_t)0);
}

/* Starts as zeros, but for the lane. */
typedef struct {
  uint32_t effort : 14, quiet_passes : 2;
  uint32_t begun : 10; /* the low bits of that count, at the last pass */
  uint32_t lane : 6;   /* for random choices */
} shmemi_search_t;

/* The budget, and what is charged to it. */
enum {
  SHMEMI_MOST_EFFORT = 8192,
  SHMEMI_COST_OF_WAIT = 2,        /* for another thread to finish a step */
  SHMEMI_COST_OF_RACE = 8,        /* that another thread has won */
  SHMEMI_COST_WHEN_STARVED = 128, /* of either, once it has found that there are no pages */
  SHMEMI_COST_OF_PASS = 256,      /* that found nothing, while other threads began changes */
  SHMEMI_COST_OF_LEAF = 4         /* that such a pass had to look at */
};

SHMEMI_INLINE bool shmemi_is_spent(shmemi_search_t search) {
  return search.effort >= SHMEMI_MOST_EFFORT;
}

SHMEMI_INLINE void shmemi_spend(shmemi_search_t *search, uint32_t cost) {
#if defined(SHMEMI_ON_CPU) && !defined(SHMEMI_EMULATED)
  /* A thread that has lost its core in mid-step makes every try of the others fail, and they would
   * spend the budget before it runs again. So they sleep, for about 0.1 s over a whole search. */
  enum { AWAKE = 1024, EFFORT_PER_SLEEP = 64 };
  if (search->effort >= AWAKE && !shmemi_is_spent(*search) && cost <= SHMEMI_COST_OF_RACE &&
      search->effort % EFFORT_PER_SLEEP + cost >= EFFORT_PER_SLEEP)
    poll(NULL, 0, 1);
#endif
  search->effort = shmemi_min32(search->effort + cost, SHMEMI_MOST_EFFORT);
}

/* Call after each fruitless pass, with the changes of any class's sets that it read. One quiet
 * pass is not enough: a free lists its bin a moment after it has counted down, and a GPU thread
 * does not wait for its additions to these counts. */
SHMEMI_INLINE bool shmemi_search_again(shmemx_slab_t slab, shmemi_search_t *search,
                                       uint64_t changes) {
  enum { QUIET_PASSES = 2 };
  changes += shmemi_sum_of_shards(slab);
  bool is_busy = !search->effort || (changes >> 32) % 1024 != search->begun;
  search->begun = (changes >> 32) % 1024;
  search->quiet_passes = is_busy || (uint32_t)changes ? 0 : search->quiet_passes + 1;
  uint32_t cost = is_busy ? SHMEMI_COST_OF_PASS : SHMEMI_COST_OF_WAIT;
  SHMEMI_NO_UNROLL
  for (uint32_t word = (shmemi_top(slab) + 4095) / 4096; word--;)
    cost += SHMEMI_COST_OF_LEAF *
            shmemi_count_bits(shmemi_load_relaxed(shmemi_record(slab, SHMEMI_ANY_VACANT, word)));
  shmemi_spend(search, search->quiet_passes >= QUIET_PASSES ? (uint32_t)SHMEMI_MOST_EFFORT : cost);
  shmemi_pause();
  return !shmemi_is_spent(*search);
}

#endif
