/* A benchmark prints one line for each figure. scripts/benchmark makes the table. */
#ifndef BENCHMARKS_REPORT_H
#define BENCHMARKS_REPORT_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define US "SlabSHMEM"

static inline void report(const char *what, const char *unit, const char *who, double value) {
  printf("figure\t%s\t%s\t%s\t%.6g\n", what, unit, who, value);
  fflush(stdout);
}

static inline void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "the benchmark's check failed: %s\n", what);
  exit(1);
}

static inline double now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline double median(double *values, size_t count) {
  qsort(values, count, sizeof *values, compare_doubles);
  return values[count / 2];
}

static inline uint64_t next_random(uint64_t *state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return *state >> 32;
}

/* 16 bytes to 64 KiB, with each power of two about as likely as another. */
static inline size_t random_size(uint64_t *state) {
  size_t units = (size_t)1 << next_random(state) % 12;
  return 16 * (units + (next_random(state) & (units - 1)));
}

#endif
