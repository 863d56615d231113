/* Waiting without wasting a core: spin briefly, then yield, then sleep for ever longer. */
#ifndef BASE_WAIT_H
#define BASE_WAIT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "base/long_wait.h"

/* What must go on while a thread waits. Higher layers fill in the functions, which may be NULL. */
typedef struct {
  _Atomic uint32_t spin_limit; /* 0 where PEs outnumber cores: the awaited PE may need this one */
  bool is_crowded;
  /* Exits the process if another PE has ended the job. */
  void (*leave_if_ending)(void);
  /* Ends the job over a fault that has no caller to return to, with this thread's cause. */
  void (*fail_job)(const char *routine);
  /* Serves other PEs' messages, and returns whether there were any. A caller that will call
   * again at once passes the time, which lets the progress thread rest. Otherwise it passes 0. */
  bool (*_Atomic serve_messages)(uint64_t polling_at_ns);
  /* Waits until the requests that kernels have left for the host have been started. */
  void (*await_kernel_requests)(void);
  /* Ends the job if nobody is left to end this wait, which the time of its beginning identifies. */
  void (*look_for_deadlock)(const char *routine, uint64_t began_ns);
  /* Makes the kernels that wait end, since the job does. */
  void (*_Atomic stop_kernels)(bool spares_context);
  /* Jumps out of the library when the job fails. NULL unless the process outlives that. */
  void (*_Atomic escape)(void);
} progress_t;

void progress_init(progress_t *progress, bool is_crowded);
/* Also shortens the spinning, since a message may be what the wait needs. */
void progress_serve_with(progress_t *progress, bool (*serve_messages)(uint64_t polling_at_ns));

/* The state of one wait. */
typedef struct waiter {
  const progress_t *progress;
  bool is_local; /* waits for this process or its GPU, perhaps under a lock: serves no messages */
  bool never_sleeps;   /* for a transfer that moves only while it is polled */
  bool awaits_program; /* waits for another PE's program, under no lock that a put needs */
  const char *routine; /* set only if nothing but another PE's program can end the wait */

  /* Says what it waits for, from the two fields that follow. A loop that waits for work has none,
   * and is never reported. */
  void (*describe)(const struct waiter *waiter, wait_text_t *text);
  const void *subject;
  int pe;

  /* The rest start as zeros. */
  uint32_t spins;
  uint64_t since_ns; /* of the last message that it served, or its beginning */
  uint64_t began_ns, looked_ns;
  bool has_warned;
  bool is_given_up; /* the listener wants it to end; a wait that cannot end early ignores this */
} waiter_t;

/* For a waiter's initializer. */
#define WAITS_FOR_PE(number) .describe = wait_describe_pe, .pe = (number)
#define WAITS_FOR(text) .describe = wait_describe_text, .subject = (text)
void wait_describe_pe(const waiter_t *waiter, wait_text_t *text);
void wait_describe_text(const waiter_t *waiter, wait_text_t *text);

/* Names the routine of this thread's later waits, where their waiters name none. */
void wait_set_routine(const char *routine);

/* Fails the job if one of this thread's later waits lasts so long. 0 means never. */
void wait_set_timeout(uint64_t timeout_ns);

/* Lets a language run its signal handlers during a wait. Returns whether to give the wait up. */
typedef bool wait_listener_t(uint64_t now_ns, bool awaits_program);
void wait_set_listener(wait_listener_t *listener);
/* Calls it, if there is one. wait_idle does so itself. */
bool wait_ask_listener(uint64_t now_ns, bool awaits_program);

/* For the library's own threads, which must not run the program's exit handlers. */
void wait_mark_background(void);

/* One step of a wait that is past spinning: serves messages, and yields or sleeps. */
void wait_idle(waiter_t *waiter);

static inline void wait_relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

/* One step of a polling loop. Returns whether the wait has become long. */
static inline bool wait_step(waiter_t *waiter) {
  if (waiter->spins < atomic_load_explicit(&waiter->progress->spin_limit, memory_order_relaxed)) {
    waiter->spins++;
    wait_relax();
    return false;
  }
  wait_idle(waiter);
  return true;
}

/* For a test that failed: the program is probably polling it. */
void wait_after_failed_test(const progress_t *progress);

uint64_t clock_ns(void);
struct timespec timespec_of(uint64_t duration);
void sleep_ns(uint64_t duration);

/* Sleeps while *word holds value. The word may be shared between processes. */
void wait_while_equal(_Atomic uint32_t *word, uint32_t value);
void wait_at_most(_Atomic uint32_t *word, uint32_t value, uint64_t duration_ns);
void wait_wake_all(_Atomic uint32_t *word);

#endif
