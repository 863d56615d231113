/* Collectives that move data, and work on a table of 512 MiB on each PE. It keeps to OpenSHMEM 1.4
 * where it can, so that it builds against other libraries too. Its argument is then the library's
 * name. mpi_host_wide.c has the same rows for MPI. All PEs work at once. */
#include <shmem.h>

#include "host_wide.h"

enum { TABLE_WORDS = TABLE_BYTES / sizeof(long), FIRST_ADDS = 500000, ADDS = 1000000 };

static long psync[2][SHMEM_SYNC_SIZE];
static long lock;
static long *table;
static long added, adds_made;
static uint64_t seed;

static void barrier(void) { shmem_barrier_all(); }

static void broadcast(int words, long step) {
  shmem_broadcast64(dest, source, (size_t)words, 0, 0, 0, npes, psync[step % 2]);
}

static void alltoall(int words, long step) {
  shmem_alltoall64(dest, source, (size_t)words, 0, 0, npes, psync[step % 2]);
}

static void fcollect(int words, long step) {
  shmem_fcollect64(dest, source, (size_t)words, 0, 0, npes, psync[step % 2]);
}

static void *allocate(size_t size) { return shmem_malloc(size); }
static void deallocate(void *block) { shmem_free(block); }

static void add_at_random(long count) {
  for (long i = 0; i < count; i++) {
    uint64_t bits = next_random(&seed);
    int pe = (int)((seed >> 16 & 0xffff) * (uint64_t)npes >> 16);
    shmem_long_atomic_add(table + bits % TABLE_WORDS, 1, pe);
  }
  adds_made += count;
}

#ifdef SHMEM_CTX_SESSION_BATCH
static void add_in_session(long count) {
  shmem_ctx_session_start(SHMEM_CTX_DEFAULT, SHMEM_CTX_SESSION_BATCH, NULL, 0);
  add_at_random(count);
  shmem_ctx_session_stop(SHMEM_CTX_DEFAULT);
}
#endif

static void make_table(long count) {
  (void)count;
  table = shmem_malloc(TABLE_BYTES);
  require(table != NULL, "the table fits");
  memset(table, 0, TABLE_BYTES);
}

static void put_under_lock(long count) {
  for (long i = 0; i < count; i++) {
    shmem_set_lock(&lock);
    shmem_long_p(dest, i, 0);
    shmem_clear_lock(&lock);
  }
}

static void check_table(void) {
  long sum = 0;
  for (size_t i = 0; i < TABLE_WORDS; i++) sum += table[i];
  shmem_long_atomic_add(&added, sum, 0);
  barrier();
  require(me || added == adds_made * npes, "every add has arrived");
}

/* The table comes first, so that it lies in memory that the heap has never used. */
static void measure_table(void) {
  report_row("malloc + memset of 512 MiB, once", "ms", time_round(make_table, 1) / 1e6);
  report_row("random add, first pass", "ns", time_round(add_at_random, FIRST_ADDS));
  measure("random add", add_at_random, ADDS);
#ifdef SHMEM_CTX_SESSION_BATCH
  measure("random add in a session", add_in_session, ADDS);
#endif
  check_table();
  shmem_free(table);
}

int main(int argc, char **argv) {
  library = argc > 1 ? argv[1] : US;
  for (int i = 0; i < SHMEM_SYNC_SIZE; i++) psync[0][i] = psync[1][i] = SHMEM_SYNC_VALUE;
  shmem_init();
  me = shmem_my_pe();
  npes = shmem_n_pes();
  seed = (uint64_t)me + 1;
  measure_collectives();
  measure("put under a contended lock", put_under_lock, 200);
  measure_table();
  measure_large_block();
  shmem_finalize();
  return 0;
}
