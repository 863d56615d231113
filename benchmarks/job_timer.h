/* Times a loop that all PEs of a job run at once. */
#ifndef BENCHMARKS_JOB_TIMER_H
#define BENCHMARKS_JOB_TIMER_H

#include <shmem.h>

#include "report.h"

enum { ROUNDS = 7 };

/* Doubles its count until a round takes least_ns on PE 0. Gives the median of the later rounds, for
 * each step. */
static inline double ns_per_step(void (*run)(long count), double least_ns) {
  static double elapsed;
  double times[ROUNDS];
  long count = 2;
  for (int round = 0; round < ROUNDS;) {
    shmem_barrier_all();
    double start = now_ns();
    run(count);
    shmem_barrier_all();
    elapsed = now_ns() - start;
    shmem_barrier_all();
    double agreed = shmem_double_g(&elapsed, 0);
    if (!round && agreed < least_ns)
      count *= 2;
    else
      times[round++] = agreed / (double)count;
  }
  return median(times, ROUNDS);
}

#endif
