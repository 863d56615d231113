#include "memory/region/heap_lock.h"

#include <time.h>

/* Nobody signals a loan, so the visitor sleeps on the mutex only briefly before it looks again. */
void heap_lock_visit(heap_lock_t *lock) {
  enum { SLEEP_NS = 100000, SECOND_NS = 1000000000 };
  while (!heap_lock_try_visit(lock)) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + SLEEP_NS) / SECOND_NS;
    until.tv_nsec = (until.tv_nsec + SLEEP_NS) % SECOND_NS;
    if (pthread_mutex_timedlock(&lock->mutex, &until) == 0) return;
  }
}
