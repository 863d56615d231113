/* When the program's variables are shared, and what its other threads notice of that. */
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness.h"

static _Alignas(65536) char arena[1 << 20];

/* Only private memory reads as zeros after MADV_DONTNEED. */
static bool variables_are_private(void) {
  memset(arena, 7, sizeof arena);
  CHECK_EQ(madvise(arena, sizeof arena, MADV_DONTNEED), 0);
  return *(volatile char *)arena == 0;
}

SCENARIO(variables_are_shared_only_with_a_neighbour_in_a_job) {
  static int word;
  for (int job = 1; job <= 2; job++) {
    CHECK(variables_are_private());
    harness_start();
    CHECK_EQ(variables_are_private(), npes == 1 || !is_near(right));
    shmem_int_atomic_inc(&word, right);
    shmem_finalize();
    CHECK_EQ(word, job);
  }
}

static int ends[2];
static atomic_long sleeper_id;

static void *poll_pipe(void *unused) {
  (void)unused;
  sleeper_id = syscall(SYS_gettid);
  return (void *)(intptr_t)poll(&(struct pollfd){ends[0], POLLIN}, 1, 300000);
}

static bool is_asleep(long thread) {
  char text[256];
  snprintf(text, sizeof text, "/proc/self/task/%ld/stat", thread);
  FILE *stat = fopen(text, "r");
  CHECK(stat && fgets(text, sizeof text, stat));
  fclose(stat);
  return strstr(text, ") S ") != NULL;
}

SCENARIO(blocked_call_of_another_thread_goes_on) {
  pthread_t thread;
  void *result;
  CHECK_EQ(pipe(ends), 0);
  CHECK_EQ(pthread_create(&thread, NULL, poll_pipe, NULL), 0);
  while (!sleeper_id || !is_asleep(sleeper_id)) usleep(1000);
  harness_start();
  CHECK(!variables_are_private());
  while (!is_asleep(sleeper_id)) usleep(1000);
  shmem_finalize();
  CHECK_EQ(write(ends[1], "x", 1), 1);
  CHECK_EQ(pthread_join(thread, &result), 0);
  CHECK_EQ((intptr_t)result, 1);
}
