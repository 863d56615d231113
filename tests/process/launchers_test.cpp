// Launchers, imitated by the variables that they set.

#include "job.h"

namespace {

const std::string BATCH_SCRIPT = "SLURM_JOB_ID=7 SLURM_NTASKS=4 SLURM_NNODES=2 SLURM_PROCID=0 ";
const std::string SRUN = BATCH_SCRIPT + "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4 ";
const std::string HYDRA = "PMI_RANK=1 PMI_SIZE=4 MPI_LOCALRANKID=1 ";
const std::string TORCHRUN = "TORCHELASTIC_RUN_ID=none RANK=1 LOCAL_RANK=1 WORLD_SIZE=4 ";

Job run_with(const std::string &variables, const std::string &scenario = "print_pe") {
  return Job("env -u CUDA_MODULE_LOADING " + variables + " timeout 100 " PROGRAMS "/launched " +
             scenario);
}

void expect_refusal(const std::string &variables, const std::string &launcher) {
  expect_failure(run_with(variables),
                 ".*shmem_init: .*" + launcher + ".*shmemx_init_uniqueid.*ROCSHMEM_BOOTSTRAP=none");
}

TEST(Launchers, ThoseThatCannotBeFollowedStopTheStart) {
  expect_refusal(SRUN, "srun without PMIx");
  expect_refusal(TORCHRUN + "LOCAL_WORLD_SIZE=4", "torchrun");
  expect_refusal(TORCHRUN + "LOCAL_WORLD_SIZE=1 OMPI_COMM_WORLD_SIZE=4", "torchrun");
  expect_refusal("RANK=1 WORLD_SIZE=2", "like torchrun");
#if IS_OPEN_MPI || !defined(SLABSHMEM_WITH_MPI)
  expect_refusal(HYDRA + "MPI_LOCALNRANKS=4", "MPICH's mpiexec");
  expect_refusal(SRUN + "PMI_RANK=0 PMI_SIZE=4", "pmi2");
#endif
#if !IS_OPEN_MPI
  expect_refusal("OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_LOCAL_SIZE=2", "Open MPI's mpirun");
#endif
}

TEST(Launchers, BareProgramInABatchScriptIsOnePe) {
  EXPECT_EQ(run_with(BATCH_SCRIPT).printed, "PE 0 of 1\n");
  EXPECT_EQ(run_with(BATCH_SCRIPT + "WORLD_SIZE=4").printed, "PE 0 of 1\n");
}

TEST(Launchers, AnyThatStartsOneProcessGivesOnePe) {
  EXPECT_EQ(run_with(SRUN + "SLURM_STEP_NUM_TASKS=1").printed, "PE 0 of 1\n");
  EXPECT_EQ(run_with(TORCHRUN + "RANK=0 WORLD_SIZE=1").printed, "PE 0 of 1\n");
}

TEST(Launchers, BootstrapNoneGivesOnePeUnderAny) {
  EXPECT_EQ(run_with(SRUN + "ROCSHMEM_BOOTSTRAP=none").printed, "PE 0 of 1\n");
  EXPECT_EQ(run_with(TORCHRUN + "ROCSHMEM_BOOTSTRAP=none").printed, "PE 0 of 1\n");
}

// Each timeout stays as an ancestor, which has the outer variables but not the inner ones.
std::string nested(const std::string &outer, const std::string &inner) {
  return outer + " timeout 100 env " + inner;
}

TEST(Launchers, TheInnermostCounts) {
  const std::string one_task = SRUN + "SLURM_STEP_NUM_TASKS=1 ";
  const std::string one_worker = TORCHRUN + "RANK=0 WORLD_SIZE=1 ";
  expect_refusal(nested(one_task, "RANK=1 WORLD_SIZE=2"), "like torchrun");
  expect_refusal(one_task + "RANK=1 WORLD_SIZE=2", "like torchrun");
  expect_refusal(nested(one_worker, SRUN), "srun without PMIx");
  expect_refusal(one_worker + SRUN, "srun without PMIx");
  EXPECT_EQ(run_with(nested(SRUN, one_worker)).printed, "PE 0 of 1\n");
  EXPECT_EQ(run_with(nested(TORCHRUN, one_task)).printed, "PE 0 of 1\n");
}

#ifdef SLABSHMEM_WITH_MPI
void expect_two_pes(const Job &job) {
  expect_success(job);
  EXPECT_EQ(job.lines_with("^PE [01] of 2$"), 2) << job.output;
}

TEST(Launchers, OshrunWorksInsideAnother) {
  expect_two_pes(run("launched", "print_pe", 2, TORCHRUN));
  expect_two_pes(run("launched", "print_pe", 2, TORCHRUN + "RANK=0 WORLD_SIZE=1"));
  expect_two_pes(run("launched", "first_pe_runs_a_command", 2,
                     "COMMAND='" OSHRUN " -np 2 " PROGRAMS "/launched print_pe'"));
}

TEST(Launchers, ScriptMayCopyTheNumbersForPyTorch) {
  expect_two_pes(
      Job("timeout 100 " OSHRUN " -np 2 env RANK=0 WORLD_SIZE=2 " PROGRAMS "/launched print_pe"));
}

TEST(Launchers, ProgramThatAPeStartsIsOnePe) {
  Job job = run("launched", "run_programs_during_and_after_the_job");
  expect_success(job);
  EXPECT_EQ(job.lines_with("^PE 0 of 1$"), 4) << job.output;
  EXPECT_EQ(job.lines_with("^PE [01] of 2$"), 2) << job.output;
}
#endif

TEST(Launchers, LinkingLeavesCudasLoadingAlone) {
  for (const char *variables : {"PMIX_RANK=0", "ROCSHMEM_TRANSPORT=ucx"})
    EXPECT_EQ(run_with(variables, "print_kernel_loading").printed, "unset\n");
}

}  // namespace
