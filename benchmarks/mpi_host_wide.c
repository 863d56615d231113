/* The rows of host_wide.c that MPI has too, with the C library's malloc for the large block. */
#include <mpi.h>

#include "host_wide.h"

static void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }

static void broadcast(int words, long step) {
  (void)step;
  MPI_Bcast(dest, words, MPI_LONG, 0, MPI_COMM_WORLD);
}

static void alltoall(int words, long step) {
  (void)step;
  MPI_Alltoall(source, words, MPI_LONG, dest, words, MPI_LONG, MPI_COMM_WORLD);
}

static void fcollect(int words, long step) {
  (void)step;
  MPI_Allgather(source, words, MPI_LONG, dest, words, MPI_LONG, MPI_COMM_WORLD);
}

static void *allocate(size_t size) { return malloc(size); }
static void deallocate(void *block) { free(block); }

/* PMPI_Init passes by the library's MPI_Init, which would ask for MPI_THREAD_MULTIPLE. */
int main(void) {
  library = "MPI";
  PMPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_size(MPI_COMM_WORLD, &npes);
  measure_collectives();
  measure_large_block();
  PMPI_Finalize();
  return 0;
}
