/* Jobs under run_by_id.sh, which endings_test.cpp judges by their output and status. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

static int number_in(const char *variable) {
  const char *text = getenv(variable);
  CHECK(text);
  return (int)strtol(text, NULL, 10);
}

/* One PE of the others computes, and the rest wait in a barrier. SIGALRM ends any that is left. */
static void carry_on_for(unsigned seconds, int chosen) {
  alarm(seconds);
  while (me == (chosen + 1) % npes) pause();
  shmem_barrier_all();
  puts("went on");
}

SCENARIO(pe_is_killed) {
  harness_start();
  printf("last words of %d\n", me);
  shmem_barrier_all();
  if (me == number_in("CHOSEN")) raise(SIGKILL);
  carry_on_for(5, number_in("CHOSEN"));
}

/* The child outlives the PE, and has inherited its descriptors. */
SCENARIO(pe_with_a_child_is_killed) {
  harness_start();
  if (me == 1 && fork() == 0) {
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    sleep(6);
    _exit(0);
  }
  shmem_barrier_all();
  if (me == 1) raise(SIGKILL);
  carry_on_for(5, 1);
}

SCENARIO(global_exit) {
  harness_start();
  printf("last words of %d\n", me);
  shmem_barrier_all();
  if (me == 1) shmem_global_exit(number_in("STATUS"));
  carry_on_for(30, 1);
}

SCENARIO(no_finalize) {
  static int word;
  harness_start();
  shmem_int_p(&word, 1, right);
  shmem_int_wait_until(&word, SHMEM_CMP_EQ, 1);
  if (me == 1) shmem_finalize();
}

SCENARIO(bad_pe) {
  static int word;
  harness_start();
  if (me == npes - 1) shmem_int_p(&word, 1, npes);
  carry_on_for(30, npes - 1);
}

SCENARIO(allocate) {
  shmemx_heap_t own;
  harness_start();
  CHECK_EQ(shmemx_heap_create(SHMEMX_TEAM_SELF, SHMEMX_MEM_HOST, NULL, MIB, &own), 0);
  shmemx_heap_free(own, shmemx_heap_malloc(own, 1000));
  shmem_finalize();
}

/* The link of this host, in the namespaces of run_by_id.sh. */
static void set_link(const char *state) {
  char command[64];
  CHECK(getenv("BY_ID_HOSTS"));
  snprintf(command, sizeof command, "ip link set wire %s", state);
  CHECK_EQ(system(command), 0);
}

SCENARIO(link_stays_cut) {
  harness_start();
  shmem_barrier_all();
  if (me == npes - 1) set_link("down");
  carry_on_for(60, npes - 1);
}

SCENARIO(link_is_cut_briefly) {
  harness_start();
  if (me == npes - 1) {
    set_link("down");
    usleep(500000);
    set_link("up");
  }
  shmem_barrier_all();
  shmem_finalize();
}

SCENARIO(all_are_suspended) {
  harness_start();
  pid_t pe = getpid();
  shmem_barrier_all();
  if (fork() == 0) {
    kill(pe, SIGSTOP);
    sleep(4);
    kill(pe, SIGCONT);
    _exit(0);
  }
  CHECK_GT(wait(NULL), 0);
  usleep(200000);
  shmem_finalize();
}

CASE(pes_share_memory_with_their_own_host_alone) {
  static int word;
  const char *hosts = getenv("BY_ID_HOSTS");
  CHECK(hosts);
  word = me;
  shmem_barrier_all();
  for (int pe = 0; pe < npes; pe++) {
    CHECK_EQ(shmem_ptr(&word, pe) != NULL, hosts[pe] == hosts[me]);
    CHECK_EQ(shmem_int_g(&word, pe), pe);
  }
}
