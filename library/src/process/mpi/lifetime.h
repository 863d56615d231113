/* Starts and finalizes MPI, which the program may use too. MPI cannot start twice, so once started
 * it stays until the process ends. A gate keeps our threads out of it while it is finalized. */
#ifndef PROCESS_MPI_LIFETIME_H
#define PROCESS_MPI_LIFETIME_H

#include <stdbool.h>

bool mpi_is_running(void);
/* Does nothing if MPI is running. False leaves a cause. */
bool mpi_start(void);
/* The function runs behind the closed gate, just before MPI is finalized. */
void mpi_before_finalize(void (*function)(void));

/* Whether several threads may call MPI at once. False leaves a cause. */
bool mpi_allows_threads(void);

/* Whether MPI has been finalized on the way out of the process. */
bool mpi_is_closed(void);

/* Leaves MPI on the way out of a job that ends early with status 0. It may not return. */
void mpi_leave(bool all_are_leaving);

/* gate_enter does not return once the gate is closed. */
void gate_enter(void);
void gate_leave(void);
#define GATED(call) (gate_enter(), (void)(call), gate_leave())

#endif
