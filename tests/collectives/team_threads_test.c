/* Threads that make collective calls at once, on different teams and on the same one. */
#include <pthread.h>
#include <sched.h>

#include "harness.h"

enum { THREADS = 3, ROUNDS = 12 };

static shmem_team_t teams[THREADS];
static pthread_barrier_t together;

static void start_with_threads(void) {
  int level;
  CHECK_EQ(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &level), 0);
  harness_start();
  shmem_finalize(); /* the inner start */
}

static void *split_and_make_heaps(void *argument) {
  shmem_team_t *parent = argument;
  for (int round = 0; round < ROUNDS; round++) {
    shmem_team_t team;
    shmemx_heap_t heap;
    pthread_barrier_wait(&together);
    /* Another thread is ahead on each PE. */
    for (long i = 0; i < (parent - teams + me) % THREADS * (1 + round % 4); i++) sched_yield();
    CHECK_EQ(shmem_team_split_strided(*parent, 0, 1, npes, NULL, 0, &team), 0);
    CHECK_EQ(shmemx_heap_create(team, SHMEMX_MEM_HOST, NULL, 64 * KIB, &heap), 0);
    long *word = shmemx_heap_malloc(heap, sizeof *word);
    *word = parent - teams;
    shmem_long_sum_reduce(team, word, word, 1);
    CHECK_EQ(*word, (parent - teams) * npes);
    shmemx_heap_destroy(heap);
    shmem_team_destroy(team);
  }
  return NULL;
}

SCENARIO(threads_split_and_make_heaps_at_once) {
  pthread_t threads[THREADS];
  start_with_threads();
  pthread_barrier_init(&together, NULL, THREADS);
  for (int i = 0; i < THREADS; i++)
    CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &teams[i]), 0);
  for (int i = 0; i < THREADS; i++)
    pthread_create(&threads[i], NULL, split_and_make_heaps, &teams[i]);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  shmem_finalize();
}

static void *enter_barrier(void *unused) {
  shmem_barrier_all();
  return unused;
}

/* PE 1 never comes, so whichever of PE 0's threads is first keeps the team. */
#define BUSY(call, ...)                                    \
  SCENARIO(second_thread_makes_a_##call) {                 \
    static long word;                                      \
    pthread_t thread;                                      \
    start_with_threads();                                  \
    if (me) shmem_long_wait_until(&word, SHMEM_CMP_NE, 0); \
    pthread_create(&thread, NULL, enter_barrier, NULL);    \
    __VA_ARGS__;                                           \
  }

/* clang-format off */
BUSY(barrier, shmem_barrier_all())
BUSY(reduction, shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &word, &word, 1))
BUSY(malloc, shmem_malloc(8))
BUSY(split, shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, teams))
