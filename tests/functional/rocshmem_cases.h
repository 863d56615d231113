// One program in rocSHMEM's names. The file that includes this defines launch(body) for one block.
#ifndef TESTS_ROCSHMEM_CASES_H
#define TESTS_ROCSHMEM_CASES_H

#include <rocshmem/rocshmem.hpp>

#include "harness.h"

using namespace rocshmem;

SCENARIO(program_in_rocshmem_names) {
  const int pe = rocshmem_my_pe();  // before the start
  const int count = rocshmem_n_pes();
  rocshmem_init();

  rocshmem_team_t reversed;
  CHECK_EQ(
      rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, count - 1, -1, count, nullptr, 0, &reversed),
      ROCSHMEM_SUCCESS);
  auto *words = static_cast<int *>(rocshmem_calloc(64, sizeof(int)));
  auto *signal = static_cast<uint64_t *>(rocshmem_calloc(1, sizeof(uint64_t)));
  words[0] = pe + 1;  // by the CPU
  rocshmem_barrier_all();

  launch([=] SHMEMI_ANYWHERE() {
    rocshmem_ctx_t ctx;
    rocshmem_wg_init();
    rocshmem_wg_team_create_ctx(reversed, ROCSHMEM_CTX_WG_PRIVATE, &ctx);
    rocshmem_ctx_int_sum_reduce_wg(ctx, reversed, &words[1], words, 1);
    rocshmem_ctx_int_or_wg_reduce(ctx, ROCSHMEM_TEAM_WORLD, &words[2], words, 1);
    rocshmem_ctx_int_wg_broadcast(ctx, reversed, &words[3], words, 1, 0);
    // The context numbers PEs by its team, so this goes to the left.
    rocshmem_ctx_int_put_signal_wg(ctx, &words[4], words, 1, signal, 1, ROCSHMEM_SIGNAL_ADD,
                                   (rocshmem_ctx_my_pe(ctx) + 1) % count);
    rocshmem_uint64_wait_until(signal, ROCSHMEM_CMP_EQ, 1);
    if (shmemi_shape().thread == 0)
      rocshmem_int_atomic_add(&words[5], 2, (rocshmem_my_pe() + 1) % count);
    rocshmem_ctx_fence(ctx, 0);
    rocshmem_barrier_all_wg();
    rocshmem_ctx_int_fcollect_wg(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, &words[8], words, 1);
    rocshmem_wg_ctx_destroy(&ctx);
    rocshmem_wg_finalize();
  });

  int bits = 0;
  for (int other = 0; other < count; other++) {
    CHECK_EQ(words[8 + other], other + 1);
    bits |= other + 1;
  }
  CHECK_EQ(words[1], count * (count + 1) / 2);
  CHECK_EQ(words[2], bits);
  CHECK_EQ(words[3], count);
  CHECK_EQ(words[4], (pe + 1) % count + 1);
  CHECK_EQ(words[5], 2);
  CHECK_EQ(rocshmem_int_g(words, 0), 1);
  rocshmem_team_destroy(reversed);
  rocshmem_finalize();
}

#endif
