#include "base/wait.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
  SPINS = 1000,
  SPINS_WHILE_SERVING = 20,
  POLL_FOR_NS = 20000, /* without yielding, since a reply is usually here by then */
  SWITCH_NS = 5000,
  SHARING_LASTS_NS = 200000,
  YIELD_FOR_NS = 2000000,
  LONGEST_SLEEP_NS = 2000000,
  DEADLOCK_LOOK_NS = 250000000,
  SLEEP_FRACTION = 32 /* of the time waited, so that sleeping adds 3% to a wait at most */
};

void progress_init(progress_t *progress, bool is_crowded) {
  *progress = (progress_t){is_crowded ? 0 : SPINS, is_crowded};
}

void progress_serve_with(progress_t *progress, bool (*serve_messages)(uint64_t polling_at_ns)) {
  if (!progress->is_crowded)
    atomic_store_explicit(&progress->spin_limit, SPINS_WHILE_SERVING, memory_order_relaxed);
  atomic_store_explicit(&progress->serve_messages, serve_messages, memory_order_release);
}

static _Thread_local bool is_background;
static _Thread_local uint64_t shares_core_until; /* a time of clock_ns */

void wait_mark_background(void) { is_background = true; }

static _Thread_local const char *own_routine = "a wait";

void wait_set_routine(const char *routine) { own_routine = routine; }

static _Thread_local uint64_t last_ns_allowed = UINT64_MAX; /* of a wait */

void wait_set_timeout(uint64_t timeout_ns) { last_ns_allowed = timeout_ns - 1; }

void wait_describe_pe(const waiter_t *waiter, wait_text_t *text) {
  wait_text_add_pe(text, waiter->pe);
}

void wait_describe_text(const waiter_t *waiter, wait_text_t *text) {
  snprintf(text->text, sizeof text->text, "%s", (const char *)waiter->subject);
}

static wait_listener_t *wait_listener;

void wait_set_listener(wait_listener_t *listener) { wait_listener = listener; }

bool wait_ask_listener(uint64_t now_ns, bool awaits_program) {
  return wait_listener && wait_listener(now_ns, awaits_program);
}

uint64_t clock_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

struct timespec timespec_of(uint64_t duration) {
  return (struct timespec){(time_t)(duration / 1000000000U), (long)(duration % 1000000000U)};
}

void sleep_ns(uint64_t duration) {
  struct timespec span = timespec_of(duration);
  nanosleep(&span, NULL);
}

/* A yield that takes long has let another thread run. That may be the PE that this one waits for,
 * which polling would only delay. */
static void yield(uint64_t now) {
  sched_yield();
  uint64_t after = clock_ns();
  if (after - now > SWITCH_NS) shares_core_until = after + SHARING_LASTS_NS;
}

static void look_for_deadlock(waiter_t *waiter, uint64_t now) {
  if (now - waiter->looked_ns < DEADLOCK_LOOK_NS || !waiter->progress->look_for_deadlock) return;
  waiter->progress->look_for_deadlock(waiter->routine, waiter->began_ns);
  waiter->looked_ns = clock_ns();
}

static void report(waiter_t *waiter, uint64_t waited_ns) {
  const char *routine = waiter->routine ? waiter->routine : own_routine;
  wait_text_t awaited = {0};
  waiter->describe(waiter, &awaited);
  if (!awaited.text[0]) return; /* all have just come */
  waiter->has_warned = true;
  if (waited_ns > last_ns_allowed)
    long_wait_note_timeout(last_ns_allowed + 1, &awaited);
  else if (!long_wait_report(routine, waited_ns, &awaited))
    return;
  waiter->progress->fail_job(routine);
}

void wait_idle(waiter_t *waiter) {
  const progress_t *progress = waiter->progress;
  if (progress->leave_if_ending && !is_background) progress->leave_if_ending();
  uint64_t now = clock_ns();
  if (!waiter->is_local) waiter->is_given_up = wait_ask_listener(now, waiter->awaits_program);
  if (!waiter->began_ns) waiter->began_ns = waiter->looked_ns = now;
  if (waiter->routine && !is_background) look_for_deadlock(waiter, now);
  if (waiter->describe && progress->fail_job &&
      (now - waiter->began_ns > last_ns_allowed ||
       long_wait_is_due(now - waiter->began_ns, waiter->has_warned)))
    report(waiter, now - waiter->began_ns);
  if (!waiter->since_ns) waiter->since_ns = now;
  uint64_t waited = now - waiter->since_ns;
  bool sleeps = waited >= YIELD_FOR_NS && !waiter->never_sleeps;

  bool (*serve)(uint64_t) = atomic_load_explicit(&progress->serve_messages, memory_order_acquire);
  if (serve && !waiter->is_local) {
    if (serve(sleeps ? 0 : now)) {
      waiter->since_ns = 0;
      return;
    }
    if (waited < POLL_FOR_NS && !progress->is_crowded && now > shares_core_until) return;
  }
  if (sleeps)
    sleep_ns(waited / SLEEP_FRACTION < LONGEST_SLEEP_NS ? waited / SLEEP_FRACTION
                                                        : LONGEST_SLEEP_NS);
  else
    yield(now);
}

void wait_after_failed_test(const progress_t *progress) {
  bool (*serve)(uint64_t) = atomic_load_explicit(&progress->serve_messages, memory_order_acquire);
  if (serve) serve(clock_ns());
  if (progress->is_crowded) sched_yield();
}

void wait_while_equal(_Atomic uint32_t *word, uint32_t value) {
  while (atomic_load_explicit(word, memory_order_acquire) == value)
    syscall(SYS_futex, word, FUTEX_WAIT, value, NULL, NULL, 0);
}

void wait_at_most(_Atomic uint32_t *word, uint32_t value, uint64_t duration_ns) {
  struct timespec span = timespec_of(duration_ns);
  syscall(SYS_futex, word, FUTEX_WAIT, value, &span, NULL, 0);
}

void wait_wake_all(_Atomic uint32_t *word) {
  syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
