#include "bootstrap/mpi.h"

#include "base/log.h"
#include "base/std_fds.h"
#include "bootstrap/launchers.h"
#include "process/mpi/lifetime.h"

static MPI_Comm job_comm;
static bool is_whole_world;

MPI_Comm bootstrap_comm(void) { return job_comm; }

static int allgather(const void *own, void *all, size_t size) {
  PMPI_Allgather(own, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, job_comm);
  return SHMEMX_SUCCESS;
}

static void free_comm(void) {
  if (!mpi_is_closed()) GATED(PMPI_Comm_free(&job_comm));
}

/* The ranks outside the job know nothing of its end, so MPI_Finalize would wait for them. */
static void leave(int status, bool all_are_leaving) {
  if (is_whole_world)
    mpi_leave_early(status, all_are_leaving);
  else if (!mpi_is_closed())
    PMPI_Abort(job_comm, status);
}

static const bootstrap_ops_t OPS = {allgather, .close = free_comm, .leave = leave, .is_mpi = true};

static int open_on(bootstrap_t *bootstrap, MPI_Comm comm) {
  int world_size;
  std_fds_reserve();
  int result = PMPI_Comm_dup(comm, &job_comm);
  std_fds_release();
  if (result != MPI_SUCCESS)
    return fail_because(SHMEMX_ERR_SYSTEM, "MPI cannot duplicate the communicator");
  PMPI_Comm_set_errhandler(job_comm, MPI_ERRORS_ARE_FATAL);
  *bootstrap = (bootstrap_t){&OPS};
  PMPI_Comm_rank(job_comm, &bootstrap->pe);
  PMPI_Comm_size(job_comm, &bootstrap->npes);
  PMPI_Comm_size(MPI_COMM_WORLD, &world_size);
  is_whole_world = bootstrap->npes == world_size;
  return SHMEMX_SUCCESS;
}

int bootstrap_open_world(bootstrap_t *bootstrap) {
  int size;
  if (!mpi_start()) return SHMEMX_ERR_UNSUPPORTED;
  PMPI_Comm_size(MPI_COMM_WORLD, &size);
  return launchers_check_world(size) ? open_on(bootstrap, MPI_COMM_WORLD) : SHMEMX_ERR_UNSUPPORTED;
}

int bootstrap_open_comm(bootstrap_t *bootstrap, MPI_Comm comm) {
  int is_inter;
  if (!mpi_is_running())
    return fail_because(SHMEMX_ERR_INVALID,
                        "MPI is not running; call this between MPI_Init and MPI_Finalize");
  if (comm == MPI_COMM_NULL)
    return fail_because(SHMEMX_ERR_INVALID, "the communicator is MPI_COMM_NULL");
  PMPI_Comm_test_inter(comm, &is_inter);
  if (is_inter)
    return fail_because(SHMEMX_ERR_INVALID,
                        "this is an intercommunicator; join its groups with MPI_Intercomm_merge");
  return mpi_start() ? open_on(bootstrap, comm) : SHMEMX_ERR_SYSTEM;
}
