/* Reads the communicator that a rocSHMEM or NVSHMEM program passes by its address. */
#include <shmemx_mpi.h>

#include "api/compat/compat.h"
#include "process/mpi/lifetime.h"

int compat_init_comm(const void *comm) { return shmemx_init_comm(*(const MPI_Comm *)comm); }

void compat_numbers_in(const void *comm, int *pe, int *npes) {
  MPI_Comm own = *(const MPI_Comm *)comm;
  if (!mpi_is_running() || own == MPI_COMM_NULL) return;
  PMPI_Comm_rank(own, pe);
  PMPI_Comm_size(own, npes);
}
