// Whole jobs whose output matters: errors, limits and the report.
#include "job.h"

namespace {

Job run_scenario(const std::string &scenario, int pes, const std::string &before = "") {
  return run("memory_scenarios", scenario, pes, before);
}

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
  if (job.lines_with("^skipped")) GTEST_SKIP() << job.printed;
  expect_success(job);
  expect_one_line(job, "0: shmemx_heap_create: on PE 2: .*vm.max_map_count");
}

}  // namespace
