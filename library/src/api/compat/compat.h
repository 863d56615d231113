/* The part of the compatibility layer that needs MPI. comm points to an MPI_Comm. */
#ifndef API_COMPAT_COMPAT_H
#define API_COMPAT_COMPAT_H

/* shmemx_init_comm. */
int compat_init_comm(const void *comm);

/* This process's rank in the communicator, and its size. Leaves both alone if it has none. */
void compat_numbers_in(const void *comm, int *pe, int *npes);

#endif
