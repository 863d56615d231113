/* Cases that matter most between nodes. They must pass on one node too. */
#include <dirent.h>
#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness.h"

static void pin(pid_t thread, const cpu_set_t *allowed, int index) {
  cpu_set_t one;
  CPU_ZERO(&one);
  index %= CPU_COUNT(allowed);
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
    if (CPU_ISSET(cpu, allowed) && index-- == 0) CPU_SET(cpu, &one);
  sched_setaffinity(thread, sizeof one, &one);
}

/* With `apart`, PE 0's main thread gets one core, and every other thread another. */
static void place_threads(const cpu_set_t *allowed, bool apart) {
  DIR *threads = opendir("/proc/self/task");
  CHECK(threads);
  for (const struct dirent *entry; (entry = readdir(threads));) {
    pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
    if (thread && apart) pin(thread, allowed, me != 0 || thread != getpid());
    if (thread && !apart) sched_setaffinity(thread, sizeof *allowed, allowed);
  }
  closedir(threads);
}

CASE(local_and_remote_atomics_lose_no_update) {
  enum { EACH = 200000 };
  static long word, finished;
  long own = 0;
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  place_threads(&allowed, true);
  for (; me == 0 && shmem_long_atomic_fetch(&finished, 0) < npes - 1; own++)
    shmem_long_atomic_inc(&word, 0);
  for (int i = 0; me && i < EACH; i++) shmem_long_atomic_inc(&word, 0);
  shmem_fence();
  if (me) shmem_long_atomic_inc(&finished, 0);
  place_threads(&allowed, false);
  shmem_barrier_all();
  CHECK(me || word == own + (long)EACH * (npes - 1));
}

/* Neither PE calls the library while it waits, so only the progress threads can move the data. */
CASE(put_leaves_and_arrives_with_no_further_call) {
  static volatile int token;
  for (int lap = 1; lap <= 5; lap++) {
    if (me == 0) shmem_int_p((int *)&token, lap, right);
    while (token != lap) sched_yield();
    if (me) shmem_int_p((int *)&token, lap, right);
  }
}

CASE(fence_orders_puts_of_every_size) {
  static long flag, seen;
  char *block = shmem_malloc(3 * MIB);
  char *source = malloc(3 * MIB);
  long round = 0;
  for (size_t size = 1; size <= 3 * MIB; size = 3 * size + 1) {
    round++;
    fill(source, size, (uint64_t)round);
    shmem_putmem_nbi(block, source, size, right);
    shmem_fence();
    shmem_long_p(&flag, round, right);
    shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round);
    CHECK(is_filled(block, size, (uint64_t)round));
    shmem_long_p(&seen, round, left);
    shmem_long_wait_until(&seen, SHMEM_CMP_EQ, round);
  }
  free(source);
  shmem_free(block);
}

CASE(floods_in_both_directions_stay_within_bounded_buffers) {
  enum { PIECE = 20000, PIECES = 8000 };
  static char source[PIECE], dest[PIECE], fetched[PIECE];
  fill(source, PIECE, (uint64_t)me);
  shmem_barrier_all();
  size_t before = process_figure("VmRSS");
  for (int i = 0; i < PIECES; i++) {
    shmem_putmem(dest, source, PIECE, left);
    shmem_getmem_nbi(fetched, source, PIECE, right);
  }
  shmem_barrier_all();
  CHECK(is_filled(dest, PIECE, (uint64_t)right));
  CHECK(is_filled(fetched, PIECE, (uint64_t)right));
  CHECK_LT(process_figure("VmRSS"), before + 64 * MIB);
}

CASE(programs_wildcard_receive_gets_none_of_our_messages) {
  static int word;
  int got = -1;
  MPI_Request request;
  MPI_Init(NULL, NULL);
  MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  shmem_barrier_all();
  /* The right neighbour may already be blocked in MPI. */
  int before = shmem_int_atomic_fetch_inc(&word, right);
  MPI_Send(&me, 1, MPI_INT, right, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQ(got, left);
  CHECK_EQ(before, 0);
  MPI_Finalize();
}

CASE(only_near_pes_give_pointers) {
  static int word;
  for (int pe = 0; pe < npes; pe++) {
    CHECK_EQ((shmem_ptr(&word, pe) != NULL), is_near(pe));
    CHECK(shmem_addr_accessible(&word, pe));
  }
  const char *expected = getenv("EXPECTED_ON_NODE");
  CHECK(!expected || shmem_team_n_pes(SHMEM_TEAM_SHARED) == strtol(expected, NULL, 10));
}
