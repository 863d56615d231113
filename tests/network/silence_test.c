/* PE 1 is stopped, for most of ROCSHMEM_PEER_TIMEOUT or for good. The timeout is two seconds. */
#include <stdlib.h>

#include "stopping.h"

SCENARIO(pause_does_no_harm) {
  harness_start();
  pid_t paused = process_of(1);
  if (me == 0) {
    stop(paused);
    usleep(1400000);
    resume(paused);
  }
  shmem_finalize();
}

SCENARIO(silent_pe_ends_the_job) {
  harness_start();
  shmem_barrier_all();
  if (me == 1) raise(SIGSTOP);
  alarm(20);
  shmem_finalize();
}

/* The others wait for it in MPI_Finalize, and send no more beats. */
static void linger(void) {
  if (me == 1) sleep(3);
}

SCENARIO(slow_exit_handler_does_no_harm) {
  atexit(linger);
  harness_start();
}
