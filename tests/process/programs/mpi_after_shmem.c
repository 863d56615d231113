/* Starts MPI after the library has, which works only if the call reaches the library's wrapper. */
#include <mpi.h>
#include <shmem.h>

int main(void) {
  int size = 0;
  shmem_init();
  MPI_Init(NULL, NULL);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Finalize();
  int status = size != shmem_n_pes();
  shmem_finalize();
  return status;
}
