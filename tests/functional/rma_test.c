/* Puts, gets, signals and waits, of every type, on the heap and on static data. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

enum { COUNT = 24 };

#define TYPED_CASES "rma_typed.h"
#include "each_type.h"

CASE(any_gives_every_satisfied_index_its_turn) {
  static int words[5];
  unsigned seen = 0;
  for (int i = 0; i < 200; i++)
    seen |= 1U << shmem_int_wait_until_any(words, 5, NULL, SHMEM_CMP_EQ, 0);
  CHECK_EQ(seen, 31);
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
  CHECK(is_filled(remote + 1, size, (uint64_t)left));
  CHECK_EQ(remote[0], 0);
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
    CHECK_EQ(data[0], round);
    CHECK_EQ(data[511], round);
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
  CHECK_EQ(shmem_signal_wait_until(&signal, SHMEM_CMP_NE, 0), 1);
}

CASE(static_data_of_every_kind_is_symmetric) {
  static const long constant[] = {11, 22};
  static const char *const relocated[] = {"text"};
  static long initialized = 5;
  long on_stack = 0;
  CHECK_EQ(shmem_long_g(&constant[1], right), 22);
  CHECK(shmem_addr_accessible(relocated, right));
  CHECK(!shmem_addr_accessible(&on_stack, right));
  CHECK(!shmem_ptr(&on_stack, right));
  CHECK(!shmem_ptr(&initialized, npes));
  CHECK(!shmem_pe_accessible(-1));
  CHECK(shmem_pe_accessible(right));
  long *theirs = shmem_ptr(&initialized, right);
  CHECK_EQ((theirs != NULL), is_near(right));
  if (theirs) *theirs += me;
  shmem_barrier_all();
  CHECK_EQ(initialized, 5 + (is_near(left) ? left : 0));
}

static char large[1 << 30];

CASE(untouched_bss_costs_no_memory) {
  shmem_char_p(&large[sizeof large / 2], 1, right);
  shmem_barrier_all();
  CHECK_EQ(large[sizeof large / 2], 1);
  CHECK_LT(process_figure("VmRSS"), 256 * MIB);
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
  CHECK_EQ(waitpid(child, &status, 0), child);
  CHECK_EQ(WEXITSTATUS(status), 2);
  CHECK_EQ(value, 2);
  CHECK(!getenv("SET_BY_CHILD"));
  CHECK_EQ(WEXITSTATUS(system("exit 4")), 4);
}
