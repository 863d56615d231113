#include "base/system/main_exit.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/system/os.h"
#include "base/system/threads.h"
#include "base/wait.h"

enum { STEP_NS = 20000000 };

/* Each holds the id of the process in which it is true, so a child of fork begins afresh. Either of
 * the first two may come last, so both need sequential consistency. */
static _Atomic pid_t has_helpers, main_has_left, is_watching;
static sigset_t main_mask;
static pthread_key_t key;
static bool has_key;

/* One look could miss a thread whose creator ends meanwhile, so two in a row must find none. */
static void *exit_after_last_thread(void *unused) {
  (void)unused;
  for (int empty_looks = 0; empty_looks < 2; sleep_ns(STEP_NS))
    empty_looks = threads_program_has_others() ? 0 : empty_looks + 1;
  pthread_sigmask(SIG_SETMASK, &main_mask, NULL);
  exit(0);
}

static void watch_if_needed(void) {
  pid_t own = getpid();
  pthread_t thread;
  if (atomic_load_explicit(&has_helpers, memory_order_seq_cst) == own &&
      atomic_load_explicit(&main_has_left, memory_order_seq_cst) == own &&
      atomic_exchange_explicit(&is_watching, own, memory_order_relaxed) != own &&
      os_thread(&thread, "exit", exit_after_last_thread, NULL))
    pthread_detach(thread);
}

static void on_main_exit(void *unused) {
  (void)unused;
  pthread_sigmask(SIG_SETMASK, NULL, &main_mask);
  atomic_store_explicit(&main_has_left, getpid(), memory_order_seq_cst);
  watch_if_needed();
}

static void make_key(void) { has_key = pthread_key_create(&key, on_main_exit) == 0; }

/* A key's destructor runs at pthread_exit, and not when main returns. */
__attribute__((constructor(101))) static void mark_main_thread(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_key);
  if (has_key && syscall(SYS_gettid) == getpid()) pthread_setspecific(key, &key);
}

void main_exit_watch(void) {
  mark_main_thread();
  atomic_store_explicit(&has_helpers, getpid(), memory_order_seq_cst);
  watch_if_needed();
}
