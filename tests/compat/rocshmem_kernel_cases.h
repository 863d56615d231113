// rocSHMEM's calls in kernels. Each case runs in a job that rocshmem_init has started.
#ifndef TESTS_COMPAT_ROCSHMEM_KERNEL_CASES_H
#define TESTS_COMPAT_ROCSHMEM_KERNEL_CASES_H

#include <cmath>

#include "fixture.h"

// Outside the namespace, the handles work with and without its name.
SHMEMI_INLINE bool handles_are_the_standard_ones() {
  auto team = ROCSHMEM_TEAM_INVALID;
  team = rocshmem::ROCSHMEM_TEAM_WORLD;
  return team == SHMEM_TEAM_WORLD && rocshmem::ROCSHMEM_TEAM_SHARED == SHMEM_TEAM_SHARED &&
         ROCSHMEM_CTX_DEFAULT != rocshmem::ROCSHMEM_CTX_INVALID &&
         ROCSHMEM_CTX_DEFAULT.ctx_opaque && !ROCSHMEM_CTX_INVALID.ctx_opaque;
}

namespace roc {

using namespace rocshmem;

template <typename T>
T *zeros(size_t count) {
  void *items = rocshmem_calloc(count, sizeof(T));
  CHECK(items);
  return static_cast<T *>(items);
}

inline void any_headers_constants_keep_their_meaning() {
  auto *word = zeros<int>(1);
  auto *signals = zeros<uint64_t>(5);
  store(signals, {10, 10, 10, 10, 0});
  launch(
      1, 1, KERNEL {
        HOLDS(handles_are_the_standard_ones());
        const int headers[][6] = {COMPARISONS(SHMEM), COMPARISONS(ROCSHMEM), COMPARISONS(NVSHMEM)};
        for (const int *codes : headers) {
          for (int which = 0; which < 6; which++) {
            for (int value = -1; value <= 1; value++) {
              const int expected = compare(0, which, value);
              HOLDS(shmemx_dev_int_test(word, codes[which], value) == expected);
              HOLDS(rocshmem_int_test(word, codes[which], value) == expected);
              HOLDS(nvshmem_int_test(word, codes[which], value) == expected);
            }
          }
        }
        const int next = step_from_me(1);
        rocshmem_putmem_signal(word, word, 0, &signals[0], 1, NVSHMEM_SIGNAL_SET, next);
        nvshmem_putmem_signal(word, word, 0, &signals[1], 1, ROCSHMEM_SIGNAL_SET, next);
        rocshmem_putmem_signal(word, word, 0, &signals[2], 1, SHMEM_SIGNAL_ADD, next);
        shmemx_dev_putmem_signal(word, word, 0, &signals[3], 1, ROCSHMEM_SIGNAL_ADD, next);
        rocshmem_signal_add(&signals[4], 3, next);
        rocshmem_barrier();
      });
  CHECK(fetch(signals, 5) == std::vector<uint64_t>{1, 1, 11, 11, 3});
  rocshmem_free(signals);
  rocshmem_free(word);
}

inline void waits_compare_as_numbers() {
  auto *reals = zeros<float>(4);
  auto *bytes = zeros<signed char>(1);
  auto *halves = zeros<shmemx_half_t>(1);
  store(reals, {-0.0F, -2.5F, NAN, 0});
  launch(
      1, 1, KERNEL {
        const int next = step_from_me(1);
        rocshmem_float_p(&reals[3], 7, next);
        rocshmem_schar_p(bytes, -3, next);
        rocshmem_half_p(halves, shmemx_half_t{0xc000}, next);  // -2
        rocshmem_float_wait_until(&reals[3], ROCSHMEM_CMP_GT, 6.5F);
        rocshmem_schar_wait_until(bytes, ROCSHMEM_CMP_LT, 0);
        rocshmem_half_wait_until(halves, ROCSHMEM_CMP_LT, shmemx_half_t{0xbc00});  // -1
        HOLDS(rocshmem_uint8_test(reinterpret_cast<uint8_t *>(bytes), ROCSHMEM_CMP_GT, 200));
        const int codes[] = COMPARISONS(ROCSHMEM);
        for (int which = 0; which < 6; which++)
          for (int i = 0; i < 4; i++)
            HOLDS(rocshmem_float_test(&reals[i], codes[which], 0) ==
                  compare(reals[i], which, 0.0F));

        const int without_nan[] = {0, 0, 1, 0};
        const int none[] = {1, 1, 1, 1};
        const float wanted[] = {1, -2.5F, 0, 7};
        size_t indices[4];
        rocshmem_float_wait_until_all(reals, 4, without_nan, ROCSHMEM_CMP_LE, 7);
        HOLDS(!rocshmem_float_test_all(reals, 4, nullptr, ROCSHMEM_CMP_LE, 7));
        HOLDS(rocshmem_float_wait_until_any(reals, 4, nullptr, ROCSHMEM_CMP_LT, 0) == 1);
        HOLDS(rocshmem_float_wait_until_any(reals, 4, none, ROCSHMEM_CMP_LT, 0) == SIZE_MAX);
        HOLDS(rocshmem_float_wait_until_some_vector(reals, 4, indices, nullptr, ROCSHMEM_CMP_EQ,
                                                    wanted) == 2);
        HOLDS(indices[0] == 1 && indices[1] == 3);
      });
  rocshmem_free(halves);
  rocshmem_free(bytes);
  rocshmem_free(reals);
}

inline void reductions_of_the_newer_kinds() {
  auto *chars = zeros<char>(2);
  auto *ints = zeros<int>(MOST_PES + 1);
  auto *halves = zeros<shmemx_bfloat16_t>(2);
  std::vector<int> pieces(MOST_PES);
  for (int pe = 0; pe < npes; pe++) pieces[pe] = 10 * pe + me;
  store(ints, pieces);
  store(chars, {static_cast<char>(1 << me)});
  store(halves, {{shmemi_narrow_to_bfloat16(static_cast<float>(me + 1))}});
  launch(
      1, THREADS_PER_BLOCK, KERNEL {
        const rocshmem_ctx_t ctx = ROCSHMEM_CTX_DEFAULT;
        rocshmem_ctx_char_xor_reduce_wg(ctx, ROCSHMEM_TEAM_WORLD, &chars[1], chars, 1);
        rocshmem_ctx_int_max_reduce_scatter_wg(ctx, ROCSHMEM_TEAM_WORLD, &ints[MOST_PES], ints, 1);
        rocshmem_ctx_bfloat16_sum_reduce_wg(ctx, ROCSHMEM_TEAM_WORLD, &halves[1], halves, 1);
        rocshmem_barrier_wg();
      });
  CHECK_EQ(fetch(chars, 2)[1], static_cast<char>((1 << npes) - 1));
  CHECK_EQ(fetch(&ints[MOST_PES], 1)[0], 10 * me + npes - 1);
  CHECK_EQ(2 * shmemi_widen_bfloat16(fetch(halves, 2)[1].bits), npes * (npes + 1));
  rocshmem_free(halves);
  rocshmem_free(ints);
  rocshmem_free(chars);
}

// PE i has (i + j) % 3 numbers for PE j. It keeps its pieces in reverse order, at places of its
// own.
inline void alltoallv_follows_both_sides_displacements() {
  constexpr int ROOM = 5 * MOST_PES;
  auto *source = zeros<int>(ROOM);
  auto *dest = zeros<int>(ROOM);
  std::vector<int> sent(ROOM);
  std::vector<int> expected(ROOM);
  for (int pe = 0; pe < npes; pe++) {
    for (int i = 0; i < (me + pe) % 3; i++) {
      sent[me + 4 * (npes - 1 - pe) + i] = 100 * me + 10 * pe + i + 1;
      expected[3 * pe + i] = 100 * pe + 10 * me + i + 1;
    }
  }
  store(source, sent);
  launch(
      1, THREADS_PER_BLOCK, KERNEL {
        const size_t own = rocshmem_my_pe();
        const size_t all = rocshmem_n_pes();
        size_t counts[MOST_PES] = {};
        size_t source_displs[MOST_PES] = {};
        size_t dest_displs[MOST_PES] = {};
        for (size_t pe = 0; pe < all; pe++) {
          counts[pe] = (own + pe) % 3;
          source_displs[pe] = own + 4 * (all - 1 - pe);
          dest_displs[pe] = 3 * pe;
        }
        rocshmem_int_alltoallv_wg(ROCSHMEM_TEAM_WORLD, dest, counts, dest_displs, source, counts,
                                  source_displs);
      });
  CHECK(fetch(dest, ROOM) == expected);
  rocshmem_free(dest);
  rocshmem_free(source);
}

inline void alltoallv_works_in_place() {
  constexpr int STEP = 50;
  auto *data = zeros<int>(STEP * MOST_PES);
  std::vector<int> sent(STEP * MOST_PES);
  std::vector<int> expected(sent);
  for (int pe = 0; pe < npes; pe++) {
    for (int i = 0; i < (me + pe) % 3 * 21; i++) {
      sent[me + STEP * pe + i] = 1000 * me + 100 * pe + i + 1;
      expected[me + STEP * pe + i] = 1000 * pe + 100 * me + i + 1;
    }
  }
  store(data, sent);
  launch(
      1, THREADS_PER_BLOCK, KERNEL {
        size_t counts[MOST_PES] = {};
        size_t displs[MOST_PES] = {};
        for (int pe = 0; pe < rocshmem_n_pes(); pe++) {
          counts[pe] = (rocshmem_my_pe() + pe) % 3 * 21;
          displs[pe] = rocshmem_my_pe() + STEP * pe;
        }
        rocshmem_int_alltoallv_wg(ROCSHMEM_TEAM_WORLD, data, counts, displs, data, counts, displs);
      });
  CHECK(fetch(data, expected.size()) == expected);
  rocshmem_free(data);
}

// `own` is device memory outside the heaps, with room for three numbers.
inline void own_pe_takes_any_device_memory(long *own) {
  auto *words = zeros<long>(2);
  store(words, {41, 42});
  launch(
      1, THREADS_PER_BLOCK, KERNEL {
        rocshmem_long_put_wg(own, words, 2, rocshmem_my_pe());
        if (thread() == 0)
          rocshmem_ctx_long_p(rocshmem_ctx_array[5], &own[2], 43, rocshmem_my_pe());
        rocshmem_quiet();
      });
  CHECK(fetch(own, 3) == std::vector<long>{41, 42, 43});
  rocshmem_free(words);
}

inline void run_kernel_cases(void *private_memory) {
  any_headers_constants_keep_their_meaning();
  waits_compare_as_numbers();
  reductions_of_the_newer_kinds();
  alltoallv_follows_both_sides_displacements();
  alltoallv_works_in_place();
  own_pe_takes_any_device_memory(static_cast<long *>(private_memory));
}

}  // namespace roc

#endif
