/* Programs that use MPI too. Their PMPI calls stand for whatever goes past the library's wrappers:
 * a profiler, or an interpreter that loaded MPI first. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness.h"

static void use_library(void) {
  static int word;
  word = -1;
  shmem_barrier_all();
  shmem_int_p(&word, me, right);
  shmem_barrier_all();
  CHECK_EQ(word, left);
}

static void start_past_the_wrappers(void) {
  int level;
  PMPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
  harness_start();
  use_library();
}

/* The pause gives a thread that still polls MPI the time to crash. */
static void finalize_past_the_wrappers(void) {
  PMPI_Finalize();
  usleep(50000);
}

SCENARIO(finalize_after_ours) {
  start_past_the_wrappers();
  shmem_finalize();
  finalize_past_the_wrappers();
}

SCENARIO(finalize_before_ours) {
  start_past_the_wrappers();
  finalize_past_the_wrappers();
  shmem_finalize();
}

SCENARIO(finalize_without_ours) {
  start_past_the_wrappers();
  finalize_past_the_wrappers();
}

SCENARIO(finalize_what_we_started) {
  harness_start();
  use_library();
  shmem_finalize();
  finalize_past_the_wrappers();
}

SCENARIO(finalize_in_an_exit_handler) {
  start_past_the_wrappers();
  atexit(finalize_past_the_wrappers);
}

static bool finalizes_in_destructor;

__attribute__((destructor)) static void destructor(void) {
  if (finalizes_in_destructor) CHECK_EQ(MPI_Finalize(), MPI_SUCCESS);
}

SCENARIO(finalize_in_a_destructor_without_a_job) {
  finalizes_in_destructor = true;
  MPI_Init(NULL, NULL);
}

SCENARIO(finalize_in_a_destructor) {
  finalizes_in_destructor = true;
  MPI_Init(NULL, NULL);
  harness_start();
  use_library();
}

SCENARIO(finalize_through_the_wrapper) {
  start_past_the_wrappers();
  MPI_Finalize();
  shmem_finalize();
}

SCENARIO(put_after_finalize) {
  start_past_the_wrappers();
  PMPI_Finalize();
  use_library();
  shmem_finalize();
}

SCENARIO(start_after_finalize) {
  PMPI_Init(NULL, NULL);
  PMPI_Finalize();
  harness_start();
}

SCENARIO(plain_init_past_the_wrappers) {
  PMPI_Init(NULL, NULL);
  harness_start();
  use_library();
  shmem_finalize();
  PMPI_Finalize();
}

SCENARIO(print_thread_level) {
  int level;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
  harness_start();
  use_library();
  puts(level == MPI_THREAD_MULTIPLE ? "multiple" : level == MPI_THREAD_FUNNELED ? "funneled" : "?");
  shmem_finalize();
  MPI_Finalize();
}

SCENARIO(use_a_window) {
  int word = -1;
  MPI_Win window;
  MPI_Init(NULL, NULL);
  harness_start();
  MPI_Win_create(&word, sizeof word, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  MPI_Put(&me, 1, MPI_INT, right, 0, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  CHECK_EQ(word, left);
  MPI_Win_free(&window);
  shmem_finalize();
  MPI_Finalize();
}

static int report_finalize(MPI_Comm self, int key, void *value, void *state) {
  (void)self, (void)key, (void)value, (void)state;
  fputs("finalizing MPI\n", stderr);
  return MPI_SUCCESS;
}

/* Open MPI 4's mpirun often hangs or crashes if only some of the processes finalize MPI. */
SCENARIO(global_exit_beside_busy_pes) {
  static char bytes[2][MIB];
  int key;
  harness_start();
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, report_finalize, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  shmem_sync_all();
  if (me == 1) shmem_global_exit(5);
  while (me == 0) shmem_getmem(bytes[0], bytes[1], MIB, 2);
  while (me == 2) continue;
  shmem_barrier_all();
}
