/* Batch sessions delay puts and atomics, and every other call must keep its meaning. */
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "make_heap.h"

enum { WORDS = 64 };

static long counter, other_word, lock;
static uint64_t signal_word;
static shmem_ctx_t other_context;

static void start_batch(shmem_ctx_t ctx) {
  shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, NULL, 0);
}

static shmem_ctx_t make_context(void) {
  shmem_ctx_t ctx;
  CHECK_EQ(shmem_ctx_create(0, &ctx), 0);
  return ctx;
}

static long load_acquire(const long *word) { return __atomic_load_n(word, __ATOMIC_ACQUIRE); }

/* Makes one random call on the right neighbour's words, and the same change to a local model. */
static void make_random_call(shmem_ctx_t ctx, uint64_t *words, uint64_t *model, uint64_t *seed) {
  uint64_t buffer[WORDS];
  size_t at = next_random(seed) % WORDS;
  size_t length = 1 + next_random(seed) % ((WORDS - at) * sizeof *words) % 80;
  uint64_t value = next_random(seed);
  switch (next_random(seed) % 32) {
    case 0: CHECK_EQ(shmem_ctx_uint64_g(ctx, words + at, right), model[at]); break;
    case 1:
      CHECK_EQ(shmem_ctx_uint64_atomic_swap(ctx, words + at, value, right), model[at]);
      model[at] = value;
      break;
    case 2:
      shmem_ctx_getmem(ctx, buffer, words + at, length, right);
      CHECK_EQ(memcmp(buffer, model + at, length), 0);
      break;
    case 3 ... 7:
      fill(buffer, length, value);
      shmem_ctx_putmem(ctx, words + at, buffer, length, right);
      memcpy(model + at, buffer, length);
      memset(buffer, 0, length);
      break;
    case 8 ... 11: shmem_ctx_uint64_p(ctx, words + at, model[at] = value, right); break;
    case 12 ... 15: shmem_ctx_uint64_atomic_set(ctx, words + at, model[at] = value, right); break;
    case 16 ... 19:
      shmem_ctx_uint32_atomic_xor(ctx, (uint32_t *)(words + at), (uint32_t)value, right);
      model[at] ^= (uint32_t)value;
      break;
    case 20 ... 22:
      shmem_ctx_uint64_atomic_and(ctx, words + at, ~value, right);
      model[at] &= ~value;
      break;
    default: shmem_ctx_uint64_atomic_add(ctx, words + at, value, right); model[at] += value;
  }
}

static void compare_with_model(shmem_ctx_t ctx, uint64_t *words) {
  uint64_t model[WORDS] = {0};
  uint64_t result[WORDS];
  uint64_t seed = 1 + (uint64_t)me;
  start_batch(ctx);
  for (int step = 0; step < 2000; step++) make_random_call(ctx, words, model, &seed);
  shmem_ctx_session_stop(ctx);
  shmem_getmem(result, words, sizeof result, right);
  for (int i = 0; i < WORDS; i++) CHECK_EQ(result[i], model[i]);
}

CASE(random_calls_match_a_model) {
  static uint64_t static_words[WORDS];
  uint64_t *words = shmem_calloc(WORDS, sizeof *words);
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, MIB);
  shmem_ctx_t ctx = make_context();
  compare_with_model(SHMEM_CTX_DEFAULT, words);
  compare_with_model(ctx, static_words);
  compare_with_model(ctx, shmemx_heap_calloc(heap, WORDS, sizeof *words));
  shmem_ctx_destroy(ctx);
  shmemx_heap_destroy(heap);
  shmem_free(words);
}

/* The library's thread may apply an add at any moment, but hardly in every one of many tries. */
static bool is_ever_delayed(shmem_ctx_t ctx) {
  bool is_delayed = false;
  for (int i = 0; i < 100; i++) {
    long before = load_acquire(&counter);
    shmem_ctx_long_atomic_inc(ctx, &counter, me);
    is_delayed |= load_acquire(&counter) == before;
    shmem_ctx_quiet(ctx);
  }
  return is_delayed;
}

CASE(only_a_batch_session_delays) {
  shmem_ctx_t ctx = make_context();
  shmem_ctx_session_start(ctx, 0, NULL, 0);
  CHECK(!is_ever_delayed(ctx));
  start_batch(ctx);
  start_batch(ctx);
  CHECK(is_ever_delayed(ctx));
  CHECK(!is_ever_delayed(SHMEM_CTX_DEFAULT));
  shmem_ctx_session_stop(ctx);
  CHECK(!is_ever_delayed(ctx));
  shmem_ctx_session_stop(ctx);
  start_batch(SHMEM_CTX_INVALID);
  shmem_ctx_session_stop(SHMEM_CTX_INVALID);
  shmem_ctx_destroy(ctx);
}

#define CHECK_APPLIED_BY(...)                     \
  do {                                            \
    long expected = load_acquire(&counter) + 1;   \
    shmem_ctx_long_atomic_inc(ctx, &counter, me); \
    __VA_ARGS__;                                  \
    CHECK_EQ(load_acquire(&counter), expected);   \
  } while (0)

static void *quiet_other_context(void *unused) {
  shmem_ctx_quiet(other_context);
  return unused;
}

static void *fetch_on_context(void *ctx) {
  shmem_ctx_long_atomic_fetch(ctx, &other_word, me);
  return NULL;
}

static void in_another_thread(void *(*run)(void *), void *argument) {
  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, run, argument), 0);
  pthread_join(thread, NULL);
}

CASE(other_calls_apply_the_batch_first) {
  shmem_ctx_t ctx = make_context();
  long value = 0;
  void *block = NULL;
  other_context = make_context();
  start_batch(ctx);
  CHECK_APPLIED_BY(shmem_ctx_fence(ctx));
  CHECK_APPLIED_BY(shmem_ctx_quiet(ctx));
  CHECK_APPLIED_BY(shmem_quiet());
  CHECK_APPLIED_BY(shmem_ctx_pe_quiet(other_context, &right, 1));
  CHECK_APPLIED_BY(in_another_thread(quiet_other_context, NULL));
  CHECK_APPLIED_BY(in_another_thread(fetch_on_context, ctx));
  CHECK_APPLIED_BY(shmem_long_g(&other_word, me));
  CHECK_APPLIED_BY(shmem_long_get_nbi(&value, &other_word, 1, me));
  CHECK_APPLIED_BY(shmem_long_iget(&value, &other_word, 1, 1, 1, me));
  CHECK_APPLIED_BY(shmem_long_iput(&other_word, &value, 1, 1, 1, me));
  CHECK_APPLIED_BY(shmem_long_atomic_fetch_add(&other_word, 0, me));
  CHECK_APPLIED_BY(shmem_ctx_signal_add(ctx, &signal_word, 1, me));
  CHECK_APPLIED_BY(
      shmem_ctx_putmem_signal(ctx, &other_word, &value, 1, &signal_word, 1, SHMEM_SIGNAL_ADD, me));
  CHECK_EQ(signal_word, 2U);
  CHECK_APPLIED_BY(shmem_signal_fetch(&signal_word));
  CHECK_APPLIED_BY(shmem_long_test(&other_word, SHMEM_CMP_EQ, 1));
  CHECK_APPLIED_BY(shmem_long_wait_until(&other_word, SHMEM_CMP_EQ, 0));
  CHECK_APPLIED_BY(shmem_set_lock(&lock));
  CHECK_APPLIED_BY(shmem_clear_lock(&lock));
  CHECK_APPLIED_BY(shmem_sync_all());
  CHECK_APPLIED_BY(shmem_team_sync(SHMEM_TEAM_SHARED));
  CHECK_APPLIED_BY(shmem_barrier_all());
  CHECK_APPLIED_BY(shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &other_word, &other_word, 1));
  CHECK_APPLIED_BY(block = shmem_malloc(8));
  CHECK_APPLIED_BY(shmem_free(block));
  CHECK_APPLIED_BY(shmem_ctx_session_stop(ctx));
  start_batch(ctx);
  CHECK_APPLIED_BY(shmem_ctx_destroy(ctx));
  shmem_ctx_destroy(other_context);
}

CASE(put_arrives_though_no_further_call_is_made) {
  static long flag;
  start_batch(SHMEM_CTX_DEFAULT);
  shmem_long_p(&flag, 1, right);
  while (!load_acquire(&flag)) sched_yield();
  shmem_ctx_session_stop(SHMEM_CTX_DEFAULT);
}

enum { THREADS = 4, ADDS = 5000 };
static long total;

/* The threads on the default context also stop each other's sessions. */
static void *add_in_sessions(void *ctx) {
  for (int i = 0; i < ADDS; i++) {
    if (i % 500 == 0) shmem_ctx_session_stop(ctx);
    if (i % 500 == 1) start_batch(ctx);
    shmem_ctx_long_atomic_inc(ctx, &total, i % 2 ? me : right);
  }
  return NULL;
}

CASE(threads_lose_no_add) {
  pthread_t threads[THREADS];
  shmem_ctx_t contexts[THREADS] = {SHMEM_CTX_DEFAULT, SHMEM_CTX_DEFAULT, make_context(),
                                   make_context()};
  CHECK_EQ(shmem_init_thread(SHMEM_THREAD_MULTIPLE, NULL), 0);
  for (int i = 0; i < THREADS; i++)
    CHECK_EQ(pthread_create(&threads[i], NULL, add_in_sessions, contexts[i]), 0);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  shmem_barrier_all();
  CHECK_EQ(total, THREADS * ADDS);
  shmem_ctx_session_stop(SHMEM_CTX_DEFAULT);
  shmem_ctx_destroy(contexts[2]);
  shmem_ctx_destroy(contexts[3]);
  shmem_finalize();
}

static void *quiet_until_stopped(void *stop) {
  while (!load_acquire(stop)) {
    shmem_quiet();
    usleep(100);
  }
  return NULL;
}

/* Between two quiets the adding thread has time to win the bias of its batch's lock. */
CASE(quiets_from_another_thread_apply_each_add_once) {
  enum { MANY_ADDS = 2000000 };
  static long sum;
  long stop = 0;
  pthread_t thread;
  CHECK_EQ(shmem_init_thread(SHMEM_THREAD_MULTIPLE, NULL), 0);
  CHECK_EQ(pthread_create(&thread, NULL, quiet_until_stopped, &stop), 0);
  start_batch(SHMEM_CTX_DEFAULT);
  for (long i = 1; i <= MANY_ADDS; i++) shmem_long_atomic_add(&sum, i, me);
  shmem_ctx_session_stop(SHMEM_CTX_DEFAULT);
  __atomic_store_n(&stop, 1, __ATOMIC_RELEASE);
  pthread_join(thread, NULL);
  CHECK_EQ(sum, (long)MANY_ADDS * (MANY_ADDS + 1) / 2);
  shmem_finalize();
}

/* The sessions stay open, for shmem_finalize to end. */
CASE(more_sessions_than_batches_still_work) {
  enum { SESSIONS = 100 };
  static long sum;
  start_batch(SHMEM_CTX_DEFAULT);
  for (int i = 0; i < SESSIONS; i++) {
    shmem_ctx_t ctx = make_context();
    start_batch(ctx);
    shmem_ctx_long_atomic_inc(ctx, &sum, right);
  }
  shmem_barrier_all();
  CHECK_EQ(sum, SESSIONS);
}
