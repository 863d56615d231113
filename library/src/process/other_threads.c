/* Threads are paused in a signal handler. The signal is the one with which glibc's setuid reaches
 * all threads, because pthread_sigmask never blocks it, and no program can be using it. glibc's own
 * handler ignores it unless it comes from tgkill, so one that arrives late does no harm. */
#include "process/other_threads.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os.h"
#include "base/std_fds.h"
#include "base/wait.h"

enum {
  SIGSETXID = 33,
  KERNEL_SIGSET_BYTES = 8,
  MOST_THREAD_IDS = 1 << 22, /* the kernel's PID_MAX_LIMIT */
  PATIENCE_NS = 2000000000,
  STEP_NS = 100000
};

/* The kernel's struct sigaction, since glibc's sigaction refuses this signal. */
typedef struct {
  void (*handler)(int, siginfo_t *, void *);
  unsigned long rest[3];
} kernel_action_t;

static kernel_action_t glibc_action;
static atomic_int is_pausing;
static atomic_int paused_count;

static void block_all_signals(sigset_t *before) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, before);
}

static void stay_paused(int signal, siginfo_t *info, void *context) {
  if (info->si_code != SI_QUEUE) {
    glibc_action.handler(signal, info, context);
    return;
  }
  int saved_errno = errno;
  block_all_signals(NULL); /* until this handler returns */
  atomic_fetch_add_explicit(&paused_count, 1, memory_order_release);
  /* A private futex, since the work may replace the page that holds the word. */
  while (atomic_load_explicit(&is_pausing, memory_order_acquire))
    syscall(SYS_futex, &is_pausing, FUTEX_WAIT_PRIVATE, 1, NULL, NULL, 0);
  atomic_fetch_sub_explicit(&paused_count, 1, memory_order_relaxed);
  errno = saved_errno;
}

static DIR *open_thread_list(void) {
  std_fds_reserve();
  DIR *threads = opendir("/proc/self/task");
  std_fds_release();
  return threads;
}

/* Counts the other threads. With a table by thread id, it also signals those that are new to it. */
static int visit(DIR *threads, bool *is_signalled) {
  siginfo_t info = {.si_code = SI_QUEUE};
  long self = syscall(SYS_gettid);
  int count = 0;
  rewinddir(threads);
  for (const struct dirent *entry; (entry = readdir(threads));) {
    long thread = strtol(entry->d_name, NULL, 10);
    count += thread > 0;
    if (is_signalled && thread > 0 && thread != self && !is_signalled[thread])
      is_signalled[thread] = !syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, SIGSETXID, &info);
  }
  return count - 1;
}

int other_threads_count(void) {
  DIR *threads = open_thread_list();
  if (!threads) return -1;
  int count = visit(threads, NULL);
  closedir(threads);
  return count;
}

/* Running threads may start others, so the list is read again until it holds only paused ones. */
static bool pause_all(DIR *threads, bool *is_signalled) {
  for (uint64_t deadline = clock_ns() + PATIENCE_NS; clock_ns() < deadline; sleep_ns(STEP_NS)) {
    int paused = atomic_load_explicit(&paused_count, memory_order_acquire);
    if (visit(threads, is_signalled) == paused) return true;
  }
  return false;
}

static bool run_paused(DIR *threads, bool *is_signalled, void (*work)(void *), void *context) {
  syscall(SYS_rt_sigaction, SIGSETXID, NULL, &glibc_action, KERNEL_SIGSET_BYTES);
  if ((uintptr_t)glibc_action.handler <= (uintptr_t)SIG_IGN) return false; /* not glibc's threads */
  kernel_action_t action = glibc_action;
  action.handler = stay_paused;
  atomic_store_explicit(&is_pausing, 1, memory_order_relaxed);
  syscall(SYS_rt_sigaction, SIGSETXID, &action, NULL, KERNEL_SIGSET_BYTES);

  bool has_paused = pause_all(threads, is_signalled);
  if (has_paused) work(context);

  syscall(SYS_rt_sigaction, SIGSETXID, &glibc_action, NULL, KERNEL_SIGSET_BYTES);
  atomic_store_explicit(&is_pausing, 0, memory_order_release);
  syscall(SYS_futex, &is_pausing, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
  while (atomic_load_explicit(&paused_count, memory_order_relaxed)) sleep_ns(STEP_NS);
  return has_paused;
}

bool other_threads_pause_for(void (*work)(void *context), void *context) {
  sigset_t signals;
  bool has_run = true;
  DIR *threads = open_thread_list();
  block_all_signals(&signals);
  if (threads && visit(threads, NULL) > 0) {
    bool *is_signalled = os_map_private(MOST_THREAD_IDS);
    has_run = is_signalled && run_paused(threads, is_signalled, work, context);
    os_unmap(is_signalled, MOST_THREAD_IDS);
  } else {
    work(context);
  }
  pthread_sigmask(SIG_SETMASK, &signals, NULL);
  if (threads) closedir(threads);
  return has_run;
}
