/* Atomics of every type, locks, and threads. */
#include <pthread.h>

#include "harness.h"

#define TYPED_CASES "atomics_typed.h"
#include "each_type.h"

CASE(lock_excludes_and_completes_puts) {
  static long lock;
  static long counter;
  for (int i = 0; i < 100; i++) {
    if (i % 2)
      shmem_set_lock(&lock);
    else
      while (shmem_test_lock(&lock)) continue;
    shmem_long_p(&counter, shmem_long_g(&counter, npes - 1) + 1, npes - 1);
    shmem_clear_lock(&lock);
  }
  shmem_barrier_all();
  CHECK_EQ(shmem_long_g(&counter, npes - 1), 100L * npes);
  CHECK_EQ(lock, 0);
}

enum { THREADS = 3, ROUNDS = 200 };
static long hammered;
static long sums[THREADS];
static shmem_team_t teams[THREADS];

static void *hammer(void *own_team) {
  shmem_team_t *team = own_team;
  long *sum = &sums[team - teams];
  shmem_ctx_t ctx;
  CHECK_EQ(shmem_team_create_ctx(*team, 0, &ctx), 0);
  for (long round = 0; round < ROUNDS; round++) {
    shmem_ctx_long_atomic_fetch_inc(ctx, &hammered, 0);
    *sum = round;
    CHECK_EQ(shmem_long_sum_reduce(*team, sum, sum, 1), 0);
    CHECK_EQ(*sum, round * npes);
  }
  shmem_ctx_destroy(ctx);
  return NULL;
}

CASE(threads_run_atomics_and_collectives_at_once) {
  pthread_t threads[THREADS];
  int level;
  CHECK_EQ(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &level), 0);
  CHECK_EQ(level, SHMEM_THREAD_MULTIPLE);
  for (int i = 0; i < THREADS; i++)
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &teams[i]);
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, hammer, &teams[i]);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  for (int i = 0; i < THREADS; i++) shmem_team_destroy(teams[i]);
  shmem_finalize();
  CHECK_EQ(shmem_long_atomic_fetch(&hammered, 0), (long)npes * THREADS * ROUNDS);
}
