#include "base/wait.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
  SPINS = 1000,
  SPINS_WHILE_SERVING = 20,
  YIELD_FOR_NS = 2000000,
  LONGEST_SLEEP_NS = 2000000,
  SLEEP_FRACTION = 32 /* of the time waited, so that sleeping adds 3% to a wait at most */
};

uint32_t wait_spin_limit = SPINS;
static bool is_crowded;
static void (*idle_hook)(void);
static bool (*_Atomic serve_hook)(void);

void wait_configure(bool crowded, void (*on_idle)(void)) {
  is_crowded = crowded;
  wait_spin_limit = crowded ? 0 : SPINS;
  idle_hook = on_idle;
}

static _Thread_local bool is_background;

void wait_mark_background(void) { is_background = true; }

void wait_serve_with(bool (*serve)(void)) {
  if (!is_crowded) wait_spin_limit = SPINS_WHILE_SERVING;
  serve_hook = serve;
}

uint64_t clock_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

static struct timespec span_of(uint64_t duration) {
  return (struct timespec){(time_t)(duration / 1000000000U), (long)(duration % 1000000000U)};
}

void sleep_ns(uint64_t duration) {
  struct timespec span = span_of(duration);
  nanosleep(&span, NULL);
}

void wait_idle(waiter_t *waiter) {
  if (idle_hook && !is_background) idle_hook();
  if (serve_hook && !waiter->is_local && serve_hook()) {
    waiter->since_ns = 0;
    return;
  }
  uint64_t now = clock_ns();
  if (!waiter->since_ns) waiter->since_ns = now;
  uint64_t waited = now - waiter->since_ns;
  if (waited < YIELD_FOR_NS)
    sched_yield();
  else
    sleep_ns(waited / SLEEP_FRACTION < LONGEST_SLEEP_NS ? waited / SLEEP_FRACTION
                                                        : LONGEST_SLEEP_NS);
}

void wait_after_failed_test(void) {
  if (serve_hook) serve_hook();
  if (is_crowded) sched_yield();
}

void wait_while_equal(_Atomic uint32_t *word, uint32_t value) {
  while (atomic_load(word) == value) syscall(SYS_futex, word, FUTEX_WAIT, value, NULL, NULL, 0);
}

void wait_at_most(_Atomic uint32_t *word, uint32_t value, uint64_t duration_ns) {
  struct timespec span = span_of(duration_ns);
  syscall(SYS_futex, word, FUTEX_WAIT, value, &span, NULL, 0);
}

void wait_wake_all(_Atomic uint32_t *word) {
  syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
