// Whole jobs, judged from outside by their status and their messages.
#include <unistd.h>

#include "job.h"

namespace {

TEST(LifeCycle, StartsAndEndsInEveryOrder) {
  for (const char *scenario : {"init_nests_and_repeats", "mpi_around_us", "mpi_inside_us",
                               "start_pes_finalizes_at_exit", "tool_replaces_a_routine"})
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
      {"destroyed_team", ".: shmem_team_sync: .* destroyed"},
      {"unheld_lock", "1: shmem_clear_lock: .* not held"},
      {"foreign_slab_free", ".: shmemx_slab_free.* not a live block"}};
  for (auto [scenario, message] : cases) expect_failure(run("scenarios", scenario), message);
  expect_failure(run("scenarios", "no_init", 1), "0: shmem_malloc: .*call shmem_init");
}

TEST(Misuse, DifferentSizesWarnOrAreFatalWhenChecked) {
  const std::string sizes = ".*PE 0 asks for 1000 bytes, PE 1 for 2000 bytes";
  Job job = run("scenarios", "different_sizes");
  expect_success(job);
  expect_one_line(job, "0: shmem_malloc: warning" + sizes);
  expect_failure(run("scenarios", "different_sizes", 2, "ROCSHMEM_CHECK=1"), sizes);
}

TEST(Limits, FirstExhaustionSaysWhatToRaise) {
  Job job = run("scenarios", "exhaustion", 2, "ROCSHMEM_HEAP_SIZE=1M");
  expect_success(job);
  expect_one_line(
      job,
      R"(0: shmem_malloc: no room for 2 MiB \(1 MiB free, largest 1 MiB\); raise ROCSHMEM_HEAP_SIZE)");
}

TEST(Limits, LockedMemoryLimitGivesNull) {
  // Root ignores the limit while it has this capability.
  std::string limit =
      std::string(geteuid() ? "" : "setpriv --bounding-set -ipc_lock ") + "prlimit --memlock=65536";
  if (Job(limit + " true").status) GTEST_SKIP() << "cannot lower the locked-memory limit";
  Job job = run("scenarios", "lock_limit", 2,
                "ROCSHMEM_HEAP_STRATEGY=pinned CUDA_VISIBLE_DEVICES= " + limit);
  expect_success(job);
  expect_one_line(job, "0: shmem_malloc: .*ulimit -l");
}

TEST(Limits, GpuMemoryWithoutAGpuSaysSo) {
  const std::string hidden = "CUDA_VISIBLE_DEVICES= HIP_VISIBLE_DEVICES=-1 ";
  expect_success(run("scenarios", "no_gpu", 2, hidden));
  expect_failure(run("scenarios", "print_strategy", 2, hidden + "ROCSHMEM_HEAP_MEMORY=device"),
                 ".*no GPU");
}

}  // namespace
