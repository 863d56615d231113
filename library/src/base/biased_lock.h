/* A spin lock that costs no atomic instruction for a thread that keeps taking it. After many turns
 * in a row that thread gets the bias, and from then on only sets a flag. Any other thread must
 * first revoke the bias, which takes a system call of a few microseconds. */
#ifndef BASE_BIASED_LOCK_H
#define BASE_BIASED_LOCK_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* It starts as zeros. */
typedef struct {
  _Atomic uintptr_t biased_to; /* the favourite, or 0 */
  atomic_bool favourite_is_in; /* it holds the lock through the bias */
  atomic_bool is_held;         /* in the ordinary way */
  /* Only one thread may ever get the bias, since only one may write favourite_is_in. */
  _Atomic uintptr_t favourite;
  uintptr_t last_holder;
  unsigned turns; /* of the last holder, in a row */
} biased_lock_t;

static inline uintptr_t thread_id(void) { return (uintptr_t)pthread_self(); }

/* Until this has been called, no thread gets a bias. The first call may take some milliseconds. */
void biased_locks_enable(void);

void biased_lock_slow_path(biased_lock_t *lock, uintptr_t self);

/* Returns the flag to give to biased_unlock. The revoking thread's membarrier stands in for the
 * fence that is missing between the store and the second load. */
static inline atomic_bool *biased_lock(biased_lock_t *lock, uintptr_t self) {
  if (__builtin_expect(atomic_load_explicit(&lock->biased_to, memory_order_relaxed) == self, 1)) {
    atomic_store_explicit(&lock->favourite_is_in, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (__builtin_expect(atomic_load_explicit(&lock->biased_to, memory_order_acquire) == self, 1))
      return &lock->favourite_is_in;
    atomic_store_explicit(&lock->favourite_is_in, false, memory_order_release);
  }
  biased_lock_slow_path(lock, self);
  return &lock->is_held;
}

static inline void biased_unlock(atomic_bool *flag) {
  atomic_store_explicit(flag, false, memory_order_release);
}

/* 0 if no thread has had the bias yet. */
static inline uintptr_t biased_lock_favourite(const biased_lock_t *lock) {
  return atomic_load_explicit(&lock->favourite, memory_order_relaxed);
}

#endif
