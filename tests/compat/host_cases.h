// Both headers' calls on the host and on the default stream. The file that includes this defines
// await_stream() too.
#ifndef TESTS_COMPAT_HOST_CASES_H
#define TESTS_COMPAT_HOST_CASES_H

#include "nvshmem_kernel_cases.h"
#include "rocshmem_kernel_cases.h"

template <typename Allocate>
void expect_alignment(size_t alignment, void (*release)(void *), Allocate allocate) {
  std::vector<void *> blocks(8);
  for (void *&block : blocks) {
    block = allocate();
    CHECK(block);
    CHECK_EQ(reinterpret_cast<uintptr_t>(block) % alignment, 0U);
  }
  for (void *block : blocks) release(block);
}

namespace roc {

inline void blocks_are_aligned() {
  expect_alignment(128, rocshmem_free, [] { return rocshmem_malloc(40); });
  expect_alignment(128, rocshmem_free, [] { return rocshmem_calloc(5, 8); });
  expect_alignment(128, rocshmem_free, [] { return rocshmem_align(8, 40); });
  expect_alignment(4096, rocshmem_free, [] { return rocshmem_align(4096, 40); });
  CHECK(!rocshmem_align(24, 40));
}

inline void constants_in_an_int_keep_their_meaning() {
  auto *word = zeros<long>(1);
  auto *signal = zeros<uint64_t>(1);
  const int headers[][6] = {COMPARISONS(SHMEM), COMPARISONS(ROCSHMEM), COMPARISONS(NVSHMEM)};
  for (const int *codes : headers) {
    for (int which = 0; which < 6; which++) {
      for (long value = -1; value <= 1; value++) {
        const int expected = compare(0L, which, value);
        CHECK_EQ(shmem_test_all(word, 1, nullptr, codes[which], value), expected);
        CHECK_EQ(rocshmem_long_test(word, codes[which], value), expected);
        CHECK_EQ(nvshmem_long_test(word, codes[which], value), expected);
      }
    }
  }
  const int operations[][2] = {{SHMEM_SIGNAL_SET, SHMEM_SIGNAL_ADD},
                               {ROCSHMEM_SIGNAL_SET, ROCSHMEM_SIGNAL_ADD},
                               {NVSHMEM_SIGNAL_SET, NVSHMEM_SIGNAL_ADD}};
  for (auto put : {shmem_putmem_signal, rocshmem_putmem_signal, nvshmem_putmem_signal}) {
    for (auto [set, add] : operations) {
      put(word, word, 0, signal, 10, set, me);
      put(word, word, 0, signal, 1, add, me);
      shmem_quiet();
      CHECK_EQ(shmem_signal_fetch(signal), 11U);
    }
  }
  shmem_ctx_t ctx;
  CHECK_EQ(shmem_ctx_create(ROCSHMEM_CTX_SHARED | ROCSHMEM_CTX_NOSTORE, &ctx), 0);
  shmem_ctx_destroy(ctx);
  rocshmem_free(signal);
  rocshmem_free(word);
}

// The even and the odd PEs each name their own team, and then every PE names itself.
inline void one_split_makes_several_teams() {
  rocshmem_team_t team;
  int size = (npes - me % 2 + 1) / 2;
  CHECK_EQ(rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, me % 2, 2, size, nullptr, 0, &team), 0);
  CHECK_EQ(rocshmem_team_my_pe(team), me / 2);
  CHECK_EQ(rocshmem_team_n_pes(team), size);
  rocshmem_team_t alone;
  CHECK_EQ(rocshmem_team_split_strided(team, me / 2, 1, 1, nullptr, 0, &alone), 0);
  CHECK_EQ(rocshmem_team_translate_pe(alone, 0, ROCSHMEM_TEAM_WORLD), me);
  rocshmem_team_destroy(alone);
  rocshmem_team_destroy(team);

  // Only the last PE names one too many, and all are refused.
  CHECK_NE(rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, me, 1, 1 + (me == npes - 1), nullptr, 0,
                                       &team),
           0);
  CHECK(team == ROCSHMEM_TEAM_INVALID);
}

inline void teams_and_queries() {
  one_split_makes_several_teams();
  rocshmem_team_t row;
  rocshmem_team_t column;
  CHECK_EQ(rocshmem_team_split_2d(ROCSHMEM_TEAM_WORLD, 2, nullptr, 0, &row, nullptr, 0, &column),
           0);
  CHECK_EQ(rocshmem_team_my_pe(row), me % 2);
  CHECK_EQ(rocshmem_team_my_pe(column), me / 2);
  rocshmem_ctx_t contexts[3];
  for (int i = 0; i < 3; i++) rocshmem_team_create_ctx(i ? row : column, 0, &contexts[i]);
  CHECK_NE(contexts[0].team_opaque, contexts[1].team_opaque);
  CHECK_EQ(contexts[1].team_opaque, contexts[2].team_opaque);
  for (rocshmem_team_t team : {row, column, ROCSHMEM_TEAM_WORLD}) rocshmem_team_destroy(team);

  int version[3];
  char name[ROCSHMEM_MAX_NAME_LEN];
  rocshmem_vendor_get_version_info(&version[0], &version[1], &version[2]);
  snprintf(name, sizeof name, "%d.%d.%d", version[0], version[1], version[2]);
  CHECK_EQ(strcmp(name, ROCSHMEM_VERSION), 0);
  rocshmem_info_get_name(name);
  CHECK_EQ(strcmp(name, ROCSHMEM_VENDOR_STRING), 0);
  CHECK_EQ(rocshmem_query_backend_type() == BackendType::IPC_BACKEND,
           is_near(0) && is_near(npes - 1));
}

inline void calls_on_a_stream(int *own) {
  auto *words = zeros<int>(3 + MOST_PES);
  auto *signal = zeros<uint64_t>(1);
  auto *all = zeros<int>(MOST_PES);
  store(all, std::vector<int>(MOST_PES, me));
  rocshmem_putmem_signal_on_stream(&words[0], all, sizeof(int), signal, 2, ROCSHMEM_SIGNAL_ADD,
                                   right, nullptr);
  rocshmem_signal_add_on_stream(signal, 3, right, nullptr);
  rocshmem_signal_wait_until_on_stream(signal, ROCSHMEM_CMP_EQ, 5, nullptr);
  rocshmem_putmem_on_stream(own, words, sizeof(int), me, nullptr);
  rocshmem_sync_all_on_stream(nullptr);
  rocshmem_ctx_int_sum_reduce_on_stream(ROCSHMEM_CTX_DEFAULT, ROCSHMEM_TEAM_WORLD, &words[1], all,
                                        1, nullptr);
  rocshmem_broadcastmem_on_stream(ROCSHMEM_TEAM_WORLD, &words[2], all, sizeof(int), npes - 1,
                                  nullptr);
  rocshmem_alltoallmem_on_stream(ROCSHMEM_TEAM_WORLD, &words[3], all, sizeof(int), nullptr);
  rocshmem_barrier_on_stream(ROCSHMEM_TEAM_WORLD, nullptr);
  await_stream();
  std::vector<int> expected = {left, npes * (npes - 1) / 2, npes - 1};
  for (int pe = 0; pe < npes; pe++) expected.push_back(pe);
  CHECK(fetch(words, expected.size()) == expected);
  CHECK_EQ(rocshmem_int_g(own, me), left);
  rocshmem_free(all);
  rocshmem_free(signal);
  rocshmem_free(words);
}

inline void run_all_cases(void *private_memory) {
  blocks_are_aligned();
  constants_in_an_int_keep_their_meaning();
  teams_and_queries();
  calls_on_a_stream(static_cast<int *>(private_memory));
  run_kernel_cases(private_memory);
}

}  // namespace roc

namespace nv {

inline void blocks_are_aligned() {
  expect_alignment(512, nvshmem_free, [] { return nvshmem_malloc(40); });
  expect_alignment(512, nvshmem_free, [] { return nvshmem_calloc(5, 8); });
  expect_alignment(4096, nvshmem_free, [] { return nvshmem_align(4096, 40); });
}

inline void teams_have_nvshmems_numbers() {
  nvshmem_team_t row;
  nvshmem_team_t column;
  nvshmem_team_t first;
  nvshmem_team_config_t config = NVSHMEM_TEAM_CONFIG_INITIALIZER;
  config.num_contexts = 3;
  CHECK_EQ(nvshmem_team_split_2d(NVSHMEM_TEAM_WORLD, 2, &config, NVSHMEM_TEAM_NUM_CONTEXTS, &row,
                                 nullptr, 0, &column),
           0);
  CHECK_EQ(nvshmem_team_my_pe(row), me % 2);
  CHECK_EQ(nvshmem_team_my_pe(column), me / 2);
  config = {};
  CHECK_EQ(nvshmem_team_get_config(row, &config), 0);
  CHECK_EQ(config.num_contexts, 3);
  nvshmem_team_t alone;
  CHECK_EQ(nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, me, 1, 1, nullptr, 0, &alone), 0);
  CHECK_EQ(nvshmem_team_translate_pe(alone, 0, NVSHMEM_TEAM_WORLD), me);
  nvshmem_team_destroy(alone);
  CHECK_EQ(nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, 0, 1, 1, nullptr, 0, &first), 0);
  CHECK_EQ(first == NVSHMEM_TEAM_INVALID, me != 0);
  CHECK_EQ(nvshmem_barrier(row), 0);
  for (nvshmem_team_t team : {row, column, first}) nvshmem_team_destroy(team);
}

inline void calls_on_the_host_and_on_a_stream() {
  auto *words = zeros<long>(5);
  auto *signal = zeros<uint64_t>(1);
  nvshmem_long_p(&words[0], me + 1, me);
  nvshmem_barrier_all();
  nvshmem_long_max_reduce(NVSHMEM_TEAM_WORLD, &words[1], words, 1);
  nvshmemx_put64_signal_nbi_on_stream(&words[2], words, 1, signal, 2, NVSHMEM_SIGNAL_SET, right,
                                      nullptr);
  nvshmemx_signal_op_on_stream(signal, 3, NVSHMEM_SIGNAL_ADD, right, nullptr);
  nvshmemx_signal_wait_until_on_stream(signal, NVSHMEM_CMP_GE, 5, nullptr);
  nvshmemx_long_get_nbi_on_stream(&words[3], words, 1, right, nullptr);
  nvshmemx_long_sum_reduce_on_stream(NVSHMEM_TEAM_WORLD, &words[4], words, 1, nullptr);
  nvshmemx_barrier_all_on_stream(nullptr);
  await_stream();
  CHECK(fetch(words, 5) ==
        std::vector<long>{me + 1, npes, left + 1, right + 1, npes * (npes + 1) / 2});
  nvshmem_free(signal);
  nvshmem_free(words);
}

inline void run_all_cases(void *private_memory) {
  blocks_are_aligned();
  teams_have_nvshmems_numbers();
  calls_on_the_host_and_on_a_stream();
  run_kernel_cases();
  own_pe_takes_any_device_memory(static_cast<long *>(private_memory));
}

}  // namespace nv

#endif
