/* The start on a communicator of the program's. */
#include <shmemx_mpi.h>

#include "bootstrap/mpi.h"
#include "job/job.h"

int shmemx_init_comm(MPI_Comm comm) {
  bootstrap_t bootstrap;
  int status = job_begin_start(0, 1); /* the numbers come from the communicator */
  if (!status) status = bootstrap_open_comm(&bootstrap, comm);
  return job_finish_start(__func__, status, &bootstrap);
}
