/* MPICH drops its locks in MPI_Finalize before it lets the library end the job. This program stands
 * between the two, and counts the threads that poll at once from then on. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdatomic.h>
#include <unistd.h>

#include "harness.h"

static atomic_bool is_finalizing;
static atomic_int inside, polls, overlaps;

/* The pause is long enough for the progress thread to take over the polling. */
static void begin_poll(void) {
  bool has_company = inside++ > 0;
  if (!is_finalizing) return;
  polls++;
  overlaps += has_company;
  usleep(2000);
}

#define POLL(name, parameters, arguments)      \
  int name parameters {                        \
    __typeof__(name) *real;                    \
    *(void **)&real = dlsym(RTLD_NEXT, #name); \
    begin_poll();                              \
    int result = real arguments;               \
    inside--;                                  \
    return result;                             \
  }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own */
POLL(PMPI_Test, (MPI_Request * request, int *done, MPI_Status *status), (request, done, status))
POLL(PMPI_Testany, (int count, MPI_Request *requests, int *which, int *done, MPI_Status *status),
     (count, requests, which, done, status))
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static int note_finalize(MPI_Comm self, int key, void *value, void *state) {
  (void)self, (void)key, (void)value, (void)state;
  is_finalizing = true;
  return MPI_SUCCESS;
}

SCENARIO(one_thread_polls_at_a_time) {
  int level;
  int key;
  PMPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
  harness_start();
  /* The newest attribute is deleted first, so this comes before the library's. */
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_finalize, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  if (me == 1) usleep(200000); /* so that PE 0 has to wait */
  PMPI_Finalize();
  CHECK(polls > 0);
  CHECK_EQ(overlaps, 0);
}
