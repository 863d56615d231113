/* Waiting without wasting a core: spin briefly, then yield, then sleep for ever longer. */
#ifndef BASE_WAIT_H
#define BASE_WAIT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts as zeros, for one wait. */
typedef struct {
  uint32_t spins;
  bool is_local; /* waits for this process or its GPU, perhaps under a lock: serves no messages */
  uint64_t since_ns;
} waiter_t;

/* How long to spin: 0 where PEs outnumber cores, since the awaited PE may need this one. */
extern uint32_t wait_spin_limit;

/* on_idle is called by every wait that has stopped spinning, and need not return. */
void wait_configure(bool crowded, void (*on_idle)(void));

/* For the library's own threads, which never call on_idle. */
void wait_mark_background(void);

/* From now on waits call serve, which returns whether it found work. */
void wait_serve_with(bool (*serve)(void));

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
  if (waiter->spins < wait_spin_limit) {
    waiter->spins++;
    wait_relax();
    return false;
  }
  wait_idle(waiter);
  return true;
}

/* For a test that failed: the program is probably polling it. */
void wait_after_failed_test(void);

uint64_t clock_ns(void);
void sleep_ns(uint64_t duration);

/* Sleeps while *word holds value. The word may be shared between processes. */
void wait_while_equal(_Atomic uint32_t *word, uint32_t value);
void wait_at_most(_Atomic uint32_t *word, uint32_t value, uint64_t duration_ns);
void wait_wake_all(_Atomic uint32_t *word);

#endif
