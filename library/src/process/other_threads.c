/* Threads are paused in a signal handler. The signal is the one with which glibc's setuid reaches
 * all threads, because pthread_sigmask never blocks it, and no program can be using it. glibc's own
 * handler ignores it unless it comes from tgkill, so one that arrives late does no harm. */
#include "process/other_threads.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <shmemx.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "base/std_fds.h"
#include "base/system/os.h"
#include "base/system/threads.h"
#include "base/wait.h"
#include "process/blocked_call.h"

enum {
  SIGSETXID = 33,
  KERNEL_SIGSET_BYTES = 8,
  MOST_THREADS = 1 << 14,
  PATIENCE_NS = 2000000000,
  YIELD_FOR_NS = 500000,
  STEP_NS = 100000
};

/* The kernel's struct sigaction, since glibc's sigaction refuses this signal. */
typedef struct {
  void (*handler)(int, siginfo_t *, void *);
  unsigned long rest[3];
} kernel_action_t;

typedef struct {
  pid_t id;
  blocked_call_t call;
} signalled_t;

static signalled_t *signalled; /* never freed, since a handler may run late */
static int signalled_count;
static kernel_action_t glibc_action;
static bool has_handler;
static sigset_t caller_mask;
static atomic_int is_pausing, paused_count;
static atomic_int counted_sleepers; /* a futex; only its address matters */

static void stay_paused(int signal, siginfo_t *info, void *context) {
  if (info->si_code != SI_QUEUE) {
    glibc_action.handler(signal, info, context);
    return;
  }
  int saved_errno = errno;
  blocked_call_t call = signalled[info->si_value.sival_int].call;
  /* Until this handler returns. It calls nothing outside this file that ThreadSanitizer
   * instruments. */
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, NULL);
  atomic_fetch_add_explicit(&paused_count, 1, memory_order_release);
  /* A private futex, since the page that holds the word may be replaced. */
  while (atomic_load_explicit(&is_pausing, memory_order_acquire))
    syscall(SYS_futex, &is_pausing, FUTEX_WAIT_PRIVATE, 1, NULL, NULL, 0);
  blocked_call_repeat(&call, context);
  atomic_fetch_sub_explicit(&paused_count, 1, memory_order_relaxed);
  errno = saved_errno;
}

/* glibc installs its handler with the first thread that it starts. */
static void install_handler(void) {
  syscall(SYS_rt_sigaction, SIGSETXID, NULL, &glibc_action, KERNEL_SIGSET_BYTES);
  kernel_action_t action = glibc_action;
  action.handler = stay_paused;
  has_handler = (uintptr_t)glibc_action.handler > (uintptr_t)SIG_IGN &&
                syscall(SYS_rt_sigaction, SIGSETXID, &action, NULL, KERNEL_SIGSET_BYTES) == 0;
}

static void signal_once(pid_t id) {
  for (int i = 0; i < signalled_count; i++)
    if (signalled[i].id == id) return;
  if (!has_handler) install_handler();
  if (!has_handler || signalled_count == MOST_THREADS) return;
  siginfo_t info = {.si_code = SI_QUEUE};
  info.si_value.sival_int = signalled_count;
  signalled[signalled_count] = (signalled_t){id, blocked_call_of(id)};
  signalled_count += syscall(SYS_rt_tgsigqueueinfo, getpid(), id, SIGSETXID, &info) == 0;
}

/* A thread still writes to its stack, which may be a variable, until it is asleep in the kernel.
 * Moving the sleepers to another futex counts those that have got that far since the last call. */
static int count_new_sleepers(void) {
  long moved = syscall(SYS_futex, &is_pausing, FUTEX_CMP_REQUEUE_PRIVATE, 0, (long)INT_MAX,
                       &counted_sleepers, 1);
  return moved > 0 ? (int)moved : 0;
}

static void give_way(uint64_t since_ns) {
  if (clock_ns() - since_ns < YIELD_FOR_NS)
    sched_yield();
  else
    sleep_ns(STEP_NS);
}

/* Running threads may start others, so the list is read again until it holds only paused ones. */
static int pause_all(void) {
  int sleepers = 0;
  for (uint64_t start = clock_ns(); clock_ns() - start < PATIENCE_NS; give_way(start)) {
    thread_walk_t walk;
    int count = 0;
    int paused = atomic_load_explicit(&paused_count, memory_order_acquire);
    sleepers += count_new_sleepers();
    if (!thread_walk_begin(&walk))
      return fail_because(SHMEMX_ERR_SYSTEM,
                          "cannot list the threads; mount /proc, or raise ulimit -n");
    for (thread_t thread; thread_walk_next(&walk, &thread); count++) signal_once(thread.id);
    thread_walk_end(&walk);
    if (!walk.has_missed && count == paused && sleepers >= count) return SHMEMX_SUCCESS;
  }
  return fail_because(SHMEMX_ERR_UNSUPPORTED, "another thread could not be paused");
}

int other_threads_pause(void) {
  std_fds_reserve();
  os_block_signals(&caller_mask);
  if (!signalled) signalled = os_map_private(MOST_THREADS * sizeof *signalled);
  signalled_count = 0;
  atomic_store_explicit(&is_pausing, 1, memory_order_relaxed);
  return signalled ? pause_all() : SHMEMX_ERR_NO_MEMORY;
}

void other_threads_resume(void) {
  if (has_handler) syscall(SYS_rt_sigaction, SIGSETXID, &glibc_action, NULL, KERNEL_SIGSET_BYTES);
  has_handler = false;
  atomic_store_explicit(&is_pausing, 0, memory_order_release);
  syscall(SYS_futex, &is_pausing, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
  syscall(SYS_futex, &counted_sleepers, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
  for (uint64_t start = clock_ns(); atomic_load_explicit(&paused_count, memory_order_relaxed);)
    give_way(start);
  pthread_sigmask(SIG_SETMASK, &caller_mask, NULL);
  std_fds_release();
}
