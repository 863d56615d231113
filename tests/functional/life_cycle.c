/* Ways to start and end a job. jobs_test.cpp runs them, and judges their output and status. */
#include <dirent.h>
#include <malloc.h>
#include <mpi.h>
#include <mpp/shmem.h>
#include <pshmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness.h"

static void use_library(void) {
  long *word = shmalloc(sizeof *word);
  shmem_long_p(word, _my_pe(), (_my_pe() + 1) % _num_pes());
  shmem_barrier_all();
  CHECK_EQ((*word + 1) % shmem_n_pes(), shmem_my_pe());
  shfree(word);
}

static void use_mpi(void) {
  int one = 1;
  int size;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK_EQ(one, size);
}

static int open_files(void) {
  int count = 0;
  DIR *files = opendir("/proc/self/fd");
  CHECK(files);
  while (readdir(files)) count++;
  closedir(files);
  return count;
}

SCENARIO(init_nests_and_repeats) {
  int files = 0;
  size_t mapped = 0;
  size_t allocated = 0;
  size_t allowance = 0;
  for (int round = 0; round < 60; round++) {
    int is_on;
    shmemx_heap_t heap;
    shmem_team_t team;
    shmem_ctx_t ctx;
    harness_start();
    allowance = mpi_pool_allowance();
    shmem_init();
    shmem_finalize();
    shmem_query_initialized(&is_on);
    CHECK(is_on);
    CHECK_EQ(shmemx_heap_stat(SHMEMX_HEAP_DEFAULT, SHMEMX_STAT_USED), 0);
    use_library();
    CHECK(shmem_malloc(MIB));
    CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &team), 0);
    CHECK_EQ(shmemx_heap_create(team, SHMEMX_MEM_HOST, NULL, 64 * MIB, &heap), 0);
    CHECK_EQ(shmem_ctx_create(0, &ctx), 0);
    shmem_finalize();
    shmem_query_initialized(&is_on);
    CHECK(!is_on);
    if (round != 10) continue;
    files = open_files();
    mapped = process_figure("VmSize");
    allocated = mallinfo2().uordblks;
  }
  CHECK_EQ(open_files(), files);
  CHECK_LT(process_figure("VmSize"), mapped + 256 * MIB);
  CHECK_LT(mallinfo2().uordblks, allocated + 16 * KIB + allowance);
}

SCENARIO(mpi_around_us) {
  MPI_Init(NULL, NULL);
  harness_start();
  use_mpi();
  use_library();
  shmem_finalize();
  use_mpi();
  MPI_Finalize();
}

SCENARIO(mpi_inside_us) {
  int level;
  harness_start();
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
  use_mpi();
  MPI_Finalize();
  use_library();
  shmem_finalize();
}

SCENARIO(start_pes_finalizes_at_exit) {
  start_pes(0);
  start_pes(0);
  use_library();
}

/* One PE computes, one waits in a barrier, and none has flushed its output. */
SCENARIO(global_exit) {
  harness_start();
  printf("last words of %d.", me);
  shmem_barrier_all();
  const char *status = getenv("STATUS");
  CHECK(status);
  if (me == 0) shmem_global_exit((int)strtol(status, NULL, 10));
  while (me == 1) continue;
  shmem_barrier_all();
  puts("went on");
}

SCENARIO(one_pe_returns_a_status) {
  harness_start();
  shmem_finalize();
  if (me == npes - 1) exit(42);
}

static int intercepted;

int shmem_pe_accessible(int pe) {
  intercepted++;
  return pshmem_pe_accessible(pe);
}

SCENARIO(tool_replaces_a_routine) {
  harness_start();
  shmem_pcontrol(1);
  CHECK(shmem_pe_accessible(0));
  CHECK_EQ(intercepted, 1);
}

SCENARIO(print_strategy) {
  harness_start();
  printf("%s of %zu\n", shmemx_heap_strategy(SHMEMX_HEAP_DEFAULT),
         shmemx_heap_stat(SHMEMX_HEAP_DEFAULT, SHMEMX_STAT_SIZE));
}
