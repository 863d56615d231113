#include "bootstrap/launchers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "bootstrap/ancestors.h"
#include "process/mpi/lifetime.h"

/* Which MPI libraries can find a launcher's other processes. */
typedef enum { BY_NO_MPI, BY_MPICH, BY_ANY_MPI } understood_t;

typedef struct {
  const char *name;
  const char *sign;       /* the variable that reveals the launcher */
  const char *size;       /* the one that counts its processes */
  const char *local_size; /* the one that counts those on this node, or NULL */
  understood_t understood;
} launcher_t;

/* Launchers nest, as mpirun does inside srun, and the innermost counts. Where the
 * ancestors do not tell which that is, the order here does.
 * A batch script has SLURM_NTASKS and SLURM_PROCID too, but only srun sets SLURM_STEP_*. */
static const launcher_t LAUNCHERS[] = {
    {"torchrun", "TORCHELASTIC_RUN_ID", "WORLD_SIZE", "LOCAL_WORLD_SIZE", BY_NO_MPI},
    {"Open MPI's mpirun", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_SIZE", BY_ANY_MPI},
    {"MPICH's mpiexec", "MPI_LOCALNRANKS", "PMI_SIZE", "MPI_LOCALNRANKS", BY_MPICH},
    {"a PMIx launcher", "PMIX_RANK", "SLURM_STEP_NUM_TASKS", NULL, BY_ANY_MPI},
    {"Flux", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", NULL, BY_ANY_MPI},
    {"a PMI launcher, such as srun --mpi=pmi2", "PMI_RANK", "PMI_SIZE", NULL, BY_MPICH},
    {"srun without PMIx", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_TASKS", NULL, BY_MPICH}};

static const launcher_t LIKE_TORCHRUN = {"a launcher like torchrun", "RANK", "WORLD_SIZE",
                                         "LOCAL_WORLD_SIZE", BY_NO_MPI};

/* A PE describes its rank in this variable, which the programs that it starts inherit. */
static const char CLAIM[] = "SLABSHMEM_CLAIMED_RANK";
static pid_t claimant;

typedef struct {
  char text[1024];
} rank_text_t;

/* 0 if the variable is not set, or holds no number. */
static long number_in(const char *variable) {
  const char *text = variable ? getenv(variable) : NULL;
  return text ? strtol(text, NULL, 10) : 0;
}

/* The description changes if a PE runs a launcher of its own, whose processes are then new PEs. */
static rank_text_t describe_rank(void) {
  static const char *const variables[] = {"PMIX_NAMESPACE",
                                          "PMIX_RANK",
                                          "PMI_RANK",
                                          "PMI_FD",
                                          "PMI_SIZE",
                                          "SLURM_STEP_ID",
                                          "SLURM_PROCID",
                                          "RANK",
                                          "TORCHELASTIC_RUN_ID",
                                          NULL};
  rank_text_t rank = {""};
  for (const char *const *variable = variables; *variable; variable++) {
    const char *value = getenv(*variable);
    size_t length = strlen(rank.text);
    snprintf(rank.text + length, sizeof rank.text - length, ":%.100s", value ? value : "");
  }
  return rank;
}

static bool ancestor_has_claimed_rank(void) {
  const char *claim = getenv(CLAIM);
  return claim && claimant != getpid() && strcmp(claim, describe_rank().text) == 0;
}

static bool has_several_processes(const launcher_t *launcher) {
  return number_in(launcher->size) > 1 || number_in(launcher->local_size) > 1;
}

/* The further out a launcher is, the more ancestors have its variables. In a tie, a torchrun of one
 * process gives way to a launcher of several, whose processes would each be a job in silence. */
static bool is_inside(const launcher_t *launcher, const launcher_t *other) {
  int difference = ancestors_with_variable(launcher->sign) - ancestors_with_variable(other->sign);
  if (difference) return difference < 0;
  return (launcher->understood == BY_NO_MPI || other->understood == BY_NO_MPI) &&
         has_several_processes(launcher) && !has_several_processes(other);
}

/* Scripts often copy another launcher's numbers into RANK and WORLD_SIZE. */
static bool may_be_copy_of(const launcher_t *launcher) {
  long size = number_in(launcher->size);
  return !has_several_processes(&LIKE_TORCHRUN) || !size || size == number_in(LIKE_TORCHRUN.size);
}

/* NULL if there is none, or if it launched an ancestor that is a PE. */
static const launcher_t *find_launcher(void) {
  const launcher_t *inner = NULL;
  if (ancestor_has_claimed_rank()) return NULL;
  for (size_t i = 0; i < sizeof LAUNCHERS / sizeof *LAUNCHERS; i++)
    if (getenv(LAUNCHERS[i].sign) && (!inner || is_inside(&LAUNCHERS[i], inner)))
      inner = &LAUNCHERS[i];
  if (getenv(LIKE_TORCHRUN.sign) &&
      (!inner || (!may_be_copy_of(inner) && is_inside(&LIKE_TORCHRUN, inner))))
    return &LIKE_TORCHRUN;
  return inner;
}

static bool mpi_may_understand(const launcher_t *launcher) {
  if (mpi_family() == MPI_FAMILY_NONE) return false;
  return launcher->understood == BY_ANY_MPI ||
         (launcher->understood == BY_MPICH && mpi_family() != MPI_FAMILY_OPEN_MPI);
}

static void explain_refusal(const launcher_t *launcher) {
  static const char *const builds[] = {[MPI_FAMILY_NONE] = "no MPI",
                                       [MPI_FAMILY_OPEN_MPI] = "Open MPI",
                                       [MPI_FAMILY_OTHER] = "MPICH"};
  static const char *const remedies[] = {
      [MPI_FAMILY_NONE] = "",
      [MPI_FAMILY_OPEN_MPI] = "launch with oshrun or srun --mpi=pmix, or ",
      [MPI_FAMILY_OTHER] = "launch with oshrun or srun --mpi=pmi2, or "};
  note_cause(
      "this is one of several processes from %s, and a build with %s cannot find the others; "
      "%sstart with shmemx_init_uniqueid or shmemx_init_allgather, or set ROCSHMEM_BOOTSTRAP=none "
      "to run each process as one PE",
      launcher->name, builds[mpi_family()], remedies[mpi_family()]);
}

launched_t launchers_detect(void) {
  if (ancestor_has_claimed_rank()) return LAUNCHED_ALONE;
  const launcher_t *launcher = find_launcher();
  if (mpi_is_running() || (launcher && mpi_may_understand(launcher))) return LAUNCHED_WITH_MPI;
  if (!launcher || !has_several_processes(launcher)) return LAUNCHED_ALONE;
  explain_refusal(launcher);
  return LAUNCHED_FOREIGN;
}

bool launchers_check_world(int size) {
  const launcher_t *launcher = find_launcher();
  if (size > 1 || !launcher || !has_several_processes(launcher)) return true;
  explain_refusal(launcher);
  return false;
}

void launchers_claim_rank(void) {
  if (!find_launcher()) return;
  claimant = getpid();
  setenv(CLAIM, describe_rank().text, 1);
}
