/* Atomics of every type, locks, and threads. */
#include <pthread.h>

#include "harness.h"

/* Each works on the middle one of three words on the right neighbour, and leaves the others. */
/* clang-format off */
#define ON_WORD(T, first, last, ...) { \
    static T words[3] = {9, first, 9}; \
    T *word = &words[1]; \
    T later = 0; \
    __VA_ARGS__; \
    shmem_barrier_all(); \
    CHECK(words[0] == 9 && words[1] == (last) && words[2] == 9 && !later); \
  }
#define LATER(call, expected) call; shmem_quiet(); CHECK(later == (expected)); later = 0

#define STANDARD(unused, T, N) ON_WORD(T, (T)-1, 40, \
  CHECK(shmem##N##_atomic_fetch_inc(word, right) == (T)-1); \
  shmem_atomic_inc(word, right); \
  shmem_ctx##N##_atomic_add(SHMEM_CTX_DEFAULT, word, 4, right); \
  shmem_fence(); \
  CHECK(shmem_atomic_fetch_add(word, (T)-2, right) == 5); \
  CHECK(shmem##N##_atomic_compare_swap(word, 4, 7, right) == 3); \
  CHECK(shmem##N##_atomic_compare_swap(word, 3, 8, right) == 3); \
  LATER(shmem_atomic_fetch_inc_nbi(&later, word, right), 8); \
  LATER(shmem##N##_atomic_fetch_add_nbi(&later, word, 1, right), 9); \
  LATER(shmem##N##_atomic_compare_swap_nbi(&later, word, 10, 40, right), 10))

#define EXTENDED(unused, T, N) ON_WORD(T, 1, (T)4.5, \
  CHECK(shmem##N##_atomic_fetch(word, right) == 1); \
  shmem_atomic_set(word, (T)2.5, right); \
  shmem_fence(); \
  CHECK(shmem##N##_atomic_swap(word, (T)-3, right) == (T)2.5); \
  LATER(shmem_atomic_fetch_nbi(&later, word, right), (T)-3); \
  LATER(shmem##N##_atomic_swap_nbi(&later, word, (T)4.5, right), (T)-3))

#define BITWISE(unused, T, N) ON_WORD(T, 0xf0, 0x1e, \
  CHECK(shmem##N##_atomic_fetch_and(word, 0x3c, right) == 0xf0); \
  CHECK(shmem_atomic_fetch_or(word, 0x11, right) == 0x30); \
  LATER(shmem##N##_atomic_fetch_xor_nbi(&later, word, 0x0f, right), 0x31); \
  shmem##N##_atomic_xor(word, 0x20, right))

#define DEPRECATED(unused, T, N) ON_WORD(T, 1, 20, \
  CHECK(shmem##N##_finc(word, right) == 1 && shmem##N##_fadd(word, 3, right) == 2); \
  CHECK(shmem##N##_cswap(word, 5, 6, right) == 5 && shmem_swap(word, 7, right) == 6); \
  CHECK(shmem##N##_fetch(word, right) == 7); \
  shmem##N##_set(word, 10, right); \
  shmem_fence(); \
  shmem##N##_add(word, 9, right); \
  shmem##N##_inc(word, right))

CASE(standard_atomics) { FOR_TYPES(SHMEMI_AMO_TYPES, STANDARD) }
CASE(extended_atomics) { FOR_TYPES(SHMEMI_EXTENDED_AMO_TYPES, EXTENDED) }
CASE(bitwise_atomics) { FOR_TYPES(SHMEMI_BITWISE_AMO_TYPES, BITWISE) }
CASE(deprecated_atomics) { FOR_TYPES(SHMEMI_AMO_TYPES, DEPRECATED) } /* clang-format on */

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
  CHECK(shmem_long_g(&counter, npes - 1) == 100L * npes && lock == 0);
}

enum { THREADS = 3, ROUNDS = 200 };
static long hammered;
static long sums[THREADS];
static shmem_team_t teams[THREADS];

static void *hammer(void *own_team) {
  shmem_team_t *team = own_team;
  long *sum = &sums[team - teams];
  shmem_ctx_t ctx;
  CHECK(shmem_team_create_ctx(*team, 0, &ctx) == 0);
  for (long round = 0; round < ROUNDS; round++) {
    shmem_ctx_long_atomic_fetch_inc(ctx, &hammered, 0);
    *sum = round;
    CHECK(shmem_long_sum_reduce(*team, sum, sum, 1) == 0 && *sum == round * npes);
  }
  shmem_ctx_destroy(ctx);
  return NULL;
}

CASE(threads_run_atomics_and_collectives_at_once) {
  pthread_t threads[THREADS];
  int level;
  CHECK(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &level) == 0 && level == SHMEM_THREAD_MULTIPLE);
  for (int i = 0; i < THREADS; i++)
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &teams[i]);
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, hammer, &teams[i]);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  for (int i = 0; i < THREADS; i++) shmem_team_destroy(teams[i]);
  shmem_finalize();
  CHECK(shmem_long_atomic_fetch(&hammered, 0) == (long)npes * THREADS * ROUNDS);
}
