/* 2 PEs that reach each other by messages. It keeps to OpenSHMEM 1.4, so that it builds against
 * other libraries too, whose name is then its argument. With "MPI" it measures plain MPI. */
#include <mpi.h>
#include <shmem.h>
#include <string.h>
#include <unistd.h>

#include "job_timer.h"

enum { MIB = 1 << 20, WORDS = 1024 };

static int me;
static long *words;
static char *from, *to;

static double measure(void (*run)(long count)) { return ns_per_step(run, 2e7); }

static void show(const char *what, const char *unit, const char *who, double value) {
  if (me == 0) report(what, unit, who, value);
}

static void pass(void *bytes, int size, int sender) {
  if (me == sender)
    MPI_Send(bytes, size, MPI_BYTE, !me, 0, MPI_COMM_WORLD);
  else
    MPI_Recv(bytes, size, MPI_BYTE, !me, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

#define LOOP(name, step, end)              \
  static void name(long count) {           \
    for (long i = 0; i < count; i++) step; \
    end;                                   \
  }

/* clang-format off */
LOOP(gets, if (!me) shmem_long_g(words, 1), )
LOOP(adds, if (!me) shmem_long_atomic_fetch_add(words, 1, 1), )
LOOP(small_puts, if (!me) shmem_long_p(&words[i % WORDS], i, 1), shmem_quiet())
LOOP(large_puts, if (!me) shmem_putmem(to, from, MIB, 1), shmem_quiet())
LOOP(barriers, shmem_barrier_all(), )
LOOP(mpi_round_trips, (pass(words, 8, 0), pass(words, 8, 1)), )
LOOP(mpi_small_sends, pass(words, 8, 0), pass(words, 8, 1))
LOOP(mpi_large_sends, pass(me ? to : from, MIB, 0), pass(words, 8, 1))
LOOP(mpi_barriers, MPI_Barrier(MPI_COMM_WORLD), )
/* clang-format on */

static double cpu_ns(void) {
  struct timespec used;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return (double)used.tv_sec * 1e9 + (double)used.tv_nsec;
}

/* PE 1 makes no call meanwhile. PE 0 keeps its core awake, so that the time is PE 1's waking. */
static double get_from_sleeper_ns(void) {
  enum { TRIES = 3 };
  double times[TRIES] = {0};
  for (int i = 0; i < TRIES; i++) {
    shmem_barrier_all();
    double start = now_ns() + 1e9;
    if (me) {
      nanosleep(&(struct timespec){1, 100000000}, NULL);
      continue;
    }
    while (now_ns() < start) continue;
    shmem_long_g(words, 1);
    times[i] = now_ns() - start;
  }
  return median(times, TRIES);
}

static void measure_mpi(void) {
  MPI_Init(NULL, NULL);
  show("get across nodes", "us", "MPI", measure(mpi_round_trips) / 1e3);
  show("stream of 8-byte puts", "M/s", "MPI", 1e3 / measure(mpi_small_sends));
  show("puts of 1 MiB across nodes", "GB/s", "MPI", MIB / measure(mpi_large_sends));
  show("barrier across nodes", "us", "MPI", measure(mpi_barriers) / 1e3);
  MPI_Finalize();
}

static void measure_library(const char *who) {
  show("get across nodes", "us", who, measure(gets) / 1e3);
  show("fetch-add across nodes", "us", who, measure(adds) / 1e3);
  show("stream of 8-byte puts", "M/s", who, 1e3 / measure(small_puts));
  show("puts of 1 MiB across nodes", "GB/s", who, MIB / measure(large_puts));
  show("barrier across nodes", "us", who, measure(barriers) / 1e3);
  show("get from a PE that has slept for a second", "us", who, get_from_sleeper_ns() / 1e3);
  shmem_barrier_all();
  double before = cpu_ns();
  sleep(1);
  show("core used by an idle PE", "%", who, (cpu_ns() - before) / 1e7);
}

/* Plain MPI has a run of its own, so that no progress thread of ours competes with it. */
int main(int argc, char **argv) {
  const char *who = argc > 1 ? argv[1] : US;
  shmem_init();
  me = shmem_my_pe();
  require(shmem_n_pes() == 2, "there are 2 PEs");
  words = shmem_calloc(WORDS, sizeof *words);
  from = shmem_calloc(MIB, 1);
  to = shmem_calloc(MIB, 1);
  if (strcmp(who, "MPI") == 0)
    measure_mpi();
  else
    measure_library(who);
  shmem_finalize();
  return 0;
}
