// Whole jobs, judged from outside by their status and their messages.

#include <unistd.h>

#include "job.h"

namespace {

TEST(LifeCycle, StartsAndEndsInEveryOrder) {
  // Freed blocks in the C library's thread caches would pass for a leak.
  expect_success(
      run("scenarios", "init_nests_and_repeats", 3, "GLIBC_TUNABLES=glibc.malloc.tcache_count=0"));
  for (const char *scenario :
       {"mpi_around_us", "mpi_inside_us", "start_pes_finalizes_at_exit", "tool_replaces_a_routine"})
    expect_success(run("scenarios", scenario, 3));
}

TEST(LifeCycle, GlobalExitKeepsItsStatusAndAllOutput) {
  for (int status : {0, 7}) {
    Job job = run("scenarios", "global_exit", 3, "STATUS=" + std::to_string(status));
    EXPECT_EQ(job.status, status) << job.output;
    for (const char *words : {"words of 0", "words of 1", "words of 2"})
      EXPECT_EQ(job.lines_with(words), 1) << job.output;
    EXPECT_EQ(job.lines_with("went on"), 0) << job.output;
  }
}

TEST(LifeCycle, ExitStatusComesThrough) {
  EXPECT_EQ(run("scenarios", "one_pe_returns_a_status").status, 42);
}

TEST(LifeCycle, BareProgramIsOnePe) {
  Job job("ROCSHMEM_HEAP_STRATEGY=' Pow2Bins' SMA_SYMMETRIC_SIZE=2m " PROGRAMS
          "/scenarios print_strategy");
  EXPECT_EQ(job.printed, "pow2bins of 2097152\n");
}

TEST(Settings, BadValueStopsStartUp) {
  expect_failure(run("scenarios", "print_strategy", 2, "ROCSHMEM_HEAP_SIZE=1,5G"),
                 ".*ROCSHMEM_HEAP_SIZE='1,5G' is ambiguous");
  expect_failure(run("scenarios", "print_strategy", 2, "ROCSHMEM_HEAP_STRATEGY=best"),
                 ".*ROCSHMEM_HEAP_STRATEGY.*'best'.*pow2bins");
}

TEST(Misuse, EndsTheJobWithOneLine) {
  const std::pair<const char *, const char *> cases[] = {
      {"bad_pe", "1: shmem_long_p: there is no PE 2"},
      {"negative_pe", "1: shmem_long_atomic_inc: there is no PE -1"},
      {"stack_address", "1: shmem_long_put: .* is not symmetric"},
      {"put_to_constant", "1: shmem_long_p: .* constant"},
      {"overlong_get", "1: shmem_long_get: .* run past the end"},
      {"double_free", ".: shmem_free: .* double free"},
      {"foreign_free", ".: shmem_free: .* is not in this heap"},
      {"inner_free", ".: shmem_free: .* pointer into a block"},
      {"different_frees", ".: shmem_free: PE . passes another block"},
      {"different_calls", "(?=.*shmem_malloc)(?=.*shmem_barrier_all)"},
      {"different_roots", ".: shmem_long_broadcast: .* with other arguments"},
      {"different_skipped_sizes", ".: shmem_barrier_all: .*SHMEMX_MALLOC_NO_BARRIER"},
      {"early_exit", "(?=.*exit)(?=.*shmem_barrier_all)"},
      {"early_exit_from_team", "0: shmem_team_sync: PE 1 has called exit"},
      {"early_finalize_from_team", "0: shmem_team_sync: PE 1 has called shmem_finalize"},
      {"misaligned_strategy", ".: shmemx_heap_malloc: the strategy skewed .* misaligned"},
      {"outlying_strategy", ".: shmemx_heap_malloc: the strategy skewed .* outside the heap"},
      {"destroyed_team", ".: shmem_team_sync: .* destroyed"},
      {"unheld_lock", "1: shmem_clear_lock: .* not held"},
      {"foreign_slab_free", ".: shmemx_slab_free.* not a live block"}};
  for (auto [scenario, message] : cases) expect_failure(run("scenarios", scenario), message);
  expect_failure(run("scenarios", "early_exit_from_active_set", 3),
                 "0: shmem_barrier: PE 1 has called exit");
  expect_failure(run("scenarios", "no_init", 1), "0: shmem_malloc: .*call shmem_init");
}

TEST(Misuse, DifferentSizesWarnOrAreFatalWhenChecked) {
  const std::string sizes = ".*PE 0 asks for 1000 bytes, PE 1 for 2000 bytes";
  Job job = run("scenarios", "different_sizes");
  expect_success(job);
  expect_one_line(job, "0: shmem_malloc: warning" + sizes);
  expect_failure(run("scenarios", "different_sizes", 2, "ROCSHMEM_CHECK=1"), sizes);
}

TEST(Check, FindsWhatIsOtherwiseSilent) {
  const std::pair<const char *, const char *> cases[] = {
      {"store_after_end",
       "1: shmem_free: overrun: .* offset 100 of a block of 100 bytes.*store_after_end"},
      {"store_before_start", "1: shmem_finalize: underrun: .* offset -1 "},
      {"store_after_free", "1: shmem_finalize: use after free: offset 40 "},
      {"put_past_end", "1: shmem_putmem: 8 bytes at offset 96 overrun a block of 100 bytes"},
      {"get_after_free", "1: shmem_char_g: use after free"},
      {"atomic_between_blocks", "1: shmem_long_atomic_inc: .* no live block"},
      {"double_free", ".: shmem_free: .* double free"}};
  for (auto [scenario, message] : cases) {
    Job job = run("scenarios", scenario, 2, "ROCSHMEM_CHECK=1");
    EXPECT_EQ(job.status, 1) << job.output;
    EXPECT_EQ(job.lines_with(std::string("^slabshmem: PE ") + message), 1) << job.output;
  }
}

TEST(Check, LeaksAreListedWithTheirPlace) {
  Job job = run("scenarios", "leak", 2, "ROCSHMEM_CHECK=yes");
  expect_success(job);
  expect_one_line(
      job,
      R"(0: shmem_finalize: warning: leak of 3000 bytes in 3 blocks, allocated by body_of_leak at misuse\.c:\d+)");
  EXPECT_EQ(run("scenarios", "leak").printed, "");
}

TEST(Check, AddressSanitizerSeesHeapBlocks) {
  for (const char *scenario : {"store_after_end", "store_before_start", "store_after_free"}) {
    Job job = run("scenarios_asan", scenario, 2, "ASAN_OPTIONS=detect_leaks=0 setarch -R");
    EXPECT_EQ(job.status, 1) << job.output;
    EXPECT_EQ(job.lines_with(std::string("SUMMARY: AddressSanitizer: .*") + scenario), 1)
        << job.output;
  }
}

// The same misuse on emulated lanes and, where there is one, on a GPU.
class Kernels : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "gpu_kernels_test" &&
        (access(PROGRAMS "/gpu_kernels_test", X_OK) != 0 ||
         run(GetParam(), "waits_and_tests_on_sets", 1).status == 77))
      GTEST_SKIP() << "there is no GPU";
  }

  // A kernel that is stopped makes MPS restart, and it refuses new clients meanwhile.
  static Job misuse(const std::string &scenario, int pes = 2, const std::string &before = "") {
    Job job = run(GetParam(), scenario, pes, before);
    for (int tries = 0; tries < 10 && job.lines_with("busy or unavailable"); tries++)
      job = run(GetParam(), scenario, pes, before);
    return job;
  }
};

TEST_P(Kernels, MisuseIsNamedByTheHost) {
  expect_failure(misuse("bad_pe"), ".: shmemx_dev_long_p: there is no PE 7");
  expect_failure(misuse("bad_address"),
                 ".: shmemx_dev_long_atomic_inc: the address 0x1000 is not symmetric");
  expect_failure(misuse("foreign_free"), ".: shmemx_slab_free.* not a live block");
}

TEST_P(Kernels, CollectivesThatOverlapOrDifferAreNamed) {
  expect_failure(misuse("two_callers_on_one_team"),
                 "0: shmemx_dev_long_sum_reduce: two collectives overlap on one team");
  expect_failure(misuse("small_and_large"), ".: shmemx_dev_char_sum_reduce: the PEs differ");
  expect_failure(misuse("sum_and_barrier"), "0: shmemx_dev_long_sum_reduce: the PEs differ");
}

TEST_P(Kernels, CheckFindsOverrunsAndDoubleFrees) {
  expect_failure(misuse("overrun", 2, "ROCSHMEM_CHECK=1"),
                 ".: shmemx_dev_putmem: 40 bytes at offset 0 overrun a block of 32");
}

TEST_P(Kernels, CheckSeesInsideSlabs) {
  expect_failure(misuse("foreign_offset", 1, ""), "0: shmemx_slab_offset: .* outside this slab");
  for (const std::string how : {"finebins", "single", "dlmalloc", "realloc"})
    expect_failure(misuse("overrun_" + how, 1, "ROCSHMEM_CHECK=1"),
                   "0: shmemx_slab_free.* overrun");
  for (const std::string strategy : {"finebins", "dlmalloc"})
    expect_failure(misuse("stale_store_" + strategy, 1, "ROCSHMEM_CHECK=1"),
                   "0: shmemx_slab_malloc: use after free");
  for (const std::string strategy : {"finebins", "single", "dlmalloc"})
    expect_failure(misuse("double_free_" + strategy, 1, "ROCSHMEM_CHECK=1"),
                   "0: shmemx_slab_free.* double");
}

INSTANTIATE_TEST_SUITE_P(On, Kernels, testing::Values("kernels_emulated_test", "gpu_kernels_test"),
                         [](const auto &test) { return test.param; });

}  // namespace
