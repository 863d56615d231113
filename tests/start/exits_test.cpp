// The scenarios of exits.c, as jobs of three PEs with each way to start and each network.

#include "job.h"

namespace {

struct Way {
  const char *name, *variables, *launcher;
  bool is_one_node;
};

const Way WAYS[] = {
    {"ById", "", RUN_BY_ID " aaa", true},
#ifdef SLABSHMEM_WITH_UCX
    {"ByIdOverUcx", OVER_UCX, RUN_BY_ID " aaa", false},
#endif
#ifdef SLABSHMEM_WITH_MPI
    {"Oshrun", "", OSHRUN " -np 3", true},
    {"OshrunOverTcp", OVER_TCP, OSHRUN " -np 3", false},
#endif
};

class Exit : public testing::TestWithParam<const Way *> {
 protected:
  static Job run_scenario(const std::string &scenario) {
    return Job(std::string(GetParam()->variables) + " timeout -s KILL 60 " + GetParam()->launcher +
               " " PROGRAMS "/endings " + scenario);
  }

  static void expect_all_to_print(const std::string &scenario, const std::string &words) {
    Job job = run_scenario(scenario);
    expect_success(job);
    EXPECT_EQ(job.lines_with(words), 3) << job.output;
  }
};

TEST_P(Exit, HandlersAndDestructorsReachOtherPes) {
  if (!IS_OPEN_MPI && GetParam()->name == std::string("OshrunOverTcp"))
    GTEST_SKIP() << "MPICH has been finalized by then";
  expect_all_to_print("older_exit_handler_reads", "has read");
  expect_all_to_print("destructor_finalizes", "has read");
}

TEST_P(Exit, DestructorKeepsAFailingStatus) {
  Job job = run_scenario("destructor_follows_a_failing_status");
  EXPECT_EQ(job.status, 9) << job.output;
  EXPECT_EQ(job.lines_with("^slabshmem: "), 0) << job.output;
}

TEST_P(Exit, ProcessEndsWithTheProgramsLastThread) {
  expect_all_to_print("main_leaves_in_the_job", "has outlived main");
}

TEST_P(Exit, JobMayStartAfterMainHasLeft) {
  expect_all_to_print("main_leaves_before_the_job", "has outlived main");
}

TEST_P(Exit, WaitThatNobodyCanEndEndsTheJob) {
  expect_failure(run_scenario("all_wait_for_a_pe_that_has_exited"),
                 "0: shmem_long_wait_until: nobody is left .*PE 1 has called exit.*waiting: PE 2$");
  expect_failure(run_scenario("lock_holder_finalizes"),
                 "1: shmem_set_lock: nobody is left .*PE 0 has called .*waiting: PE 2$");
  // Between nodes the barrier itself may hear of the exit.
  expect_failure(run_scenario("barrier_waits_for_a_pe_that_waits_in_vain"),
                 GetParam()->is_one_node ? "0: .*PE 2 has called exit.*waiting: PE 1$" : ".*exit");
}

TEST_P(Exit, WaitThatCanStillEndGoesOn) {
  expect_success(run_scenario("long_waits_that_can_still_end"));
}

std::vector<const Way *> all_ways() {
  std::vector<const Way *> ways;
  for (const Way &way : WAYS) ways.push_back(&way);
  return ways;
}

INSTANTIATE_TEST_SUITE_P(Ways, Exit, testing::ValuesIn(all_ways()),
                         [](const auto &test) { return test.param->name; });

}  // namespace
