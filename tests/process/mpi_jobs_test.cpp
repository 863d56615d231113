// Jobs that oshrun starts, judged from outside by their status and their messages.

#include <csignal>

#include "job.h"

namespace {

const std::string REMOTE = OVER_TCP " ";

Job run_two_programs(const std::string &scenario, const std::string &before = "") {
  return run("static_data", scenario + " : -np 1 " PROGRAMS "/static_data_other " + scenario, 2,
             before);
}

TEST(TwoPrograms, ShareTheirHeapsButNotTheirVariables) {
  expect_success(run_two_programs("programs_share_only_their_heaps"));
  expect_success(run_two_programs("programs_share_only_their_heaps", REMOTE));
}

TEST(TwoPrograms, MayDifferInSize) {
  expect_success(run("static_data", "programs_share_only_their_heaps : -np 1 " PROGRAMS
                                    "/static_data_archive programs_share_only_their_heaps"));
}

TEST(BadTarget, VariableOfAnotherProgram) {
  const std::string message = "0: shmem_int_p: .*PE 2 runs a different program; use shmem_malloc";
  expect_failure(run_two_programs("put_to_another_program"), message);
  expect_failure(run_two_programs("put_to_another_program", REMOTE), message);
}

TEST(BadTarget, ConstantThatHoldsAnAddress) {
  expect_failure(run("static_data", "put_to_a_relocated_constant"), "0: shmem_putmem: .*constant");
}

TEST(BadTarget, VariableOfASharedLibrary) {
  expect_failure(run("static_data", "put_to_a_shared_library"),
                 "0: shmem_long_p: .*shared library libc.so.*use shmem_malloc");
}

TEST(BadTarget, VariableThatStayedPrivateAfterDlopen) {
  expect_failure(run("plugin_host", "put_to_a_variable threads"),
                 "0: shmem_int_p: .*stays private, because .*dlopen.*use shmem_malloc");
}

TEST(BadTarget, VariableThatOnlyTheTargetKeepsPrivate) {
  expect_failure(
      run("plugin_host",
          "put_to_a_variable : -np 1 " PROGRAMS "/plugin_host put_to_a_variable threads", 1),
      "0: shmem_int_p: .*PE 1 could not share its own");
}

TEST(MpiFinalize, EndsCleanlyWhoeverCallsIt) {
  expect_success(run("mpi_sharing", "finalize_after_ours", 2, REMOTE));
  expect_success(run("mpi_sharing", "finalize_before_ours", 2, REMOTE));
  expect_success(run("mpi_sharing", "finalize_without_ours", 2, REMOTE));
  expect_success(run("mpi_sharing", "finalize_what_we_started", 2, REMOTE));
  expect_success(run("mpi_sharing", "finalize_in_an_exit_handler", 2, REMOTE));
  expect_success(run("mpi_sharing", "finalize_through_the_wrapper", 2, REMOTE));
}

TEST(MpiFinalize, MayComeFromADestructor) {
  if (!IS_OPEN_MPI) GTEST_SKIP() << "MPICH itself does not allow that";
  expect_success(run("mpi_sharing", "finalize_in_a_destructor_without_a_job"));
  expect_success(run("mpi_sharing", "finalize_in_a_destructor"));
  expect_success(run("mpi_sharing", "finalize_in_a_destructor", 2, REMOTE));
}

TEST(MpiFinalize, IsEnteredByOneThreadAtATime) {
  expect_success(run("mpi_finalizing", "one_thread_polls_at_a_time", 2, REMOTE));
}

TEST(MpiFinalize, LeavesAJobOnOneNodeRunning) {
  expect_success(run("mpi_sharing", "put_after_finalize"));
  expect_success(run("mpi_sharing", "finalize_without_ours"));
}

// There is no MPI_Abort by then, so MPICH's launcher may report its own kill of the slower PE.
static bool failed_after_finalize(const Job &job) {
  return job.status == 1 || (!IS_OPEN_MPI && job.status == SIGKILL);
}

TEST(MpiFinalize, LaterCallsBetweenNodesAreRefused) {
  Job job = run("mpi_sharing", "put_after_finalize", 2, REMOTE);
  EXPECT_TRUE(failed_after_finalize(job)) << job.output;
  EXPECT_GE(job.lines_with("^slabshmem: .*MPI_Finalize"), 1) << job.output;
}

TEST(MpiFinalize, LaterStartIsRefused) {
  Job job = run("mpi_sharing", "start_after_finalize");
  EXPECT_TRUE(failed_after_finalize(job)) << job.output;
  EXPECT_GE(job.lines_with("^slabshmem: .*before MPI_Finalize"), 1) << job.output;
}

TEST(MpiThreads, PlainInitServesOneNodeAndElseGetsAdvice) {
  expect_success(run("mpi_sharing", "plain_init_past_the_wrappers"));
  Job job = run("mpi_sharing", "plain_init_past_the_wrappers", 2, REMOTE);
  EXPECT_EQ(job.status, 1) << job.output;
  EXPECT_GE(job.lines_with("^slabshmem: .*ask .* for MPI_THREAD_MULTIPLE$"), 1) << job.output;
}

TEST(MpiThreads, OffGivesTheLevelThatTheProgramAsksFor) {
  const std::string off = "ROCSHMEM_MPI_THREADS=off ";
  EXPECT_EQ(run("mpi_sharing", "print_thread_level", 1).printed, "multiple\n");
  EXPECT_EQ(run("mpi_sharing", "print_thread_level", 1, off).printed, "funneled\n");
  expect_success(
      run("mpi_sharing", "use_a_window", 2,
          off + "OMPI_MCA_osc=^ucx OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=lo"));

  Job job = run("mpi_sharing", "print_thread_level", 2, off + REMOTE);
  EXPECT_EQ(job.status, 1) << job.output;
  EXPECT_GE(job.lines_with("^slabshmem: .*unset ROCSHMEM_MPI_THREADS"), 1) << job.output;
}

TEST(GlobalExit, FinalizesMpiOnAllPesOrOnNone) {
  Job job = run("mpi_sharing", "global_exit_beside_busy_pes", 4);
  EXPECT_EQ(job.status, 5) << job.output;
  EXPECT_EQ(job.lines_with("^finalizing MPI"), IS_OPEN_MPI ? 4 : 0) << job.output;
}

}  // namespace
