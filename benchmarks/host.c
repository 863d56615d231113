/* Host operations. It keeps to OpenSHMEM 1.4, so that it builds against other libraries too.
 * Its argument is then the library's name. All PEs work at once. */
#include <shmem.h>
#include <shmemx.h>
#include <string.h>

#include "job_timer.h"

enum { LIVE = 4096, MIB = 1 << 20, DOUBLES = MIB / sizeof(double) };

static const char *library;

static int me, npes, right;

static long psync[2][SHMEM_REDUCE_SYNC_SIZE];
static double work[2][DOUBLES / 2 + SHMEM_REDUCE_MIN_WRKDATA_SIZE];
static long static_words[32];
static long *word;
static double *from, *to;
static void *blocks[LIVE];
static uint64_t seed = 1;

static void measure(const char *what, const char *who, void (*run)(long count)) {
  char name[128];
  double time = ns_per_step(run, 1e7);
  snprintf(name, sizeof name, "%s, %d PEs", what, npes);
  if (me == 0) report(name, "ns", who, time);
}

#define LOOP(name, ...)                \
  static void name(long count) {       \
    for (long i = 0; i < count; i++) { \
      __VA_ARGS__;                     \
    }                                  \
  }

/* clang-format off */
LOOP(malloc_free, shmem_free(shmem_malloc(64)))
LOOP(replace_block, void **block = &blocks[next_random(&seed) % LIVE];
     shmem_free(*block); *block = shmem_malloc(random_size(&seed)))
LOOP(barrier, shmem_barrier_all())
LOOP(put_word, shmem_long_p(word, i, right))
LOOP(get_word, shmem_long_g(word, right))
LOOP(add_on_heap, shmem_long_atomic_fetch_add(word, 1, right))
LOOP(add_on_static, shmem_long_atomic_fetch_add(&static_words[16], 1, right))
LOOP(add_locally, __atomic_fetch_add(word, 1, __ATOMIC_ACQ_REL))
LOOP(put_large, shmem_putmem(to, from, MIB, right); shmem_quiet())
LOOP(copy_large, memcpy(to, from, MIB); __atomic_thread_fence(__ATOMIC_SEQ_CST))
LOOP(sum_one, shmem_double_sum_to_all(to + i % 2, from, 1, 0, 0, npes, work[i % 2], psync[i % 2]))
LOOP(sum_large, shmem_double_sum_to_all(to, from, DOUBLES, 0, 0, npes, work[i % 2], psync[i % 2]))
/* clang-format on */

#ifdef SHMEMX_MALLOC_NO_BARRIER
static void allocate_many(long count, long hints) {
  for (long i = 0; i < count; i++) blocks[i] = shmem_malloc_with_hints(64, hints);
}

static void measure_hint(const char *who, long hints) {
  double times[ROUNDS];
  char name[128];
  for (int round = 0; round < ROUNDS; round++) {
    double start = now_ns();
    allocate_many(LIVE, hints);
    shmem_barrier_all();
    times[round] = (now_ns() - start) / LIVE;
    for (int i = 0; i < LIVE; i++) shmem_free(blocks[i]);
  }
  snprintf(name, sizeof name, "malloc alone, %d PEs", npes);
  if (me == 0) report(name, "ns", who, median(times, ROUNDS));
}
#endif

int main(int argc, char **argv) {
  library = argc > 1 ? argv[1] : US;

  for (int i = 0; i < SHMEM_REDUCE_SYNC_SIZE; i++) psync[0][i] = psync[1][i] = SHMEM_SYNC_VALUE;
  shmem_init();
  me = shmem_my_pe();
  npes = shmem_n_pes();
  right = (me + 1) % npes;
  word = shmem_malloc(4096);
  from = shmem_align(4096, MIB);
  to = shmem_align(4096, MIB);
  for (size_t i = 0; i < DOUBLES; i++) from[i] = (double)i + me;

  measure("barrier", library, barrier);
  measure("malloc + free", library, malloc_free);
  measure("long_p", library, put_word);
  measure("long_g", library, get_word);
  measure("fetch-add on the heap", library, add_on_heap);
  measure("fetch-add on the heap", "local atomic", add_locally);
  measure("fetch-add on static data", library, add_on_static);
  measure("put of 1 MiB", library, put_large);
  measure("put of 1 MiB", "memcpy", copy_large);
  measure("sum of one double", library, sum_one);
  measure("sum of 1 MiB", library, sum_large);
  require(to[1000] == npes * (1000 + (npes - 1) / 2.0), "the sum is right");
#ifdef SHMEMX_MALLOC_NO_BARRIER
  measure_hint("with NO_BARRIER", SHMEMX_MALLOC_NO_BARRIER);
  measure_hint("without", 0);
#endif
  for (int i = 0; i < LIVE; i++) blocks[i] = shmem_malloc(random_size(&seed));
  measure("malloc + free, 4,096 live", library, replace_block);
  shmem_finalize();
  return 0;
}
