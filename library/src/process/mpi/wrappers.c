/* Takes the program's own start and end of MPI, so that they may come in any order with ours. The
 * symbols are weak, and a profiler may replace them. */
#include <mpi.h>
#include <shmem.h>

#include "process/mpi/lifetime.h"

#define WRAPPER SHMEMI_EXPORT __attribute__((weak))

static int init_thread(int *argc, char ***argv, int required, int *provided) {
  int result = mpi_program_init(argc, argv, required);
  return result == MPI_SUCCESS ? PMPI_Query_thread(provided) : result;
}

WRAPPER int MPI_Init(int *argc, char ***argv) {
  return mpi_program_init(argc, argv, MPI_THREAD_SINGLE);
}

WRAPPER int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
  return init_thread(argc, argv, required, provided);
}

WRAPPER int MPI_Finalize(void) { return mpi_program_finalize(); }

WRAPPER int MPI_Finalized(int *flag) {
  *flag = mpi_program_has_finalized();
  return MPI_SUCCESS;
}

/* Fortran's bindings call PMPI directly, so they need wrappers of their own. These two spellings
 * serve mpif.h, `use mpi` and `use mpi_f08`, in which the last argument is optional. */
#define FORTRAN_WRAPPER(name, parameters)                                                       \
  WRAPPER void name##_ parameters;                                                              \
  extern __typeof__(name##_) name##_f08_ SHMEMI_EXPORT __attribute__((weak, alias(#name "_"))); \
  void name##_ parameters

static void report(MPI_Fint *error, int result) {
  if (error) *error = result;
}

FORTRAN_WRAPPER(mpi_init, (MPI_Fint * error)) {
  report(error, mpi_program_init(NULL, NULL, MPI_THREAD_SINGLE));
}

FORTRAN_WRAPPER(mpi_init_thread, (const MPI_Fint *required, MPI_Fint *provided, MPI_Fint *error)) {
  int level = MPI_THREAD_SINGLE;
  report(error, init_thread(NULL, NULL, *required, &level));
  *provided = level;
}

FORTRAN_WRAPPER(mpi_finalize, (MPI_Fint * error)) { report(error, mpi_program_finalize()); }

FORTRAN_WRAPPER(mpi_finalized, (MPI_Fint * flag, MPI_Fint *error)) {
  *flag = mpi_program_has_finalized();
  report(error, MPI_SUCCESS);
}
