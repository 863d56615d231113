/* Cases that run inside a job. A program runs the one that its argument names, or else all. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include <shmemx.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "check.h"

#ifdef __cplusplus
extern "C" {
#endif

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* This PE, and its neighbours in a ring. */
extern int me, npes, right, left;

void harness_add(const char *name, void (*run)(void), bool is_started);
/* shmem_init, and the variables above. */
void harness_start(void);
__attribute__((noreturn)) void harness_skip(const char *reason);

/* The same numbers on every PE, from the same state. */
uint64_t next_random(uint64_t *state);
/* Bytes that depend on the tag and on their place. */
void fill(void *bytes, size_t size, uint64_t tag);
bool is_filled(const void *bytes, size_t size, uint64_t tag);
/* A figure of /proc/self/status in bytes, such as "VmLck". */
size_t process_figure(const char *name);
/* Whether code at this address is the library's own. It allocates nothing. */
bool is_in_library(const void *code);

/* Whether this PE shares memory with that one. */
bool is_near(int pe);

/* The team of the first `size` PEs in the order 1, 0, 3, 2 and so on, which they alone make. */
shmem_team_t shuffled_team(int size);

/* How much MPI's own pools may grow in a job between nodes. A leak of communicators is larger. */
size_t mpi_pool_allowance(void);

#ifdef __cplusplus
}
#endif

#define HARNESS_CASE(name, is_started)                        \
  static void name(void);                                     \
  __attribute__((constructor)) static void add_##name(void) { \
    harness_add(#name, name, is_started);                     \
  }                                                           \
  static void name(void)

/* Runs between shmem_init and shmem_finalize. */
#define CASE(name) HARNESS_CASE(name, true)
/* Runs only when named, and starts the library itself. */
#define SCENARIO(name) HARNESS_CASE(name, false)

#endif
