// What the cases of both headers share. The file that includes this defines THREADS_PER_BLOCK and
// launch(blocks, threads, body).
#ifndef TESTS_COMPAT_FIXTURE_H
#define TESTS_COMPAT_FIXTURE_H

#include <nvshmem.h>
#include <nvshmemx.h>

#include <rocshmem/rocshmem.hpp>

constexpr shmemx_mem_t MEMORIES[] = {SHMEMX_MEM_DEVICE};

#include "kernel_fixture.h"

// The most PEs that the arrays of the cases have room for.
constexpr int MOST_PES = 8;

// The comparisons of one header, in the order of compare().
#define COMPARISONS(P) \
  { P##_CMP_EQ, P##_CMP_NE, P##_CMP_GT, P##_CMP_GE, P##_CMP_LT, P##_CMP_LE }

// Fills the harness's variables in a job that another header has started.
inline void learn_numbers() {
  harness_start();
  shmem_finalize();
  CHECK_LE(npes, MOST_PES);
}

// Stores into symmetric memory of any kind, and waits for all PEs to have done so.
template <typename T>
void store(T *dest, const std::vector<T> &items) {
  shmem_putmem(dest, items.data(), items.size() * sizeof(T), me);
  shmem_barrier_all();
}

// How many requests kernels have made of the host. A CPU thread makes none.
SHMEMI_INLINE uint64_t requests_so_far() {
#ifdef SHMEMI_IN_KERNEL
  return shmemi_word_load_relaxed(shmemi_job.tickets, sizeof(uint64_t));
#else
  return 0;
#endif
}

// The six comparisons, in the order that C++ spells them: ==, !=, >, >=, <, <=.
template <typename T>
SHMEMI_ANYWHERE bool compare(T found, int which, T wanted) {
  const bool results[] = {found == wanted, found != wanted,  (found > wanted),
                          found >= wanted, (found < wanted), found <= wanted};
  return results[which];
}

#endif
