#include "process/mpi/lifetime.h"

#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/config.h"
#include "base/log.h"
#include "base/std_fds.h"
#include "base/system/os.h"
#include "base/system/threads.h"
#include "base/wait.h"

/* A narrow gate lets in one thread at a time. */
typedef enum { GATE_OPEN, GATE_NARROW, GATE_CLOSED_BY_PROGRAM, GATE_CLOSED_AT_EXIT } gate_t;

static const uint64_t SECOND = 1000000000;

static pid_t starter; /* the process that started MPI through this file, or 0 */
static enum { NOT_STARTED, IN_USE, FINISHED } program_mpi; /* as the program sees it */
static bool is_kept, is_past_last_handler;
static const mpi_listener_t *job_listener;

/* A thread counts itself and then reads the gate, while the closer does the opposite. Only
 * sequential consistency makes sure that one of them sees the other. */
static atomic_int threads_inside;
static _Atomic gate_t gate;
static _Thread_local bool is_closer;

static _Noreturn void stop_at_closed_gate(bool is_exiting) {
  if (!is_closer && (is_exiting || os_thread_is_ours()))
    for (;;) pause();
  if (job_listener) job_listener->leave_if_ending();
  if (is_exiting)
    log_line("exit",
             "other PEs are out of reach this late in the exit; call shmem_finalize earlier");
  else
    log_line("MPI_Finalize", "other nodes are out of reach now; call shmem_finalize before it");
  fflush(NULL);
  _exit(1);
}

void gate_enter(void) {
  for (;; sched_yield()) {
    int others = atomic_fetch_add_explicit(&threads_inside, 1, memory_order_seq_cst);
    gate_t state = atomic_load_explicit(&gate, memory_order_seq_cst);
    if (state == GATE_OPEN || (state == GATE_NARROW && !others)) return;
    gate_leave();
    if (state != GATE_NARROW) stop_at_closed_gate(state == GATE_CLOSED_AT_EXIT);
  }
}

void gate_leave(void) { atomic_fetch_sub_explicit(&threads_inside, 1, memory_order_release); }

bool mpi_is_closed(void) { return atomic_load_explicit(&gate, memory_order_acquire) > GATE_NARROW; }

/* Returns false if some thread stays inside MPI. */
static bool close_gate(gate_t how, uint64_t patience_ns) {
  enum { STEP_NS = 100000 };
  is_closer = true;
  atomic_store_explicit(&gate, how, memory_order_seq_cst);
  for (uint64_t deadline = clock_ns() + patience_ns;
       atomic_load_explicit(&threads_inside, memory_order_seq_cst); sleep_ns(STEP_NS))
    if (clock_ns() > deadline) return false;
  if (job_listener) job_listener->cancel_requests();
  return true;
}

static bool finalize_on_the_way_out(void) {
  return close_gate(GATE_CLOSED_AT_EXIT, SECOND) && PMPI_Finalize() == MPI_SUCCESS;
}

/* MPI_Finalize first deletes the attributes of MPI_COMM_SELF, whichever way it was called. */
static int on_finalize(MPI_Comm self, int key, void *value, void *state) {
  (void)self, (void)key, (void)value, (void)state;
  if (mpi_is_closed()) return MPI_SUCCESS;
  /* MPICH has dropped its locks by now, and loses messages if two threads poll. */
  atomic_store_explicit(&gate, GATE_NARROW, memory_order_seq_cst);
  if (job_listener) job_listener->end_job();
  close_gate(GATE_CLOSED_BY_PROGRAM, 60 * SECOND);
  return MPI_SUCCESS;
}

static bool watch_for_finalize(void) {
  static int key = MPI_KEYVAL_INVALID;
  return key != MPI_KEYVAL_INVALID ||
         (PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, NULL) == MPI_SUCCESS &&
          PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL) == MPI_SUCCESS);
}

mpi_family_t mpi_family(void) {
#ifdef OPEN_MPI
  return MPI_FAMILY_OPEN_MPI;
#else
  return MPI_FAMILY_OTHER;
#endif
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
  if (starter != getpid() || is_kept || program_mpi == IN_USE || mpi_is_closed() ||
      !mpi_is_running())
    return;
  fflush(NULL);
  finalize_on_the_way_out();
}

/* MPICH takes leave of its launcher in an exit handler of its own, and must be finalized before. */
void mpi_keep_for_exit_handlers(void) { is_kept = mpi_family() == MPI_FAMILY_OPEN_MPI; }

void mpi_after_exit_handlers(void) {
  is_kept = false;
  is_past_last_handler = true;
  finalize_at_exit();
}

static int start_unless_running(int *argc, char ***argv, int required) {
  int provided;
  if (mpi_is_running()) return MPI_SUCCESS;
  if (config_wants_mpi_threads()) required = MPI_THREAD_MULTIPLE;
  std_fds_reserve();
  adoption_t adoption = threads_begin_adoption();
  int result = PMPI_Init_thread(argc, argv, required, &provided);
  threads_end_adoption(adoption);
  std_fds_release();
  starter = getpid();
  atexit(finalize_at_exit);
  return result;
}

bool mpi_start(void) {
  int finished;
  PMPI_Finalized(&finished);
  if (finished) return fail_because(false, "MPI cannot start again; call this before MPI_Finalize");
  return (start_unless_running(NULL, NULL, MPI_THREAD_SERIALIZED) == MPI_SUCCESS &&
          watch_for_finalize()) ||
         fail_because(false, "MPI did not start");
}

void mpi_set_listener(const mpi_listener_t *listener) { job_listener = listener; }

bool mpi_allows_threads(void) {
  int level = MPI_THREAD_SINGLE;
  if (!mpi_is_running()) return fail_because(false, "this needs MPI, which has been finalized");
  PMPI_Query_thread(&level);
  return level == MPI_THREAD_MULTIPLE ||
         fail_because(false,
                      "messages between PEs need a progress thread, which MPI's thread level does "
                      "not allow; ask MPI_Init_thread for MPI_THREAD_MULTIPLE%s",
                      config_wants_mpi_threads() ? "" : ", or unset ROCSHMEM_MPI_THREADS");
}

/* One PE's call is enough, so the others first wait to be killed. That keeps the output short. */
static void abort_job(int status, bool all_are_leaving) {
  int rank;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (all_are_leaving && rank != 0) sleep_ns(SECOND);
  starter = 0; /* MPICH aborts through exit, whose handler must not finalize */
  PMPI_Abort(MPI_COMM_WORLD, status);
}

/* All PEs finalize MPI, or none does. Open MPI 4's mpirun often hangs or crashes if a process
 * leaves while others wait for it in MPI_Finalize. */
void mpi_leave_early(int status, bool all_are_leaving) {
  if (mpi_is_closed() || !mpi_is_running()) return;
  /* After a failing exit, MPICH's mpiexec kills the others and may report that in place of status.
   */
  if (status && mpi_family() != MPI_FAMILY_OPEN_MPI) abort_job(status, all_are_leaving);
  /* A program that uses MPI may be inside it on another thread, where finalizing would hang. */
  bool may_finalize = all_are_leaving && starter && program_mpi != IN_USE;
  if (may_finalize && finalize_on_the_way_out()) return;
  starter = 0; /* so that the exit handler does not finalize either */
  /* The launcher would take an exit with status 0, but without MPI_Finalize, for a failure. */
  if (status == 0) abort_job(0, all_are_leaving);
}

int mpi_program_init(int *argc, char ***argv, int required) {
  program_mpi = IN_USE;
  return start_unless_running(argc, argv, required);
}

int mpi_program_finalize(void) {
  program_mpi = FINISHED;
  if (atomic_load_explicit(&gate, memory_order_acquire) == GATE_CLOSED_AT_EXIT) return MPI_SUCCESS;
  return starter && !is_past_last_handler ? PMPI_Barrier(MPI_COMM_WORLD) : PMPI_Finalize();
}

bool mpi_program_has_finalized(void) {
  int finished;
  PMPI_Finalized(&finished);
  return finished || program_mpi == FINISHED;
}
