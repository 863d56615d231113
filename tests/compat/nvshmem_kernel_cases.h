// NVSHMEM's calls in kernels. Each case runs in a job that nvshmem_init has started.
#ifndef TESTS_COMPAT_NVSHMEM_KERNEL_CASES_H
#define TESTS_COMPAT_NVSHMEM_KERNEL_CASES_H

#include "fixture.h"

namespace nv {

static_assert(NVSHMEM_TEAM_INVALID == -1 && NVSHMEM_TEAM_WORLD == 0 && NVSHMEMX_TEAM_NODE == 2);

template <typename T>
T *zeros(size_t count) {
  void *items = nvshmem_calloc(count, sizeof(T));
  CHECK(items);
  return static_cast<T *>(items);
}

inline void comparisons_and_signals() {
  auto *word = zeros<int>(1);
  auto *signals = zeros<uint64_t>(2);
  store(signals, {10, 10});
  launch(
      1, 1, KERNEL {
        const int codes[] = COMPARISONS(NVSHMEM);
        for (int which = 0; which < 6; which++)
          for (int value = -1; value <= 1; value++)
            HOLDS(nvshmem_int_test(word, codes[which], value) == compare(0, which, value));
        nvshmemx_signal_op(&signals[0], 20, NVSHMEM_SIGNAL_SET, step_from_me(1));
        nvshmemx_signal_op(&signals[1], 20, NVSHMEM_SIGNAL_ADD, step_from_me(1));
        nvshmem_uint64_wait_until_all(signals, 2, nullptr, NVSHMEM_CMP_GE, 20);
        HOLDS(nvshmem_signal_fetch(&signals[0]) == 20);
        HOLDS(nvshmem_signal_wait_until(&signals[1], NVSHMEM_CMP_NE, 0) == 30);
      });
  nvshmem_free(signals);
  nvshmem_free(word);
}

inline void copies_at_every_scope() {
  auto *words = zeros<int>(12);
  auto *signal = zeros<uint64_t>(1);
  store(words, {me, 100 + me});
  launch(
      1, THREADS_PER_BLOCK, KERNEL {
        const int next = step_from_me(1);
        nvshmemx_int_put_signal_nbi_block(&words[2], words, 2, signal, 1, NVSHMEM_SIGNAL_ADD, next);
        nvshmemx_iput32_block(&words[4], words, 2, 1, 2, next);
        if (thread() < shmemi_shape().width) nvshmemx_get32_warp(&words[7], words, 2, next);
        if (thread() == 0) {
          nvshmem_int_p(&words[9], nvshmem_my_pe(), next);
          nvshmem_int_atomic_add(&words[10], nvshmem_n_pes(), next);
          nvshmem_signal_wait_until(signal, NVSHMEM_CMP_EQ, 1);
          words[11] = words[3];
        }
        nvshmemx_barrier_all_block();
      });
  CHECK(fetch(words, 12) == std::vector<int>{me, 100 + me, left, 100 + left, left, 0, 100 + left,
                                             right, 100 + right, left, npes, 100 + left});
  nvshmem_free(signal);
  nvshmem_free(words);
}

inline void collectives_on_a_reversed_team() {
  auto *source = zeros<int>(MOST_PES);
  auto *dest = zeros<int>(MOST_PES + 3);
  nvshmem_team_t team = NVSHMEM_TEAM_INVALID;
  CHECK_EQ(nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, npes - 1, -1, npes, nullptr, 0, &team),
           0);
  std::vector<int> pieces(MOST_PES);
  for (int rank = 0; rank < npes; rank++) pieces[rank] = 10 * rank + me;
  store(source, pieces);
  const int on_node = shmem_team_n_pes(SHMEM_TEAM_SHARED);
  launch(
      1, THREADS_PER_BLOCK, KERNEL {
        HOLDS(nvshmem_team_n_pes(NVSHMEMX_TEAM_NODE) == on_node);
        HOLDS(nvshmem_team_my_pe(NVSHMEM_TEAM_INVALID) == -1);
        HOLDS(nvshmem_team_translate_pe(team, 0, NVSHMEM_TEAM_WORLD) == nvshmem_n_pes() - 1);
        nvshmemx_int_sum_reduce_block(team, &dest[0], source, 1);
        nvshmemx_int_min_reducescatter_block(team, &dest[1], source, 1);
        nvshmemx_int_broadcast_block(team, &dest[2], source, 1, 0);
        nvshmemx_int_fcollect_block(team, &dest[3], source, 1);
        nvshmemx_barrier_block(team);
      });
  std::vector<int> expected = {npes * (npes - 1) / 2, 10 * (npes - 1 - me), npes - 1};
  for (int pe = npes - 1; pe >= 0; pe--) expected.push_back(pe);
  CHECK(fetch(dest, expected.size()) == expected);
  nvshmem_team_destroy(team);
  nvshmem_free(dest);
  nvshmem_free(source);
}

// `own` is device memory outside the heaps. Kernels store there themselves, while static data
// still takes the host.
inline void own_pe_takes_any_device_memory(long *own) {
  static long word;
  long *on_host = &word;
  launch(
      1, 1, KERNEL {
        uint64_t before = requests_so_far();
        nvshmem_long_p(own, 41, nvshmem_my_pe());
        HOLDS(nvshmem_long_atomic_fetch_inc(own, nvshmem_my_pe()) == 41);
        HOLDS(requests_so_far() == before && !nvshmem_ptr(own, nvshmem_my_pe()));
        nvshmem_long_p(on_host, 7, nvshmem_my_pe());
#ifdef SHMEMI_IN_KERNEL
        HOLDS(requests_so_far() > before);
#endif
      });
  CHECK_EQ(fetch(own, 1)[0], 42);
  CHECK_EQ(word, 7);
}

inline void run_kernel_cases() {
  comparisons_and_signals();
  copies_at_every_scope();
  collectives_on_a_reversed_team();
}

}  // namespace nv

#endif
