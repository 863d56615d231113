/* The start on a communicator of the program's. */
#include <shmemx_mpi.h>

#include "api/setup.h"
#include "bootstrap/mpi.h"

int shmemx_init_comm(MPI_Comm comm) {
  bootstrap_t bootstrap;
  int status = setup_begin(0, 1); /* the numbers come from the communicator */
  if (!status) status = bootstrap_open_comm(&bootstrap, comm);
  return setup_finish(__func__, status, &bootstrap);
}
