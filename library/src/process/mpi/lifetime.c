#include "process/mpi/lifetime.h"

#include <mpi.h>
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "base/wait.h"

static pid_t starter; /* the process that started MPI through this file, or 0 */
static enum { NOT_STARTED, IN_USE, FINISHED } program_mpi;
static void (*clean_up)(void);

static atomic_int inside;
static atomic_bool is_closed;
static _Thread_local bool has_closed;

void gate_enter(void) {
  inside++;
  if (!is_closed) return;
  inside--;
  while (!has_closed) pause();
  log_line("exit", "other nodes are out of reach in an exit handler that is older than shmem_init");
  _exit(1);
}

void gate_leave(void) { inside--; }

bool mpi_is_closed(void) { return is_closed; }

/* Returns false if some thread stays inside MPI. */
static bool close_gate_and_finalize(void) {
  enum { PATIENCE_NS = 1000000000, STEP_NS = 100000 };
  has_closed = true;
  is_closed = true;
  for (uint64_t deadline = clock_ns() + PATIENCE_NS; inside; sleep_ns(STEP_NS))
    if (clock_ns() > deadline) return false;
  if (clean_up) clean_up();
  PMPI_Finalize();
  return true;
}

bool mpi_is_running(void) {
  int started;
  int finished;
  PMPI_Initialized(&started);
  PMPI_Finalized(&finished);
  return started && !finished;
}

/* A program that leaves without its MPI_Finalize has failed, and must not wait for the others. */
static void finalize_at_exit(void) {
  if (starter != getpid() || program_mpi == IN_USE || !mpi_is_running()) return;
  fflush(NULL);
  close_gate_and_finalize();
}

static int start_mpi(int *argc, char ***argv) {
  int provided;
  if (mpi_is_running()) return MPI_SUCCESS;
  int result = PMPI_Init_thread(argc, argv, MPI_THREAD_MULTIPLE, &provided);
  starter = getpid();
  atexit(finalize_at_exit);
  return result;
}

bool mpi_start(void) {
  int finished;
  PMPI_Finalized(&finished);
  if (finished)
    return fail_because(false,
                        "MPI has been finalized; link -lslabshmem before -lmpi, as oshcc does");
  return start_mpi(NULL, NULL) == MPI_SUCCESS || fail_because(false, "MPI did not start");
}

void mpi_before_finalize(void (*function)(void)) { clean_up = function; }

bool mpi_allows_threads(void) {
  int level = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&level);
  return level == MPI_THREAD_MULTIPLE ||
         fail_because(
             false,
             "MPI runs without MPI_THREAD_MULTIPLE; link -lslabshmem before -lmpi, as oshcc does");
}

void mpi_leave(bool all_are_leaving) {
  if (!mpi_is_running()) return;
  /* A program that uses MPI may be inside it on another thread, where finalizing would hang. */
  if (!all_are_leaving || !starter || program_mpi == IN_USE || !close_gate_and_finalize())
    PMPI_Abort(MPI_COMM_WORLD, 0);
}

/* The program's own start and stop of MPI come here, so that they may be in any order with ours. */
#define INTERPOSED SHMEMI_EXPORT __attribute__((weak))

INTERPOSED int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
  (void)required;
  program_mpi = IN_USE;
  int result = start_mpi(argc, argv);
  return result == MPI_SUCCESS ? PMPI_Query_thread(provided) : result;
}

INTERPOSED int MPI_Init(int *argc, char ***argv) {
  program_mpi = IN_USE;
  return start_mpi(argc, argv);
}

INTERPOSED int MPI_Finalize(void) {
  program_mpi = FINISHED;
  return starter ? PMPI_Barrier(MPI_COMM_WORLD) : !close_gate_and_finalize();
}

INTERPOSED int MPI_Finalized(int *flag) {
  int result = PMPI_Finalized(flag);
  if (program_mpi == FINISHED) *flag = 1;
  return result;
}
