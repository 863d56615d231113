// How jobs with no launcher end, on one node and on three hosts.

#include <unistd.h>

#include "job.h"

namespace {

Job run_by_id(const std::string &hosts, const std::string &scenario,
              const std::string &variables = "") {
  return Job(variables + " timeout 100 " RUN_BY_ID " " + hosts + " " PROGRAMS "/endings " +
             scenario);
}

// The parameter has the host of each of four PEs.
class Ending : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() != "aaaa" && Job(RUN_BY_ID " ab true").status == 77)
      GTEST_SKIP() << "network namespaces cannot be made here";
  }
};

// The PEs set an alarm of five seconds, whose signal would give another status.
TEST_P(Ending, DeadPeEndsTheOthersAndIsNamed) {
  for (std::string pe : {"0", "2"}) {
    Job job = run_by_id(GetParam(), "pe_is_killed", "CHOSEN=" + pe);
    EXPECT_EQ(job.lines_with("ended with 1$"), 3) << job.output;
    EXPECT_GE(job.lines_with("^slabshmem: "), 1) << job.output;
    EXPECT_EQ(job.lines_with("PE " + pe + " has died"), job.lines_with("^slabshmem: "))
        << job.output;
    EXPECT_EQ(job.lines_with("last words"), 3) << job.output;
  }
}

TEST_P(Ending, ChildDoesNotHideADeadPe) {
  Job job = run_by_id(GetParam(), "pe_with_a_child_is_killed");
  EXPECT_EQ(job.lines_with("ended with 1$"), 3) << job.output;
}

TEST_P(Ending, GlobalExitGivesEveryPeItsStatus) {
  for (int status : {0, 7}) {
    Job job = run_by_id(GetParam(), "global_exit", "STATUS=" + std::to_string(status));
    EXPECT_EQ(job.status, status) << job.output;
    EXPECT_EQ(job.lines_with("ended with 7$"), status ? 4 : 0) << job.output;
    EXPECT_EQ(job.lines_with("last words"), 4) << job.output;
    EXPECT_EQ(job.lines_with("went on|slabshmem|UCX"), 0) << job.output;
  }
}

TEST_P(Ending, ExitFinalizes) {
  Job job = run_by_id(GetParam(), "no_finalize");
  expect_success(job);
  EXPECT_EQ(job.printed, "");
}

TEST_P(Ending, MisuseEndsTheJobWithOneLine) {
  expect_failure(run_by_id(GetParam(), "bad_pe"), "3: shmem_int_p: there is no PE 4");
}

TEST_P(Ending, ReportHasEveryPe) {
  std::string path = testing::TempDir() + "by_id" + std::to_string(getpid()) + ".html";
  expect_success(run_by_id(GetParam(), "allocate", "ROCSHMEM_CHECK=1 ROCSHMEM_STATS_FILE=" + path));
  Job page("cat " + path + "; rm " + path);
  EXPECT_EQ(page.lines_with("<section>"), 5);  // the default heap, and each PE's own
  EXPECT_EQ(page.lines_with("</section>"), 5);
}

const auto host_names = [](const auto &test) { return test.param; };
INSTANTIATE_TEST_SUITE_P(OneNode, Ending, testing::Values("aaaa"), host_names);

#ifdef SLABSHMEM_WITH_UCX
INSTANTIATE_TEST_SUITE_P(ThreeHosts, Ending, testing::Values("aabc"), host_names);

class Link : public Ending {};

TEST_P(Link, ThatStaysCutEndsTheJobOnBothSides) {
  Job job = run_by_id(GetParam(), "link_stays_cut", "ROCSHMEM_PEER_TIMEOUT=3");
  EXPECT_EQ(job.lines_with("ended with 1$"), 4) << job.output;
  EXPECT_GE(job.lines_with("PE [012]: .*PE 3 has died or is out of reach"), 1) << job.output;
  EXPECT_EQ(job.lines_with("PE 3: .* is out of reach"), 1) << job.output;
}

TEST_P(Link, ThatComesBackDoesNoHarm) {
  expect_success(run_by_id(GetParam(), "link_is_cut_briefly"));
}

TEST_P(Link, SuspendedJobGoesOn) {
  expect_success(run_by_id(GetParam(), "all_are_suspended", "ROCSHMEM_PEER_TIMEOUT=3"));
}

INSTANTIATE_TEST_SUITE_P(ThreeHosts, Link, testing::Values("aabc"), host_names);
#endif

#ifdef SLABSHMEM_WITH_MPI
TEST(Communicator, GlobalExitAbortsWithItsStatus) {
  Job job = run("mpi_starts", "global_exit_on_a_part", 3);
  EXPECT_EQ(job.status, 7) << job.output;
  EXPECT_EQ(job.lines_with("went on"), 0) << job.output;
}
#endif

}  // namespace
