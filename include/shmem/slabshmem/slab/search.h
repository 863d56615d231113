/* Decides when a thread that finds no room may give NULL.
 *
 * A thread sometimes holds free memory out of the others' sight, such as pages that it has taken
 * for a bin and not yet listed. It counts that as a change, in a word that holds how many changes
 * have begun above how many are under way. A search that met no change has seen all. */
#ifndef SHMEMI_SLAB_SEARCH_H
#define SHMEMI_SLAB_SEARCH_H

#include "records.h"

SHMEMI_INLINE void shmemi_change_begin(uint64_t *changes) {
  shmemi_add_relaxed(changes, shmemi_bit(32) + 1);
}

SHMEMI_INLINE void shmemi_change_end(uint64_t *changes) {
  shmemi_add_relaxed(changes, ~(uint64_t)0);
}

/* Starts as zeros. */
typedef struct {
  uint32_t begun : 16; /* the low bits of that count, at the last pass */
  uint32_t effort : 13, quiet_passes : 3;
} shmemi_search_t;

/* What a pass adds to the effort if other changes began during it. A slab that is full and busy is
 * never quiet, so the search also ends when its effort is spent. */
enum { SHMEMI_SHORT_PASS = 32, SHMEMI_LONG_PASS = 256, SHMEMI_MOST_EFFORT = 4096 };

/* Call after each fruitless pass, with the changes of any class's sets that it read. One quiet
 * pass is not enough: a free lists its bin a moment after it has counted down, and a GPU thread
 * does not wait for its additions to these counts. */
SHMEMI_INLINE bool shmemi_search_again(shmemx_slab_t slab, shmemi_search_t *search,
                                       uint64_t changes, uint32_t busy_effort) {
  enum { QUIET_PASSES = 2 };
  changes += shmemi_sum_of_shards(slab);
  bool is_busy = !search->effort || (uint16_t)(changes >> 32) != search->begun;
  search->begun = (uint16_t)(changes >> 32);
  search->quiet_passes = is_busy || (uint32_t)changes ? 0 : search->quiet_passes + 1;
  uint32_t effort = search->effort + (is_busy ? busy_effort : 1);
  if (search->quiet_passes >= QUIET_PASSES || effort >= SHMEMI_MOST_EFFORT) {
    search->quiet_passes = QUIET_PASSES;
    return false;
  }
  search->effort = effort;
  shmemi_pause();
  return true;
}

#endif
