/* Jobs that end from exit handlers and threads, or in waits that cannot end. They run under oshrun
 * and run_by_id.sh, and exits_test.cpp judges them. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

static long flag, lock;
static long *block;
static bool has_destructor;

/* PE 0 is late, so the others must serve it after they have finished their own handlers. */
static void read_from_neighbour(void) {
  if (me == 0) usleep(200000);
  CHECK_EQ(shmem_long_g(block, right), right);
  fputs("has read\n", stdout);
}

static void start_with_block(void) {
  harness_start();
  block = shmem_malloc(sizeof *block);
  *block = me;
}

static void free_and_finalize(void) {
  read_from_neighbour();
  shmem_free(block);
  shmem_finalize();
}

__attribute__((destructor)) static void destructor(void) {
  if (has_destructor) free_and_finalize();
}

SCENARIO(older_exit_handler_reads) {
  atexit(read_from_neighbour);
  start_with_block();
}

SCENARIO(destructor_finalizes) {
  has_destructor = true;
  start_with_block();
}

SCENARIO(destructor_follows_a_failing_status) {
  has_destructor = true;
  start_with_block();
  exit(9);
}

static pthread_t main_thread;

static void *outlive_main(void *starts) {
  CHECK_EQ(pthread_join(main_thread, NULL), 0);
  if (starts) harness_start();
  usleep(100000);
  shmem_long_p(&flag, 1, right);
  shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
  if (starts) shmem_finalize();
  fputs("has outlived main\n", stdout);
  return NULL;
}

static void leave_main(bool thread_starts_job) {
  pthread_t thread;
  main_thread = pthread_self();
  CHECK_EQ(pthread_create(&thread, NULL, outlive_main, thread_starts_job ? &flag : NULL), 0);
  if (!thread_starts_job) harness_start();
  pthread_exit(NULL);
}

SCENARIO(main_leaves_in_the_job) { leave_main(false); }
SCENARIO(main_leaves_before_the_job) { leave_main(true); }

SCENARIO(all_wait_for_a_pe_that_has_exited) {
  harness_start();
  if (me != 1) shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
}

SCENARIO(lock_holder_finalizes) {
  harness_start();
  if (me == 0) shmem_set_lock(&lock);
  shmem_barrier_all();
  if (me != 0) shmem_set_lock(&lock);
  shmem_finalize();
}

SCENARIO(barrier_waits_for_a_pe_that_waits_in_vain) {
  harness_start();
  if (me == 0) shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
  if (me != npes - 1) shmem_barrier_all();
}

/* The library needs a little over a second to find a deadlock. */
enum { LONG_WAIT_S = 2 };

static void raise_flag(int unused) {
  (void)unused;
  *(volatile long *)block = -1;
}

static void *raise_flag_later(void *unused) {
  sleep(LONG_WAIT_S);
  raise_flag(0);
  return unused;
}

/* PE 1 exits at once. PE 2 computes, and then PE 0's own thread, child and alarm each end a wait.
 */
SCENARIO(long_waits_that_can_still_end) {
  start_with_block();
  if (me == 2) sleep(LONG_WAIT_S);
  if (me == 2) shmem_long_p(&flag, 1, 0);
  if (me != 0) return;
  shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);

  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, raise_flag_later, NULL), 0);
  shmem_long_wait_until(block, SHMEM_CMP_EQ, -1);
  CHECK_EQ(pthread_join(thread, NULL), 0);

  *block = 0;
  if (fork() == 0) _exit(raise_flag_later(NULL) != NULL);
  shmem_long_wait_until(block, SHMEM_CMP_EQ, -1);
  CHECK_GT(wait(NULL), 0);

  *block = 0;
  signal(SIGALRM, raise_flag);
  alarm(LONG_WAIT_S);
  shmem_long_wait_until(block, SHMEM_CMP_EQ, -1);
}
