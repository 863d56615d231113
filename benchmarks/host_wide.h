/* The rows that host_wide.c and mpi_host_wide.c share. Each of them defines the calls below. */
#ifndef BENCHMARKS_HOST_WIDE_H
#define BENCHMARKS_HOST_WIDE_H

#include <string.h>

#include "report.h"

static void barrier(void);
static void broadcast(int words, long step);
static void alltoall(int words, long step);
static void fcollect(int words, long step);
static void *allocate(size_t size);
static void deallocate(void *block);

enum { ROUNDS = 5, MIB = 1 << 20, TABLE_BYTES = 512 * MIB, WORDS_IN_64_KIB = 8192 };

static const char *library;
static int me, npes;
static long *source, *dest;

static void report_row(const char *what, const char *unit, double value) {
  char name[128];
  snprintf(name, sizeof name, "%s, %d PEs", what, npes);
  if (me == 0) report(name, unit, library, value);
}

/* The nanoseconds for each step, until the last PE is done. */
static double time_round(void (*run)(long count), long count) {
  barrier();
  double start = now_ns();
  run(count);
  barrier();
  return (now_ns() - start) / (double)count;
}

static double median_round(void (*run)(long count), long count) {
  double times[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) times[round] = time_round(run, count);
  return median(times, ROUNDS);
}

static void measure(const char *what, void (*run)(long count), long count) {
  report_row(what, "ns", median_round(run, count));
}

#define STEPS(name, ...)                        \
  static void name(long count) {                \
    for (long step = 0; step < count; step++) { \
      __VA_ARGS__;                              \
    }                                           \
  }

/* clang-format off */
STEPS(barriers, barrier())
STEPS(broadcast_word, broadcast(1, step); barrier())
STEPS(broadcast_large, broadcast(MIB / sizeof(long), step); barrier())
STEPS(alltoall_word, alltoall(1, step))
STEPS(alltoall_large, alltoall(WORDS_IN_64_KIB, step))
STEPS(fcollect_word, fcollect(1, step))
STEPS(fcollect_large, fcollect(WORDS_IN_64_KIB, step))
/* clang-format on */

static void measure_collectives(void) {
  size_t words = MIB / sizeof(long) + (size_t)npes * WORDS_IN_64_KIB;
  source = allocate(words * sizeof(long));
  dest = allocate(words * sizeof(long));
  require(source && dest, "the buffers fit");
  for (size_t i = 0; i < words; i++) source[i] = dest[i] = me;
  measure("barrier between collectives", barriers, 2000);
  measure("broadcast of 8 B + barrier", broadcast_word, 1000);
  measure("broadcast of 1 MiB + barrier", broadcast_large, 20);
  measure("alltoall of 8 B", alltoall_word, 1000);
  measure("alltoall of 64 KiB", alltoall_large, 20);
  measure("fcollect of 8 B", fcollect_word, 1000);
  measure("fcollect of 64 KiB", fcollect_large, 20);
  for (int pe = 0; pe < npes; pe++)
    require(dest[(size_t)pe * WORDS_IN_64_KIB] == pe, "fcollect has every PE's part");
}

static void use_large_block(long count) {
  for (long step = 0; step < count; step++) {
    volatile char *block = allocate(TABLE_BYTES);
    require(block != NULL, "the large block fits");
    for (size_t at = 0; at < TABLE_BYTES; at += 4096) block[at] = 1;
    deallocate((void *)block);
  }
}

static void measure_large_block(void) {
  report_row("malloc + touch + free of 512 MiB", "ms", median_round(use_large_block, 1) / 1e6);
}

#endif
