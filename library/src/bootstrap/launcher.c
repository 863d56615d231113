#include "bootstrap/launcher.h"

#include <mpi.h>
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "transport/mpi/comms.h"

static MPI_Comm machine = MPI_COMM_NULL;

comms_t comms;

static bool was_launched(void) {
  return getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || getenv("PMI_RANK");
}

bool launcher_start(launch_t *launch) {
  *launch = (launch_t){.npes = 1, .on_machine = 1};
  if (!was_launched() && !mpi_is_running()) return true;
  if (!mpi_start()) return false;

  MPI_Comm *own[] = {&comms.teams, &comms.data, &comms.alarm};
  for (size_t i = 0; i < sizeof own / sizeof *own; i++) {
    PMPI_Comm_dup(MPI_COMM_WORLD, own[i]);
    PMPI_Comm_set_errhandler(*own[i], MPI_ERRORS_ARE_FATAL);
  }
  PMPI_Comm_rank(comms.teams, &launch->pe);
  PMPI_Comm_size(comms.teams, &launch->npes);
  PMPI_Comm_split_type(comms.teams, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  PMPI_Comm_size(machine, &launch->on_machine);
  return true;
}

void launcher_gather_machine(const void *own, void *all, size_t size) {
  if (machine == MPI_COMM_NULL)
    memcpy(all, own, size);
  else
    PMPI_Allgather(own, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, machine);
}
