// Whole jobs whose output matters: errors, limits and the report.
#include <unistd.h>

#include "job.h"

namespace {

Job run_scenario(const std::string &scenario, int pes, const std::string &before = "") {
  return run("memory_scenarios", scenario, pes, before);
}

bool is_skipped(const Job &job) { return job.lines_with("^skipped") > 0; }

TEST(Release, SecondOneIsNamedThoughMallocFindsIt) {
  expect_failure(run_scenario("released_twice", 2), "1: shmemx_heap_release: .* released twice");
}

TEST(Release, ForbidsALaterFree) {
  expect_failure(run_scenario("freed_after_a_release", 2), ".: shmem_free: .* already given");
}

TEST(HeapCount, OneTooManyForTheLibraryIsRefused) {
  Job job = run_scenario("up_to_the_table_limit", 1);
  expect_success(job);
  expect_one_line(job, "0: shmemx_heap_create: .*heaps at most");
}

TEST(HeapCount, OneTooManyForTheSystemIsRefused) {
  Job job = run_scenario("up_to_the_map_count", 3);
  if (is_skipped(job)) GTEST_SKIP() << job.printed;
  expect_success(job);
  expect_one_line(job, "0: shmemx_heap_create: on PE 2: .*vm.max_map_count");
}

void expect_huge_pages(const std::string &settings, int untouched, int touched,
                       const std::string &report) {
  Job job = run_scenario("print_huge_pages", 1, "ROCSHMEM_STATS=1 " + settings);
  if (is_skipped(job)) GTEST_SKIP() << job.printed;
  expect_success(job);
  EXPECT_EQ(job.lines_with("^untouched: " + std::to_string(untouched) + " "), 1) << job.output;
  EXPECT_EQ(job.lines_with("^touched: " + std::to_string(touched) + " "), 1) << job.output;
  EXPECT_EQ(job.lines_with("report:   huge pages: " + report), 1) << job.output;
}

TEST(HugePages, OnGivesThemAtTheAllocation) {
  expect_huge_pages("ROCSHMEM_HUGE_PAGES=on", 32, 32, "32 MiB at most");
}

TEST(HugePages, OffGivesNone) { expect_huge_pages("ROCSHMEM_HUGE_PAGES=off", 0, 0, "off"); }

TEST(HugePages, OldKernelKeepsSmallPages) {
  expect_huge_pages("OLD_KERNEL=1 ROCSHMEM_HUGE_PAGES=on", 0, 0, "left to the kernel");
}

TEST(ShortMemory, IsNeitherKeptNorFilledWithHugePages) {
  const std::string limited =
      "unshare --mount sh -c 'mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir "
      "memory && echo 1073741824 | tee memory.max >memory/memory.limit_in_bytes && exec \"$@\"' -";
  if (Job(limited + " true").status) GTEST_SKIP() << "cannot mount";
  Job job = run_scenario("short_memory_is_not_kept_or_filled", 1, limited);
  if (is_skipped(job)) GTEST_SKIP() << job.printed;
  expect_success(job);
}

TEST(CoreFile, HoldsTheBlocksButNotTheReservation) {
  if (Job("grep -qx 'core[^/]*' /proc/sys/kernel/core_pattern && ulimit -c unlimited").status)
    GTEST_SKIP() << "core files do not go to the working directory";
  std::string folder = testing::TempDir() + "core" + std::to_string(getpid());
  Job job(
      "mkdir " + folder + " && cd " + folder +
      " && (ulimit -c unlimited; ROCSHMEM_HEAP_SIZE=4G " PROGRAMS
      "/memory_scenarios abort_with_text_in_the_heap); grep -c AyCwEuGsIqKoMmOkQiSgUeWcYa core* "
      "| sed 's/^/found /'; find . -name 'core*' -size -1024M -printf 'small\\n'; rm -r " +
      folder);
  EXPECT_EQ(job.lines_with("^found [1-9]"), 1) << job.output;
  EXPECT_EQ(job.lines_with("^small"), 1) << job.output;
}

}  // namespace
