/* The program's variables and constants as targets, beside threads, forks and other programs. */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"
#include "writers.h"

/* The other program has variables of the same sizes, in another order. */
#ifdef OTHER_PROGRAM
int bystander = 1, inbox = 1;
#else
int inbox = 1, bystander = 1;
#endif

static int *const constant_pointer = &inbox;
static int *variable_pointer = &inbox;
static volatile int child_handler_calls;

static void count_child(void) { child_handler_calls++; }

/* This runs before every constructor, so the threads and the handler are older than the library. */
static void before_the_library(int argc, char **argv) {
  pthread_atfork(NULL, NULL, count_child);
  if (argc > 1 && strcmp(argv[1], "older_threads_lose_no_write") == 0) writers_start();
}
__attribute__((used, section(".preinit_array"))) static void (*const preinit)(int, char **) =
    before_the_library;

SCENARIO(older_threads_lose_no_write) {
  harness_start();
  CHECK_EQ(writers_stop(), 0);
  shmem_barrier_all();
  shmem_int_p(&inbox, me, right);
  shmem_barrier_all();
  CHECK_EQ(inbox, left);
}

CASE(constant_that_holds_an_address_is_read_from_the_target) {
  int *constant = NULL;
  int *variable = NULL;
  shmem_getmem(&constant, &constant_pointer, sizeof constant, right);
  shmem_getmem(&variable, &variable_pointer, sizeof variable, right);
  CHECK_NE(constant, NULL);
  CHECK_EQ(constant, variable);
}

static int status_of(pid_t child) {
  int status = -1;
  CHECK_EQ(waitpid(child, &status, 0), child);
  return status;
}

CASE(older_fork_handler_writes_only_to_the_child) {
  pid_t child = fork();
  if (child == 0) _exit(child_handler_calls != 1);
  CHECK_EQ(status_of(child), 0);
  CHECK_EQ(child_handler_calls, 0);
}

CASE(child_copies_the_variables_and_shares_the_heap) {
  static volatile int variable;
  int *in_heap = shmem_calloc(1, sizeof *in_heap);
  variable = 5;
  pid_t child = fork();
  if (child == 0) {
    *in_heap = variable++;
    _exit(0);
  }
  CHECK_EQ(status_of(child), 0);
  CHECK_EQ(variable, 5);
  CHECK_EQ(*in_heap, 5);
  shmem_free(in_heap);
}

SCENARIO(child_of_an_early_fork_can_be_the_pe) {
  pid_t child = fork();
  if (child == 0) {
    harness_start();
    shmem_int_p(&inbox, me + 10, right);
    shmem_barrier_all();
    CHECK_EQ(inbox, left + 10);
    return;
  }
  CHECK_EQ(status_of(child), 0);
  CHECK_EQ(inbox, 1);
}

/* PEs 0 and 1 run one program, and PE 2 runs another. */
SCENARIO(programs_share_only_their_heaps) {
  harness_start();
  int *in_heap = shmem_calloc(1, sizeof *in_heap);
  for (int pe = 0; pe < npes; pe++) {
    int is_same_program = (pe == 2) == (me == 2);
    CHECK_EQ(shmem_pe_accessible(pe), is_same_program);
    CHECK_EQ(shmem_addr_accessible(&inbox, pe), is_same_program);
    CHECK_EQ(shmem_addr_accessible(&constant_pointer, pe), is_same_program);
    CHECK_EQ(shmem_ptr(&inbox, pe) != NULL, is_same_program && is_near(pe));
    CHECK_EQ(shmem_addr_accessible(in_heap, pe), 1);
    shmem_int_atomic_inc(in_heap, pe);
    if (is_same_program) shmem_int_atomic_inc(&inbox, pe);
  }
  shmem_barrier_all();
  CHECK_EQ(*in_heap, npes);
  CHECK_EQ(inbox, me == 2 ? 2 : 3);
  CHECK_EQ(bystander, 1);
}

SCENARIO(put_to_another_program) {
  harness_start();
  if (me == 0) shmem_int_p(&inbox, 7, 2);
  shmem_barrier_all();
}

SCENARIO(put_to_a_relocated_constant) {
  harness_start();
  if (me == 0) shmem_putmem((void *)&constant_pointer, &variable_pointer, sizeof(int *), right);
  shmem_barrier_all();
}

SCENARIO(put_to_a_shared_library) {
  harness_start();
  long *in_libc = dlsym(RTLD_DEFAULT, "timezone");
  CHECK_EQ(shmem_addr_accessible(in_libc, right), 0);
  if (me == 0) shmem_long_p(in_libc, 7, right);
  shmem_barrier_all();
}
