/* What a program sees of its launcher. launchers_test.cpp runs these. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

SCENARIO(print_pe) {
  harness_start();
  printf("PE %d of %d\n", me, npes);
}

static void run_another_program(void) {
  int status = -1;
  fflush(stdout);
  pid_t child = fork();
  if (child == 0) _exit(execl("/proc/self/exe", "launched", "print_pe", NULL));
  CHECK_EQ(waitpid(child, &status, 0), child);
  CHECK_EQ(status, 0);
}

SCENARIO(run_programs_during_and_after_the_job) {
  harness_start();
  run_another_program();
  shmem_finalize();
  run_another_program();
  harness_start();
  printf("PE %d of %d\n", me, npes);
}

SCENARIO(first_pe_runs_a_command) {
  harness_start();
  if (me == 0) CHECK_EQ(system(getenv("COMMAND")), 0);
  shmem_finalize();
}

SCENARIO(print_kernel_loading) {
  const char *mode = getenv("CUDA_MODULE_LOADING");
  puts(mode ? mode : "unset");
}
