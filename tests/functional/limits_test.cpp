// Whole jobs at the library's limits, under the system's, and with a report.
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "job.h"

namespace {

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

void expect_works_or_names(const Job &job, const std::string &limit) {
  bool is_named = job.lines_with("^slabshmem: .*" + limit) > 0;
  EXPECT_TRUE(job.status == 0 ? is_named || job.lines_with("filled 200 MiB")
                              : is_named && job.status == 1)
      << job.output;
}

TEST(Limits, SmallDevShmDoesNotMatter) {
  const std::string small =
      R"(unshare --mount sh -c 'mount -t tmpfs -o size=64m none /dev/shm && exec "$@"' -)";
  if (Job(small + " true").status) GTEST_SKIP() << "cannot mount";
  EXPECT_EQ(run("scenarios", "fill_the_heap", 2, small).printed, "filled 200 MiB\n");
}

// The library reads the limit from these files, whichever version of cgroups there is.
TEST(Limits, HeapStaysWithinTheCgroupLimit) {
  const std::string limited =
      "unshare --mount sh -c 'mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir "
      "memory && "
      "echo 268435456 | tee memory.max >memory/memory.limit_in_bytes && exec \"$@\"' -";
  if (Job(limited + " true").status) GTEST_SKIP() << "cannot mount";
  for (const char *size : {"", " env ROCSHMEM_HEAP_SIZE=1G"}) {
    Job job = run("scenarios", "fill_the_heap", 2, limited + size);
    expect_success(job);
    EXPECT_EQ(job.lines_with(R"(filled (9\d|1[01]\d) MiB)"), 1) << job.output;
    expect_one_line(job, "0: shmem_malloc: .*cgroup");
  }
}

TEST(Limits, AddressSpaceAndOpenFiles) {
  expect_works_or_names(run("scenarios", "fill_the_heap", 2, "prlimit --as=1500000000"),
                        "ulimit -v");
  expect_failure(
      run("scenarios", "fill_the_heap", 2, "ROCSHMEM_HEAP_SIZE=4G prlimit --as=1500000000"),
      ".*ulimit -v");
  expect_works_or_names(run("scenarios", "fill_the_heap", 3, "prlimit --nofile=64"), "ulimit -n");
}

TEST(Limits, PreferredAddressMayBeTaken) {
  expect_success(run("scenarios", "preferred_address_is_taken"));
}
TEST(Limits, MillionLiveBlocks) { expect_success(run("scenarios", "million_blocks")); }
TEST(Limits, BlockOf16GiB) {
  expect_success(run("scenarios", "huge_block", 2, "ROCSHMEM_HEAP_SIZE=17G"));
}
TEST(Limits, SixtyFourPesOnANode) { expect_success(run("scenarios", "small_exchange", 64)); }

TEST(Limits, OneTeamTooManyIsRefused) {
  Job job = run("scenarios", "too_many_teams");
  expect_success(job);
  EXPECT_GE(job.lines_with("4093 teams at most"), 1) << job.output;
}

TEST(Faults, AnyFailureAtStartUpEndsTheJobWithItsCause) {
  for (int nth = 1; nth < 100; nth++) {
    Job job = run("faults_test", "start_up_fails", 2, "NTH=" + std::to_string(nth));
    if (job.lines_with("no call was left")) return;
    EXPECT_TRUE(job.status == 0 ||
                (job.status == 1 && job.lines_with("^slabshmem: .*(memory|address space)")))
        << job.output;
  }
  FAIL() << "start-up never came to its end";
}

TEST(Faults, KilledPeEndsTheJobAndLeavesNothing) {
  const std::string folder = testing::TempDir() + "killed" + std::to_string(getpid());
  // Other tests use /dev/shm meanwhile. If we may mount, the job gets the folder in its place.
  std::string own_shm =
      "unshare --mount sh -c 'mount --bind " + folder + R"( /dev/shm && exec "$@"' -)";
  if (Job("mkdir " + folder + " && " + own_shm + " true").status) own_shm = "";
  const std::string wrappers = " TMPDIR=" + folder + " timeout 5.5 " + own_shm;
  for (int delay : {100, 700, 3000, 20000, 133333}) {
    Job job =
        run("scenarios", "killed_while_busy", 3, "DELAY_US=" + std::to_string(delay) + wrappers);
    EXPECT_EQ(job.status, 128 + SIGKILL) << job.output;
    std::istringstream words(job.printed);
    for (std::string word; words >> word;) {
      int process = 0;
      if (word != "process" || !(words >> process)) continue;
      EXPECT_EQ(
          Job("sleep 0.05; grep -s '^State:.[RSD]' /proc/" + std::to_string(process) + "/status")
              .printed,
          "");
    }
    EXPECT_EQ(Job("find " + folder + " -type f").printed, "");
  }
  EXPECT_EQ(Job("rm -r " + folder).status, 0);
  if (own_shm.empty()) GTEST_SKIP() << "cannot mount, so /dev/shm was not checked";
}

TEST(Faults, AnotherUserCannotOpenTheHeap) {
  if (Job("setpriv --reuid 65534 true").status) GTEST_SKIP() << "cannot become another user";
  Job job = run("scenarios", "stranger_tries_the_heap", 1);
  EXPECT_GE(job.lines_with("^door"), 2) << job.output;
  EXPECT_EQ(job.lines_with("^opened"), 0) << job.output;
  EXPECT_EQ(job.lines_with(R"(/memfd:slabshmem \(deleted\))"), 1) << job.output;
}

TEST(Kernels, SharedGpuWithoutMpsIsExplainedOnce) {
  Job job = run("kernels_emulated_test", "long_wait", 3, "FAKE_GPU_TAKES_TURNS=1");
  expect_success(job);
  expect_one_line(job, ".*share a GPU without MPS");
  EXPECT_EQ(run("kernels_emulated_test", "long_wait", 3).printed, "");
}

TEST(Report, GivesTheFiguresOfAKnownTrace) {
  Job job = run("scenarios", "known_trace", 2, "ROCSHMEM_STATS=on ROCSHMEM_HEAP_SIZE=8M");
  expect_success(job);
  for (const char *line :
       {"PE 0: report: default heap .*: size 8 MiB, peak 5.5 MiB, waste 10 B at the peak",
        "default heap .* largest free block 1 MiB",
        "PE 0: .* sizes asked for: 1 up to 512 KiB, 4 up to 1 MiB, 1 up to 4 MiB",
        "PE 0: .* needed: single 7.5 MiB, pow2bins 8 MiB, dlmalloc 7 MiB, pinned 7 MiB",
        "PE 1: report: slab .*peak 2 KiB, waste 132 B", "PE 1: .* 11 up to 128 B",
        "PE 1: report: queue: .*peak 64 B"})
    EXPECT_EQ(job.lines_with(line), 1) << line << "\n" << job.output;
  expect_success(
      run("scenarios", "known_trace", 2, "ROCSHMEM_HEAP_STRATEGY=single ROCSHMEM_HEAP_SIZE=7.5M"));
  EXPECT_NE(
      run("scenarios", "known_trace", 2, "ROCSHMEM_HEAP_STRATEGY=single ROCSHMEM_HEAP_SIZE=7.4M")
          .status,
      0);
}

TEST(Report, PageStandsAloneAndKeepsNamesAsText) {
  std::string path = testing::TempDir() + "report" + std::to_string(getpid()) + ".html";
  expect_success(run("scenarios", "known_trace", 2, "ROCSHMEM_STATS_FILE=" + path));
  Job page("cat " + path + "; rm " + path);
  EXPECT_EQ(page.lines_with("<section>"), 6);
  EXPECT_EQ(page.lines_with("<h3>Map at the peak"), 2);
  EXPECT_EQ(page.lines_with("&#60;script&#62;&#38;"), 1);
  EXPECT_EQ(page.lines_with("<script|src=|href="), 0);

  Job job = run("scenarios", "known_trace", 2, "ROCSHMEM_STATS_FILE=/no/such/folder/page.html");
  expect_success(job);
  EXPECT_EQ(job.lines_with("cannot write ROCSHMEM_STATS_FILE"), 1) << job.output;
}

}  // namespace
