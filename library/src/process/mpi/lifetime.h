/* Starts and finalizes MPI, which the program may use too. MPI cannot start twice, so once we have
 * started it, it runs until the process ends. A gate keeps threads out of it from then on. */
#ifndef PROCESS_MPI_LIFETIME_H
#define PROCESS_MPI_LIFETIME_H

#include <stdbool.h>

typedef enum { MPI_FAMILY_NONE, MPI_FAMILY_OPEN_MPI, MPI_FAMILY_OTHER } mpi_family_t;

#ifdef SLABSHMEM_WITH_MPI
mpi_family_t mpi_family(void);
bool mpi_is_running(void);
/* Whether the gate is closed, since MPI is being finalized or has been. */
bool mpi_is_closed(void);
/* Leaves MPI on the way out of a job that ends early. It may end the process. */
void mpi_leave_early(int status, bool all_are_leaving);
/* MPI is finalized by an exit handler. Handlers and destructors that run later may still need it,
 * or call MPI_Finalize themselves. The first of these two puts it off until the second, if it can.
 */
void mpi_keep_for_exit_handlers(void);
void mpi_after_exit_handlers(void);
#else
static inline void mpi_keep_for_exit_handlers(void) {}
static inline void mpi_after_exit_handlers(void) {}
static inline mpi_family_t mpi_family(void) { return MPI_FAMILY_NONE; }
static inline bool mpi_is_running(void) { return false; }
#endif

/* Starts MPI unless it is running. Every job that uses MPI calls this. False leaves a cause. */
bool mpi_start(void);

/* Whether several threads may call MPI at once. False leaves a cause. */
bool mpi_allows_threads(void);

/* What higher layers must do before MPI is finalized. */
typedef struct {
  /* Runs if the program itself finalizes MPI, past our wrappers. MPI is still usable then. */
  void (*end_job)(void);
  /* Runs once the gate is closed, whoever finalizes MPI. */
  void (*cancel_requests)(void);
  /* Runs when the program meets the closed gate. Exits if the job has ended early. */
  void (*leave_if_ending)(void);
} mpi_listener_t;

void mpi_set_listener(const mpi_listener_t *listener);

/* Every call of MPI after the start goes through the gate. gate_enter does not return once it is
 * closed. */
void gate_enter(void);
void gate_leave(void);
#define GATED(call) (gate_enter(), (void)(call), gate_leave())

/* For the wrappers of the program's own calls. They return MPI's error codes. */
int mpi_program_init(int *argc, char ***argv, int required);
int mpi_program_finalize(void);
bool mpi_program_has_finalized(void);

#endif
