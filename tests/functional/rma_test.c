/* Puts, gets, signals and waits, of every type, on the heap and on static data. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

enum { COUNT = 24 };

#define VALUE(T, pe, i) ((T)((pe)*25 + (i) + 1))

/* clang-format off */
#define EXCHANGE(unused, T, N) \
  static void exchange##N(T *remote, shmem_ctx_t ctx) { \
    static uint64_t signal; \
    T local[COUNT]; \
    T back[COUNT] = {0}; \
    for (int i = 0; i < COUNT; i++) local[i] = VALUE(T, me, i); \
    memset(remote, 0, sizeof local); \
    signal = 0; \
    shmem_barrier_all(); \
    shmem##N##_put(remote, local, 2, right); \
    shmem_put_nbi(ctx, remote + 2, local + 2, 2, right); \
    shmem_p(remote + 4, local[4], right); \
    shmem##N##_iput(remote + 5, local + 5, 2, 2, 2, right); \
    shmem_ctx##N##_ibput(ctx, remote + 10, local + 10, 4, 4, 2, 2, right); \
    shmem_ctx_fence(ctx); \
    shmem_fence(); \
    shmem##N##_put_signal(remote + 20, local + 20, 1, &signal, 5, SHMEM_SIGNAL_SET, right); \
    shmem_fence(); \
    shmem_put_signal_nbi(remote + 21, local + 21, 1, &signal, 2, SHMEM_SIGNAL_ADD, right); \
    shmem_ctx_quiet(ctx); \
    CHECK(shmem_signal_wait_until(&signal, SHMEM_CMP_GT, 5) == 7); \
    shmem_barrier_all(); \
    for (int i = 0; i < COUNT; i++) CHECK(remote[i] == ("xxxxxx.x..xx..xx....xx.."[i] == 'x' ? VALUE(T, left, i) : 0)); \
    shmem_get(back, remote, 2, right); \
    shmem_ctx##N##_get_nbi(ctx, back + 2, remote + 2, 1, right); \
    shmem_iget(back + 3, remote + 5, 1, 2, 2, right); \
    shmem_ibget(ctx, back + 5, remote + 10, 2, 4, 2, 2, right); \
    shmem_ctx_quiet(ctx); \
    back[9] = shmem##N##_g(remote + 21, right); \
    const int from[] = {0, 1, 2, 5, 7, 10, 11, 14, 15, 21}; \
    for (int i = 0; i < 10; i++) CHECK(back[i] == local[from[i]]); \
    CHECK(back[10] == 0); \
    shmem_barrier_all(); \
  }
FOR_TYPES(SHMEMI_RMA_TYPES, EXCHANGE)
#define CALL_EXCHANGE(unused, T, N) exchange##N(memory, ctx);

#define COMPARISONS(unused, T, N) { \
    static T words[4] = {(T)-1, 0, 1, 2}; \
    const T same[4] = {(T)-1, 0, 1, 3}; \
    const int first_out[4] = {1, 0, 0, 0}; \
    const int all_out[4] = {1, 1, 1, 1}; \
    size_t found[4]; \
    CHECK(shmem##N##_test(words, SHMEM_CMP_LT, 1) == (words[0] < words[2])); \
    CHECK(shmem##N##_test(words, SHMEM_CMP_GE, 1) == (words[0] >= words[2])); \
    CHECK(shmem_test_all(words, 4, first_out, SHMEM_CMP_LE, 2) && !shmem_test_all(words, 4, NULL, SHMEM_CMP_NE, 2)); \
    CHECK(shmem_test_any(words, 4, first_out, SHMEM_CMP_GT, 1) == 3); \
    CHECK(shmem_test_any_vector(words, 3, NULL, SHMEM_CMP_NE, same) == SIZE_MAX); \
    CHECK(shmem_test_some_vector(words, 4, found, first_out, SHMEM_CMP_EQ, same) == 2 && found[0] == 1 && found[1] == 2); \
    CHECK(shmem##N##_wait_until_any(words, 4, all_out, SHMEM_CMP_EQ, 9) == SIZE_MAX); \
    CHECK(shmem##N##_wait_until_some(NULL, 0, NULL, NULL, SHMEM_CMP_EQ, 9) == 0); \
    shmem_wait_until_all_vector(words, 3, NULL, SHMEM_CMP_EQ, same); \
  }
/* clang-format on */

static void exchange_all_types(void *memory) {
  shmem_ctx_t ctx;
  CHECK(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx) == 0);
  shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, &(shmem_ctx_session_config_t){100},
                          SHMEM_CTX_SESSION_TOTAL_OPS);
  FOR_TYPES(SHMEMI_RMA_TYPES, CALL_EXCHANGE)
  shmem_ctx_session_stop(ctx);
  shmem_ctx_destroy(ctx);
}

CASE(every_type_and_shape_moves_on_the_heap) {
  void *memory = shmem_malloc(COUNT * sizeof(long double));
  exchange_all_types(memory);
  shmem_free(memory);
}

CASE(every_type_and_shape_moves_in_static_data) {
  static long double memory[COUNT];
  exchange_all_types(memory);
}

CASE(comparisons_follow_each_types_own_order){FOR_TYPES(SHMEMI_WAIT_TYPES, COMPARISONS)}

CASE(any_gives_every_satisfied_index_its_turn) {
  static int words[5];
  unsigned seen = 0;
  for (int i = 0; i < 200; i++)
    seen |= 1U << shmem_int_wait_until_any(words, 5, NULL, SHMEM_CMP_EQ, 0);
  CHECK(seen == 31);
}

CASE(large_and_sized_copies_arrive_whole) {
  size_t size = 3 * MIB + 48;
  char *remote = shmem_calloc(size + 1, 1);
  char *local = malloc(size);
  fill(local, size, (uint64_t)me);
  shmem_putmem(remote + 1, local, size, right);
  memset(local, 0, size);
  shmem_pe_quiet(&right, 1);
  shmem_sync_all();
  CHECK(is_filled(remote + 1, size, (uint64_t)left) && remote[0] == 0);
  shmem_get128(local, remote + 1, size / 16, right);
  CHECK(is_filled(local, size, (uint64_t)me));
  free(local);
  shmem_free(remote);
}

CASE(signal_never_overtakes_its_data) {
  static long data[512];
  static uint64_t ready;
  static uint64_t taken;
  long local[512];
  for (long round = 1; round <= 300; round++) {
    for (int i = 0; i < 512; i++) local[i] = round;
    shmem_long_put_signal(data, local, 512, &ready, 1, SHMEM_SIGNAL_ADD, right);
    shmem_signal_wait_until(&ready, SHMEM_CMP_EQ, (uint64_t)round);
    CHECK(data[0] == round && data[511] == round);
    shmem_signal_set(&taken, (uint64_t)round, left);
    while (shmem_signal_fetch(&taken) != (uint64_t)round)
      shmem_uint64_test(&taken, SHMEM_CMP_EQ, (uint64_t)round);
  }
}

CASE(zero_lengths_may_pass_null) {
  static uint64_t signal;
  shmem_putmem(NULL, NULL, 0, right);
  shmem_long_get(NULL, NULL, 0, right);
  shmem_int_iput(NULL, NULL, 1, 1, 0, right);
  shmem_putmem_signal(NULL, NULL, 0, &signal, 1, SHMEM_SIGNAL_SET, right);
  CHECK(shmem_signal_wait_until(&signal, SHMEM_CMP_NE, 0) == 1);
}

CASE(static_data_of_every_kind_is_symmetric) {
  static const long constant[] = {11, 22};
  static const char *const relocated[] = {"text"};
  static long initialized = 5;
  long on_stack = 0;
  CHECK(shmem_long_g(&constant[1], right) == 22 && shmem_addr_accessible(relocated, right));
  CHECK(!shmem_addr_accessible(&on_stack, right) && !shmem_ptr(&on_stack, right));
  CHECK(!shmem_ptr(&initialized, npes) && !shmem_pe_accessible(-1) && shmem_pe_accessible(right));
  long *theirs = shmem_ptr(&initialized, right);
  CHECK((theirs != NULL) == is_near(right));
  if (theirs) *theirs += me;
  shmem_barrier_all();
  CHECK(initialized == 5 + (is_near(left) ? left : 0));
}

static char large[1 << 30];

CASE(untouched_bss_costs_no_memory) {
  shmem_char_p(&large[sizeof large / 2], 1, right);
  shmem_barrier_all();
  CHECK(large[sizeof large / 2] == 1 && process_figure("VmRSS") < 256 * MIB);
}

CASE(child_process_gets_its_own_static_data) {
  static volatile int value = 1;
  int status;
  value = 2;
  fflush(stdout);
  pid_t child = fork();
  if (!child) {
    int seen = value;
    value = 3;
    setenv("SET_BY_CHILD", "1", 1);
    exit(seen);
  }
  CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 2);
  CHECK(value == 2 && !getenv("SET_BY_CHILD"));
  CHECK(WEXITSTATUS(system("exit 4")) == 4);
}
