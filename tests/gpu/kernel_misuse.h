// Kernels that do wrong. jobs_test.cpp runs them, and reads the message.
#ifndef TESTS_KERNEL_MISUSE_H
#define TESTS_KERNEL_MISUSE_H

#include "kernel_fixture.h"

template <typename Body>
void misuse(const char *strategy, Body body) {
  harness_start();
  Heap heap;
  shmemx_slab_t slab = heap.slab(strategy, MIB);
  long *words = heap.zeros<long>(4);
  launch(
      1, 1, KERNEL { body(slab, words); });
}

#define KERNEL_MISUSE(name, strategy, ...)                                 \
  SCENARIO(name) {                                                         \
    misuse(strategy, [] SHMEMI_ANYWHERE(shmemx_slab_t slab, long *words) { \
      (void)slab, (void)words;                                             \
      __VA_ARGS__;                                                         \
    });                                                                    \
  }
#define FREE_TWICE                            \
  shmemx_slab_malloc(slab, 64);               \
  void *taken = shmemx_slab_malloc(slab, 64); \
  shmemx_slab_free(slab, taken);              \
  shmemx_slab_free(slab, taken)
#define OVERRUN                                                       \
  auto *taken = static_cast<char *>(shmemx_slab_calloc(slab, 1, 61)); \
  taken[61] = 0;                                                      \
  shmemx_slab_free(slab, taken)
// The memory comes back in a block of another size, and the store is far from either's start.
#define STORE_AFTER_FREE                                              \
  auto *taken = static_cast<char *>(shmemx_slab_malloc(slab, 20000)); \
  shmemx_slab_free(slab, taken);                                      \
  taken[19999] = 0;                                                   \
  while (shmemx_slab_malloc(slab, 100000)) continue
#define SLAB_MISUSES(strategy)                                 \
  KERNEL_MISUSE(double_free_##strategy, #strategy, FREE_TWICE) \
  KERNEL_MISUSE(overrun_##strategy, #strategy, OVERRUN)        \
  KERNEL_MISUSE(stale_store_##strategy, #strategy, STORE_AFTER_FREE)

// clang-format off
KERNEL_MISUSE(bad_pe, nullptr, shmemx_dev_long_p(words, 1, 7))
KERNEL_MISUSE(bad_address, nullptr, shmemx_dev_long_atomic_inc(reinterpret_cast<long *>(4096), step_from_me(1)))
KERNEL_MISUSE(overrun, nullptr, shmemx_dev_putmem(words, slab.base, 40, step_from_me(1)))
KERNEL_MISUSE(foreign_free, nullptr, shmemx_slab_free(slab, words))
KERNEL_MISUSE(foreign_offset, nullptr, shmemx_slab_offset(slab, slab.base + MIB + 1))
SLAB_MISUSES(finebins)
SLAB_MISUSES(dlmalloc)
KERNEL_MISUSE(double_free_single, "single", FREE_TWICE)
KERNEL_MISUSE(overrun_single, "single", OVERRUN)
KERNEL_MISUSE(overrun_realloc, "pow2bins", auto *taken = static_cast<char *>(shmemx_slab_malloc(slab, 64)); taken[72] = 0; shmemx_slab_realloc(slab, taken, 65))
KERNEL_MISUSE(long_wait, nullptr, for (int i = 0; shmemx_dev_my_pe() && i < 200000; i++) shmemi_pause(); shmemx_dev_barrier_all())
KERNEL_MISUSE(small_and_large, nullptr, shmemx_dev_char_sum_reduce(SHMEM_TEAM_WORLD, slab.base, slab.base, shmemx_dev_my_pe() ? 8 : 8000))
KERNEL_MISUSE(sum_and_barrier, nullptr, if (shmemx_dev_my_pe()) shmemx_dev_barrier_all(); else shmemx_dev_long_sum_reduce(SHMEM_TEAM_WORLD, words, words, 1))
// clang-format on

// The first PE's two blocks stay in their calls, since the other never comes.
SCENARIO(two_callers_on_one_team) {
  harness_start();
  Heap heap;
  long *words = heap.zeros<long>(2);
  if (me == 0)
    launch(
        2, 1, KERNEL { shmemx_dev_long_sum_reduce(SHMEM_TEAM_WORLD, words, words + 1, 1); });
  shmem_sync_all();
}

SCENARIO(put_outside_the_team) {
  harness_start();
  Heap heap(MEMORIES[0], SHMEM_TEAM_SHARED);
  long *word = heap.zeros<long>(1);
  launch(
      1, 1, KERNEL { shmemx_dev_long_p(word, 1, step_from_me(1)); });
}

#endif
