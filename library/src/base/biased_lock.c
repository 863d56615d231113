#include "base/biased_lock.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/* So many turns save about as much as one revocation costs. */
enum { TURNS_FOR_BIAS = 1024 };

static atomic_bool can_revoke;

void biased_locks_enable(void) {
  if (!atomic_load_explicit(&can_revoke, memory_order_relaxed) &&
      syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0)
    atomic_store_explicit(&can_revoke, true, memory_order_release);
}

/* The system call runs a full fence on every running thread of the process. After it, either the
 * favourite's flag is visible here, or the favourite will see that the bias is gone. */
static void revoke_bias(biased_lock_t *lock) {
  atomic_store_explicit(&lock->biased_to, 0, memory_order_relaxed);
  while (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0) sched_yield();
  while (atomic_load_explicit(&lock->favourite_is_in, memory_order_acquire)) sched_yield();
}

void biased_lock_slow_path(biased_lock_t *lock, uintptr_t self) {
  while (atomic_exchange_explicit(&lock->is_held, true, memory_order_acquire)) sched_yield();
  if (atomic_load_explicit(&lock->biased_to, memory_order_relaxed)) revoke_bias(lock);
  lock->turns = lock->last_holder == self ? lock->turns + 1 : 1;
  lock->last_holder = self;
  if (lock->turns < TURNS_FOR_BIAS || !atomic_load_explicit(&can_revoke, memory_order_acquire))
    return;
  uintptr_t favourite = biased_lock_favourite(lock);
  if (favourite && favourite != self) return;
  atomic_store_explicit(&lock->favourite, self, memory_order_relaxed);
  atomic_store_explicit(&lock->biased_to, self, memory_order_relaxed);
}
