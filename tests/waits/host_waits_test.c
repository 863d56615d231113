/* Waits on the host. In a scenario PE 0 waits for what never comes, and CMakeLists.txt has the line
 * that must end the job. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "harness.h"

static long words[3] = {7, -2, 7};

/* Only the PEs below `count` return. */
static void start_with_waiters(int count) {
  harness_start();
  while (me >= count) pause();
}

SCENARIO(word) {
  start_with_waiters(1);
  shmem_long_wait_until(&words[1], SHMEM_CMP_GE, 5);
}

SCENARIO(signal_word) {
  static uint64_t signal = UINT64_MAX;
  start_with_waiters(1);
  shmem_signal_wait_until(&signal, SHMEM_CMP_EQ, 3);
}

SCENARIO(all_words) {
  start_with_waiters(1);
  shmem_long_wait_until_all_vector(words, 3, NULL, SHMEM_CMP_EQ, (long[]){7, -2, 9});
}

SCENARIO(any_word) {
  start_with_waiters(1);
  shmem_long_wait_until_any(words, 3, NULL, SHMEM_CMP_LT, -4);
}

SCENARIO(lock) {
  static long lock;
  harness_start();
  if (me == 1) shmem_set_lock(&lock);
  shmem_barrier_all();
  while (me) pause();
  shmem_set_lock(&lock);
}

SCENARIO(barrier) {
  harness_start();
  while (me % 2) pause();
  shmem_barrier_all();
}

SCENARIO(active_set) {
  static long sync[SHMEM_BARRIER_SYNC_SIZE];
  harness_start();
  while (me == 1 || me == 3) pause();
  shmem_barrier(0, 0, 3, sync);
}

SCENARIO(allocation) {
  start_with_waiters(1);
  shmem_malloc(8);
}

SCENARIO(reduction) {
  start_with_waiters(1);
  shmem_long_sum_reduce(SHMEM_TEAM_WORLD, words, words, 3);
}

static int lines[2];

/* Ends the wait once it has explained itself. */
static void *answer(void *line) {
  CHECK(read(lines[0], line, 255) > 0);
  usleep(300000); /* time for a second line, which must not come */
  shmem_long_atomic_set(&words[0], 8, me);
  return NULL;
}

SCENARIO(warning_comes_once_and_the_wait_goes_on) {
  char line[256] = "";
  char expected[256];
  pthread_t thread;
  int own_stderr = dup(STDERR_FILENO);
  shmem_init_thread(SHMEM_THREAD_MULTIPLE, NULL);
  CHECK_EQ(pipe(lines), 0);
  dup2(lines[1], STDERR_FILENO);
  close(lines[1]);
  pthread_create(&thread, NULL, answer, line);
  shmem_long_wait_until(&words[0], SHMEM_CMP_NE, 7);
  pthread_join(thread, NULL);
  dup2(own_stderr, STDERR_FILENO);
  snprintf(expected, sizeof expected,
           "slabshmem: PE 0: shmem_long_wait_until: warning: has waited 0.05 s for the word at %p "
           "to be != 7; it holds 7\n",
           (void *)words);
  CHECK_EQ(strcmp(line, expected), 0);
  CHECK_EQ(read(lines[0], line, 1), 0);
  shmem_finalize();
}
