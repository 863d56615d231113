/* A ticket lock that a group of lanes takes together. Only their leader waits, and only for other
 * warps, so it cannot deadlock where lanes move in lockstep. */
#ifndef SHMEMI_SLAB_MSPACE_TICKET_LOCK_H
#define SHMEMI_SLAB_MSPACE_TICKET_LOCK_H

#include "../../abi/slab_records.h"
#include "../../arch/atomics.h"
#include "../../arch/lanes.h"

#ifdef SHMEMI_ON_CPU
/* A CPU thread draws a ticket only when it would be served at once. A queue would stand still each
 * time that its first thread has no core. */
SHMEMI_INLINE void shmemi_lock_alone(shmemi_ticket_lock_t *lock) {
  for (;; shmemi_pause()) {
    uint64_t serving = shmemi_load_acquire(&lock->serving.value);
    if (shmemi_cas_relaxed(&lock->next.value, serving, serving + 1)) return;
  }
}
#else
SHMEMI_INLINE void shmemi_lock_alone(shmemi_ticket_lock_t *lock) {
  uint32_t ticket = (uint32_t)shmemi_fetch_add_relaxed(&lock->next.value, 1);
  /* Those far back look seldom, and leave the word to those near. */
  for (uint32_t ahead;
       (ahead = ticket - (uint32_t)shmemi_load_relaxed(&lock->serving.value)) != 0;) {
    SHMEMI_NO_UNROLL
    for (; ahead; ahead--) shmemi_pause();
  }
  shmemi_load_acquire(&lock->serving.value);
}
#endif

SHMEMI_INLINE void shmemi_lock(shmemi_ticket_lock_t *lock, shmemi_lanes_t lanes) {
  if (shmemi_rank(lanes) == 0) shmemi_lock_alone(lock);
  shmemi_lanes_sync(lanes);
}

SHMEMI_INLINE void shmemi_unlock(shmemi_ticket_lock_t *lock, shmemi_lanes_t lanes) {
  SHMEMI_ASSERT(shmemi_load_relaxed(&lock->next.value) > shmemi_load_relaxed(&lock->serving.value));
  shmemi_lanes_sync(lanes);
  shmemi_fence_release();
  if (shmemi_rank(lanes) == 0) shmemi_add_relaxed(&lock->serving.value, 1);
}

#endif
