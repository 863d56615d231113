/* Starting SlabSHMEM on an MPI communicator. See docs/launching.md. */
#ifndef SHMEMI_SHMEMX_MPI_H
#define SHMEMI_SHMEMX_MPI_H

/* The user's warning flags do not apply to our headers. */
#if __INCLUDE_LEVEL__ && !defined(SHMEMI_WARN_IN_HEADERS)
#pragma GCC system_header
#endif

#include <mpi.h>

#include "shmemx.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Takes the place of shmem_init. Collective over comm, whose ranks become the PEs. The library
 * makes its own copy, so comm may be freed afterwards. Returns 0 or an error code. */
SHMEMI_EXPORT int shmemx_init_comm(MPI_Comm comm);

#ifdef __cplusplus
}
#endif

#endif
