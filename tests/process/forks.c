/* fork in a job whose variables are shared. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "harness.h"

enum { PAGE = 65536, STACK_BYTES = 1 << 20 };

static volatile int prepare_calls, parent_calls;

static void count_prepare(void) { prepare_calls++; }
static void count_parent(void) { parent_calls++; }

static void before_the_library(void) { pthread_atfork(count_prepare, count_parent, NULL); }
__attribute__((used,
               section(".preinit_array"))) static void (*const preinit)(void) = before_the_library;

/* The child exits with what the function returns. */
static int status_of_child(int (*run)(void)) {
  int status = -1;
  pid_t child = fork();
  if (child == 0) _exit(run());
  CHECK_EQ(waitpid(child, &status, 0), child);
  return status;
}

static int is_not_between_handlers(void) { return prepare_calls != parent_calls + 1; }

CASE(child_sees_what_the_oldest_prepare_handler_wrote) {
  CHECK_EQ(status_of_child(is_not_between_handlers), 0);
  CHECK_EQ(prepare_calls, parent_calls);
}

static _Alignas(PAGE) char pages[3][PAGE];

/* The kernel reports a fault as an error here. */
static bool can_copy(char *to, const char *from) {
  int ends[2];
  bool can = pipe(ends) == 0 && write(ends[1], from, 1) == 1 && read(ends[0], to, 1) == 1;
  close(ends[0]);
  close(ends[1]);
  return can;
}

static void protect_pages(void) {
  memset(pages, 7, sizeof pages);
  CHECK_EQ(mprotect(pages[1], PAGE, PROT_NONE), 0);
  CHECK_EQ(mprotect(pages[2], PAGE, PROT_READ), 0);
}

static int lacks_protections(void) {
  return !can_copy(pages[0], pages[2]) || can_copy(pages[0], pages[1]) ||
         can_copy(pages[2], pages[0]);
}

static int lacks_protections_or_contents(void) {
  return lacks_protections() || mprotect(pages, sizeof pages, PROT_READ | PROT_WRITE) ||
         pages[0][9] != 7 || pages[1][9] != 7 || pages[2][9] != 7;
}

CASE(child_has_the_same_page_protections) {
  protect_pages();
  CHECK_EQ(status_of_child(lacks_protections_or_contents), 0);
  CHECK_EQ(lacks_protections_or_contents(), 0);
}

SCENARIO(page_protections_outlast_the_start_and_the_end) {
  protect_pages();
  harness_start();
  CHECK_EQ(lacks_protections(), 0);
  CHECK_EQ(shmem_char_g(pages[1], right), 7);
  shmem_finalize();
  CHECK_EQ(lacks_protections_or_contents(), 0);
}

/* The stack shares its first and last page with other variables. */
static struct {
  long below;
  _Alignas(16) char stack[STACK_BYTES];
  atomic_long local_adds;
  long remote_adds;
} data;

static int change_variables(void) {
  data.below = data.remote_adds = -1;
  return 0;
}

static void *fork_often(void *is_done) {
  for (int i = 0; i < 20; i++) CHECK_EQ(status_of_child(change_variables), 0);
  if (is_done) *(atomic_bool *)is_done = true;
  return NULL;
}

CASE(thread_on_a_static_stack_forks_and_its_neighbours_lose_no_write) {
  static long adds_made;
  atomic_bool is_done = false;
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  CHECK_EQ(pthread_attr_setstack(&attributes, data.stack, STACK_BYTES), 0);
  CHECK_EQ(pthread_create(&thread, &attributes, fork_often, &is_done), 0);
  for (; !atomic_load(&is_done); adds_made++) {
    data.local_adds++;
    shmem_long_atomic_inc(&data.remote_adds, right);
  }
  CHECK_EQ(pthread_join(thread, NULL), 0);
  shmem_barrier_all();
  CHECK_EQ((long)data.local_adds, adds_made);
  CHECK_EQ(data.remote_adds, shmem_long_g(&adds_made, left));
  CHECK_EQ(data.below, 0);
}

static void run_whole_job(void) {
  harness_start();
  fork_often(NULL);
  shmem_long_p(&data.below, me + 1, right);
  shmem_finalize();
}

SCENARIO(job_runs_on_a_static_stack) {
  ucontext_t caller;
  ucontext_t coroutine;
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = data.stack, .ss_size = STACK_BYTES};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, run_whole_job, 0);
  CHECK_EQ(swapcontext(&caller, &coroutine), 0);
  CHECK_EQ(data.below, left + 1);
}

static int lacks_signal_state(void) {
  stack_t stack;
  sigset_t blocked;
  pthread_sigmask(SIG_SETMASK, NULL, &blocked);
  return sigaltstack(NULL, &stack) || stack.ss_sp != data.stack || sigismember(&blocked, SIGUSR1);
}

CASE(signal_stack_and_mask_are_kept) {
  CHECK_EQ(sigaltstack(&(stack_t){.ss_sp = data.stack, .ss_size = STACK_BYTES}, NULL), 0);
  CHECK_EQ(status_of_child(lacks_signal_state), 0);
  CHECK_EQ(lacks_signal_state(), 0);
  CHECK_EQ(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL), 0);
}
