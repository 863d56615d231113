/* Collectives between PEs that reach each other by messages, one call after another. The argument
 * names the run, and "MPI" measures MPI's own. A size is that of the larger of a PE's two buffers.
 */
#include <mpi.h>
#include <shmemx.h>
#include <string.h>

#include "report.h"

enum { ALLREDUCE, REDUCE_SCATTER, SCAN, FCOLLECT, ALLTOALL, BROADCAST, KINDS };
enum { ROUNDS = 7, LARGEST = 8 << 20 };

static int is_mpi, me, npes;
static long *source, *dest;

static void barrier(void) { is_mpi ? (void)MPI_Barrier(MPI_COMM_WORLD) : shmem_barrier_all(); }

static int call_mpi(int kind, int count, int part) {
  MPI_Comm all = MPI_COMM_WORLD;
  switch (kind) {
    case ALLREDUCE: return MPI_Allreduce(source, dest, count, MPI_LONG, MPI_SUM, all);
    case REDUCE_SCATTER:
      return MPI_Reduce_scatter_block(source, dest, part, MPI_LONG, MPI_SUM, all);
    case SCAN: return MPI_Scan(source, dest, count, MPI_LONG, MPI_SUM, all);
    case FCOLLECT: return MPI_Allgather(source, part, MPI_LONG, dest, part, MPI_LONG, all);
    case ALLTOALL: return MPI_Alltoall(source, part, MPI_LONG, dest, part, MPI_LONG, all);
    default: return MPI_Bcast(me ? dest : source, count, MPI_LONG, 0, all);
  }
}

/* Our root also copies the data to its own dest, where MPI's has one buffer. */
static int call_ours(int kind, size_t count, size_t part) {
  shmem_team_t all = SHMEM_TEAM_WORLD;
  switch (kind) {
    case ALLREDUCE: return shmem_long_sum_reduce(all, dest, source, count);
    case REDUCE_SCATTER: return shmemx_long_sum_reduce_scatter(all, dest, source, part);
    case SCAN: return shmem_long_sum_inscan(all, dest, source, count);
    case FCOLLECT: return shmem_long_fcollect(all, dest, source, part);
    case ALLTOALL: return shmem_long_alltoall(all, dest, source, part);
    default: return shmem_long_broadcast(all, dest, source, count, 0);
  }
}

/* Element i of PE p's source is i * (p + 1). */
static int is_right(int kind, long count, long part) {
  long last = count - 1;
  long own_last = (me + 1) * part - 1;
  switch (kind) {
    case ALLREDUCE: return dest[last] == last * npes * (npes + 1) / 2;
    case REDUCE_SCATTER: return dest[part - 1] == own_last * npes * (npes + 1) / 2;
    case SCAN: return dest[last] == last * (me + 1) * (me + 2) / 2;
    case FCOLLECT: return dest[npes * part - 1] == (part - 1) * npes;
    case ALLTOALL: return dest[npes * part - 1] == own_last * npes;
    default: return !me || dest[last] == last;
  }
}

static double microseconds(int kind, int count, int calls) {
  int part = count < npes ? 1 : count / npes;
  double times[ROUNDS];
  memset(dest, 0xff, (size_t)(count + npes) * sizeof *dest);
  for (int round = 0; round < ROUNDS; round++) {
    barrier();
    double start = now_ns();
    for (int i = 0; i < calls; i++)
      require(
          !(is_mpi ? call_mpi(kind, count, part) : call_ours(kind, (size_t)count, (size_t)part)),
          "the call succeeds");
    barrier();
    times[round] = (now_ns() - start) / 1e3 / calls;
  }
  require(is_right(kind, count, part), "the result is right");
  return median(times, ROUNDS);
}

static void measure(const char *who, void *(*allocate)(size_t)) {
  const char *const kinds[] = {"all-reduce", "reduce-scatter", "scan",
                               "fcollect",   "alltoall",       "broadcast"};
  const char *const sizes[] = {"8 B", "64 KiB", "8 MiB"};
  const int bytes[] = {8, 64 << 10, LARGEST};
  const int calls[] = {200, 40, 2};
  source = allocate(LARGEST);
  dest = allocate(LARGEST + (size_t)npes * sizeof *dest);
  require(source && dest, "the buffers fit");
  for (long i = 0; i < LARGEST / (long)sizeof *source; i++) source[i] = i * (me + 1);
  for (int i = 0; i < 3 * KINDS; i++) {
    char what[64];
    snprintf(what, sizeof what, "%s of %s across %d nodes", kinds[i % KINDS], sizes[i / KINDS],
             npes);
    double time = microseconds(i % KINDS, bytes[i / KINDS] / (int)sizeof *source, calls[i / KINDS]);
    if (!me) report(what, "us", who, time);
  }
}

/* PMPI_Init passes by the library's MPI_Init, which would ask for MPI_THREAD_MULTIPLE. */
int main(int argc, char **argv) {
  const char *who = argc > 1 ? argv[1] : US;
  is_mpi = strcmp(who, "MPI") == 0;
  if (is_mpi) {
    PMPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &npes);
    measure(who, malloc);
    return PMPI_Finalize();
  }
  shmem_init();
  me = shmem_my_pe();
  npes = shmem_n_pes();
  measure(who, shmem_malloc);
  shmem_finalize();
  return 0;
}
