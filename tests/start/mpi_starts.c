/* Starts on a communicator, and starts without MPI in a program that uses it. */
#include <shmemx_mpi.h>
#include <stdio.h>

#include "processes.h"

static int start_mpi(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &me);
  MPI_Comm_size(MPI_COMM_WORLD, &npes);
  return me;
}

static int gather_by_mpi(void *comm, const void *own, void *all, size_t size) {
  return MPI_Allgather(own, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, *(MPI_Comm *)comm);
}

SCENARIO(jobs_on_parts_of_the_world) {
  MPI_Comm half;
  int pe;
  int count;
  CHECK_EQ(shmemx_init_comm(MPI_COMM_WORLD), SHMEMX_ERR_INVALID);
  int rank = start_mpi();
  CHECK_EQ(shmemx_init_comm(MPI_COMM_NULL), SHMEMX_ERR_INVALID);

  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
  MPI_Comm_rank(half, &pe);
  MPI_Comm_size(half, &count);
  CHECK_EQ(shmemx_init_comm(half), 0);
  CHECK_EQ(shmemx_init_comm(half), SHMEMX_ERR_INVALID);
  MPI_Comm_free(&half);
  shmem_init();
  shmem_finalize();
  use_and_finalize(pe, count);

  /* Only some ranks start a job, and then all do. */
  MPI_Comm_split(MPI_COMM_WORLD, rank ? 0 : MPI_UNDEFINED, 0, &half);
  if (rank) CHECK_EQ(shmemx_init_comm(half), 0);
  if (rank) use_and_finalize(rank - 1, npes - 1);
  shmem_init_thread(SHMEM_THREAD_MULTIPLE, NULL);
  use_and_finalize(rank, npes);
  MPI_Finalize();
}

SCENARIO(job_without_mpi_beside_mpi) {
  MPI_Comm world = MPI_COMM_WORLD;
  int rank = start_mpi();
  CHECK_EQ(shmemx_init_allgather(gather_by_mpi, &world, rank, npes), 0);
  MPI_Finalize();
  use_and_finalize(rank, npes);
}

/* The ranks outside the job wait in MPI for those that leave. */
SCENARIO(global_exit_on_a_part) {
  MPI_Comm part;
  int rank = start_mpi();
  MPI_Comm_split(MPI_COMM_WORLD, rank < 2, 0, &part);
  if (rank < 2) CHECK_EQ(shmemx_init_comm(part), 0);
  if (rank == 0) shmem_global_exit(7);
  MPI_Barrier(MPI_COMM_WORLD);
  puts("went on");
}
