/* The start on an MPI communicator. */
#ifndef BOOTSTRAP_MPI_H
#define BOOTSTRAP_MPI_H

#include <mpi.h>

#include "bootstrap/bootstrap.h"

/* Collective over comm. Returns a status. */
int bootstrap_open_comm(bootstrap_t *bootstrap, MPI_Comm comm);

/* The job's private copy of that communicator, which no message of the program can reach. */
MPI_Comm bootstrap_comm(void);

#endif
