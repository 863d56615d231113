/* Stops a PE of this machine. A call that waits for it then hangs, until the alarm ends the test.
 */
#ifndef TESTS_NETWORK_STOPPING_H
#define TESTS_NETWORK_STOPPING_H

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "harness.h"

/* Collective. */
static inline pid_t process_of(int pe) {
  static int own;
  own = getpid();
  shmem_barrier_all();
  pid_t process = shmem_int_g(&own, pe);
  shmem_barrier_all();
  return process;
}

static inline void await_stop(pid_t process) {
  char path[64];
  char state = 0;
  snprintf(path, sizeof path, "/proc/%d/stat", (int)process);
  while (state != 'T') {
    usleep(20000); /* also for its other threads */
    FILE *facts = fopen(path, "r");
    CHECK(facts && fscanf(facts, "%*d %*s %c", &state) == 1);
    fclose(facts);
  }
  alarm(20);
}

static inline void stop(pid_t process) {
  CHECK_EQ(kill(process, SIGSTOP), 0);
  await_stop(process);
}

static inline void resume(pid_t process) {
  alarm(0);
  CHECK_EQ(kill(process, SIGCONT), 0);
}

#endif
