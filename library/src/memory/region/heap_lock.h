/* A heap's lock. A collective call holds it from start to end, which keeps other such calls out.
 * While it waits for other PEs it lends the lock, so a thread that only visits, such as to read a
 * figure, never waits for another PE. */
#ifndef MEMORY_REGION_HEAP_LOCK_H
#define MEMORY_REGION_HEAP_LOCK_H

#include <pthread.h>
#include <sched.h>
#include <slabshmem/arch/portable.h>
#include <stdatomic.h>

typedef enum { LOAN_NONE, LOAN_OFFERED, LOAN_TAKEN } loan_t;

/* It starts as zeros, except for its mutex. */
typedef struct {
  pthread_mutex_t mutex;
  _Atomic loan_t loan;
} heap_lock_t;

static inline void heap_lock(heap_lock_t *lock) { pthread_mutex_lock(&lock->mutex); }

/* Unlocks for a visitor too. Only one who has borrowed the lock can see LOAN_TAKEN here. */
static inline void heap_unlock(heap_lock_t *lock) {
  if (atomic_load_explicit(&lock->loan, memory_order_relaxed) == LOAN_TAKEN)
    atomic_store_explicit(&lock->loan, LOAN_OFFERED, memory_order_release);
  else
    pthread_mutex_unlock(&lock->mutex);
}

static inline bool heap_lock_end_offer(heap_lock_t *lock, loan_t next) {
  loan_t offered = LOAN_OFFERED;
  return atomic_compare_exchange_strong_explicit(&lock->loan, &offered, next, memory_order_acquire,
                                                 memory_order_relaxed);
}

/* A visitor takes the lock, or borrows it. */
static inline bool heap_lock_try_visit(heap_lock_t *lock) {
  return pthread_mutex_trylock(&lock->mutex) == 0 || heap_lock_end_offer(lock, LOAN_TAKEN);
}

void heap_lock_visit(heap_lock_t *lock);

static inline void heap_lock_lend(heap_lock_t *lock) {
  SHMEMI_ASSERT(atomic_load_explicit(&lock->loan, memory_order_relaxed) == LOAN_NONE);
  atomic_store_explicit(&lock->loan, LOAN_OFFERED, memory_order_release);
}

static inline void heap_lock_take_back(heap_lock_t *lock) {
  while (!heap_lock_end_offer(lock, LOAN_NONE)) sched_yield();
}

#endif
