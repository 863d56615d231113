/* The steps of a polling loop, by which a long wait explains itself and ends with the job. A wait
 * keeps one word for them, which starts at 0:
 *
 *   | polls, which wrap | ... | has warned | the tick at which it became long |
 *
 * Only when the polls wrap does it look at the host's clock. See device_state/watchdog.c. */
#ifndef SHMEMI_COMM_WATCHDOG_H
#define SHMEMI_COMM_WATCHDOG_H

#include "../arch/atomics.h"
#include "job.h"
#include "scope.h"

/* Counts a poll, and returns whether to call shmemi_wait_check. A CPU's poll may take a time slice.
 */
SHMEMI_ALWAYS_INLINE bool shmemi_wait_count(uint32_t *polls) {
#ifdef SHMEMI_ON_CPU
  const uint32_t one = 1U << 28;
  shmemi_pause();
#else
  const uint32_t one = 1U << 22;
#endif
  return SHMEMI_UNLIKELY((*polls += one) < one);
}

#ifdef SHMEMI_IN_KERNEL
/* A trap ends the whole grid, so no thread goes on with a wrong value. On HIP it would abort the
 * process, and change its exit status. */
SHMEMI_ALWAYS_INLINE void shmemi_end_kernel(void) {
#if defined(SHMEMI_ON_CUDA)
#ifdef SHMEMI_IN_LIBRARY /* In a program's kernels, this would cost up to 8 registers. */
  if (shmemi_word_load_relaxed(&shmemi_job.watchdog->spares_context, 4)) asm volatile("exit;");
#endif
  __trap();
#elif defined(SHMEMI_ON_HIP)
  asm volatile("s_endpgm");
#endif
}

/* Where that is no trap, a block's other threads would go on with a value that their leader has
 * never given. All threads of the scope call this. */
SHMEMI_ALWAYS_INLINE void shmemi_end_with_leader(shmemi_scope_t scope, bool leads) {
#if defined(SHMEMI_ON_HIP) || (defined(SHMEMI_ON_CUDA) && defined(SHMEMI_IN_LIBRARY))
  if (scope == SHMEMI_BY_BLOCK && !__syncthreads_or(leads)) shmemi_end_kernel();
#endif
  (void)scope, (void)leads;
}

/* Of the threads that come while the host has no report to read, one writes its own. */
SHMEMI_ALWAYS_INLINE void shmemi_wait_report(const char *routine, shmemi_awaited_t awaited,
                                             uint32_t waited) {
  shmemi_watchdog_t *shared =
      (shmemi_watchdog_t *)(uintptr_t)shmemi_no_hoist64((uintptr_t)shmemi_job.watchdog);
  uint32_t read = (uint32_t)shmemi_word_load_acquire(&shared->reports_read, 4);
  if (!shmemi_cas_relaxed(shmemi_job.reports_claimed, read, read + 1)) return;
  shared->waited = waited;
  shared->awaited = awaited;
  uint32_t length = 0;
  SHMEMI_NO_UNROLL
  for (; length < sizeof shared->routine - 1 && routine[length]; length++)
    shared->routine[length] = routine[length];
  shared->routine[length] = '\0';
  shmemi_system_fence();
  shmemi_word_store_relaxed(&shared->reports_written, read + 1, 4);
}
#endif

SHMEMI_ALWAYS_INLINE void shmemi_wait_check(uint32_t *polls, const char *routine,
                                            shmemi_awaited_t awaited) {
#ifdef SHMEMI_IN_KERNEL
  const uint32_t has_warned = SHMEMI_LAST_TICK + 1;
  if (!shmemi_job.watchdog) return;
  uint32_t now = (uint32_t)shmemi_word_load_relaxed(&shmemi_job.watchdog->clock, 4);
  if (now == SHMEMI_JOB_ENDS) {
    shmemi_end_kernel();
    return;
  }
  if (!*polls) {
    *polls = now;
    shmemi_word_store_relaxed(&shmemi_job.watchdog->has_seen_wait, 1, 4);
  }
  uint32_t waited = (now - *polls) & SHMEMI_LAST_TICK;
  if (waited >= shmemi_job.warning_ticks && !(*polls & has_warned))
    *polls |= has_warned;
  else if (!waited || waited < shmemi_word_load_relaxed(&shmemi_job.watchdog->timeout_ticks, 4))
    return;
  shmemi_wait_report(routine, awaited, waited);
#else
  *polls = shmemi_cpu_wait(SHMEMI_JOB_LAYOUT, routine, &awaited, *polls);
#endif
}

#endif
