/* The first PE to end the job stores an outcome in its node's control block. A watcher thread on
 * each PE waits for that, and carries it to the other nodes. */
#include "process/ending.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/system/os.h"
#include "base/system/site.h"
#include "base/wait.h"
#include "bootstrap/node.h"
#include "bootstrap/notices.h"
#include "process/executable.h"
#include "process/mpi/lifetime.h"

/* An outcome holds the exit status below these flags. */
enum { STATUS_MASK = 0xff, ENDING = 0x100, FAILED = 0x200 };

static const uint64_t MILLISECOND = 1000000;
enum {
  LISTEN_MS = 20,         /* between looks for notices and for dead PEs */
  NO_LISTEN_MS = 3600000, /* where neither can occur */
  NOTICE_MS = 100,        /* for a PE's own threads to notice the end, and run its exit handlers */
  EXIT_MS = 500,          /* for the other PEs to reach exit after one has with an error */
  PATIENCE_MS = 2000      /* for all PEs to flush */
};

static pid_t watched; /* this process while it is in a job; a forked child is in none */
static const ending_listener_t *listener;
static pthread_t watcher;
static bool has_watcher;
static atomic_bool is_dismissed; /* the watcher is to return */
static atomic_bool has_leaver;   /* one thread takes the process out */
static atomic_bool has_begun_exit, is_past_exit_handlers;
static _Thread_local bool is_leaver, is_in_exit;
static _Thread_local int own_status; /* that this thread has passed to exit */

static bool is_first_to_set(atomic_bool *flag) {
  return !atomic_exchange_explicit(flag, true, memory_order_acq_rel);
}

/* The first line on a node stays as the cause. */
static bool is_first_to_report(const log_text_t *line) {
  if (atomic_exchange_explicit(&node.control->reported, 1, memory_order_relaxed)) return false;
  node.control->cause = *line;
  atomic_store_explicit(&node.control->has_cause, true, memory_order_release);
  return true;
}

/* Of a failure. Another PE may have announced it while the first is still writing. */
static const log_text_t *cause(void) {
  static const log_text_t unknown = {"slabshmem: another PE has failed\n"};
  for (int waited = 0; waited < NOTICE_MS; waited++, sleep_ns(MILLISECOND))
    if (atomic_load_explicit(&node.control->has_cause, memory_order_acquire))
      return &node.control->cause;
  return &unknown;
}

static PRINTF_LIKE(2) log_text_t line_of(const char *routine, const char *format, ...) {
  log_text_t line;
  va_list arguments;
  va_start(arguments, format);
  log_format(&line, routine, format, arguments);
  va_end(arguments);
  return line;
}

static uint32_t outcome(void) {
  return node.control ? atomic_load_explicit(&node.control->ending, memory_order_acquire) : 0;
}

static int exit_status(void) { return (int)(outcome() & STATUS_MASK); }

static bool survives_failures(void) {
  return atomic_load_explicit(&node.progress.escape, memory_order_acquire) != NULL;
}

static bool outlives_job(void) { return survives_failures() && outcome() & FAILED; }

void ending_survive_failures(void (*escape)(void)) {
  if (!node.bootstrap.ops->is_mpi)
    atomic_store_explicit(&node.progress.escape, escape, memory_order_release);
}

const char *ending_failure(void) { return outlives_job() ? cause()->text : NULL; }

bool ending_has_begun(void) {
  return outcome() || (node.network && !node_is_whole_job() && node.network->is_halted());
}

static void announce(uint32_t how) {
  uint32_t none = 0;
  atomic_compare_exchange_strong_explicit(&node.control->ending, &none, how, memory_order_acq_rel,
                                          memory_order_acquire);
  wait_wake_all(&node.control->ending);
}

/* Each PE tells those that are a power of two further on, so the news depends on no single PE. */
static void spread_outcome(void) {
  static atomic_bool is_done;
  static notice_t notice;
  if (!notices_can_travel() || !is_first_to_set(&is_done)) return;
  notice.outcome = outcome();
  if (notice.outcome & FAILED) notice.line = *cause();
  for (int distance = 1; distance < node.npes; distance *= 2)
    notice_send((node.pe + distance) % node.npes, &notice);
}

/* Returns whether there was any. */
static bool take_news(void) {
  notice_t notice;
  if (notices_can_travel() && notice_receive(&notice)) {
    if (notice.line.text[0] && is_first_to_report(&notice.line) && notice.needs_printing)
      fputs(notice.line.text, stderr);
    announce(notice.outcome);
    return true;
  }
  if (!notices_find_lost_pe()) return false;
  log_text_t line = line_of("the job ends", "%s", failure_cause());
  if (!outcome() && is_first_to_report(&line)) fputs(line.text, stderr);
  announce(ENDING | FAILED | 1);
  return true;
}

/* Returns false if the job has ended in the ordinary way instead. */
static bool await_outcome(void) {
  bool listens = !node_is_whole_job() || !node.bootstrap.ops->is_mpi;
  while (!outcome()) {
    if (atomic_load_explicit(&is_dismissed, memory_order_acquire)) return false;
    if (!take_news())
      wait_at_most(&node.control->ending, 0, (listens ? LISTEN_MS : NO_LISTEN_MS) * MILLISECOND);
  }
  return true;
}

static bool await_all(_Atomic uint32_t *counter, uint64_t milliseconds) {
  uint64_t deadline = clock_ns() + milliseconds * MILLISECOND;
  while (atomic_load_explicit(counter, memory_order_acquire) < (uint32_t)node.members.size) {
    if (clock_ns() > deadline) return false;
    sleep_ns(MILLISECOND / 4);
  }
  return true;
}

static void become_leaver(void) {
  if (!is_leaver && !is_first_to_set(&has_leaver))
    for (;;) pause();
  is_leaver = true;
}

static void stop_kernels(void) {
  void (*stop)(bool) = atomic_load_explicit(&node.progress.stop_kernels, memory_order_acquire);
  if (stop) stop(outlives_job());
}

/* A launcher kills the others when the first PE is gone, so none goes before all have flushed. */
static void flush_together(void) {
  static atomic_bool is_done;
  if (!is_first_to_set(&is_done)) return;
  fflush(stdout);
  fflush(NULL);
  atomic_fetch_add_explicit(&node.control->flushed, 1, memory_order_release);
  spread_outcome();
  bool all = notices_can_travel() ? notices_exchange(clock_ns() + PATIENCE_MS * MILLISECOND)
                                  : await_all(&node.control->flushed, PATIENCE_MS);
  stop_kernels(); /* late, since the program then sees an error and may say so */
  if (node.network && node.network->halt) node.network->halt();
  if (node.bootstrap.ops->leave) node.bootstrap.ops->leave(exit_status(), all);
}

/* The network stops before any thread goes on, since a transfer may point into that one's stack. */
static void stop_failed_job(void) {
  static atomic_bool has_begun, is_done;
  static _Thread_local bool is_stopper;
  if (is_first_to_set(&has_begun)) {
    is_stopper = true;
    stop_kernels();
    spread_outcome();
    if (notices_can_travel()) notices_exchange(clock_ns() + PATIENCE_MS * MILLISECOND);
    if (node.network && node.network->halt) node.network->halt();
    atomic_store_explicit(&is_done, true, memory_order_release);
  }
  while (!is_stopper && !atomic_load_explicit(&is_done, memory_order_acquire))
    sleep_ns(MILLISECOND);
}

static _Noreturn void leave_failed_job(void) {
  stop_failed_job();
  while (os_thread_is_ours() && !is_in_exit) pause();
  void (*escape)(void) = atomic_load_explicit(&node.progress.escape, memory_order_acquire);
  if (escape && !is_in_exit) escape();
  fflush(NULL);
  _exit(is_in_exit ? own_status : 1);
}

static _Noreturn void leave(bool run_handlers) {
  if (outlives_job()) leave_failed_job();
  become_leaver();
  if (run_handlers && !is_in_exit && !(outcome() & FAILED)) {
    is_in_exit = true;
    stop_kernels();
    exit(exit_status());
  }
  flush_together();
  _exit(exit_status());
}

void ending_leave_if_begun(void) {
  if (outcome() && watched == getpid()) leave(true);
}

/* Takes out a PE that is computing, or whose exit handlers hang. */
static void *watch(void *unused) {
  if (!await_outcome()) return unused;
  if (outlives_job()) leave_failed_job();
  spread_outcome();
  if (!(outcome() & FAILED)) sleep_ns(NOTICE_MS * MILLISECOND);
  if (!is_first_to_set(&has_leaver)) sleep_ns(MILLISECOND * 2 * PATIENCE_MS);
  is_leaver = true;
  leave(false);
  return unused;
}

static void finish_exit(void) {
  if (watched == getpid() && outcome() && !is_leaver) leave(false);
  if (watched == getpid() && !outcome()) listener->after_exit_handlers();
  mpi_after_exit_handlers();
}

/* A library's destructors run after the program's exit handlers and destructors, and before those
 * of MPI and of the libraries that it has loaded. If a library's constructor has started the job,
 * on_process_exit runs later still, and does the rest. */
__attribute__((destructor(101))) static void after_exit_handlers(void) {
  if (!is_first_to_set(&is_past_exit_handlers)) return;
  if (watched != getpid() || atomic_load_explicit(&has_begun_exit, memory_order_acquire))
    finish_exit();
  else
    mpi_keep_for_exit_handlers();
}

/* After dlopen, UCX may be older than this library, and then its destructors run first. */
__attribute__((constructor(101))) static void add_last_exit_handler(void) {
  if (!executable()->links_library) atexit(after_exit_handlers);
}

static void on_process_exit(int status, void *unused) {
  (void)unused;
  if (watched != getpid() || !is_first_to_set(&has_begun_exit)) return;
  is_in_exit = true;
  own_status = status &= STATUS_MASK;
  atomic_fetch_add_explicit(&node.control->exiting, 1, memory_order_release);

  if (!outcome() && status && listener->is_active()) {
    if (await_all(&node.control->exiting, EXIT_MS) && !node_is_whole_job())
      wait_at_most(&node.control->ending, 0, EXIT_MS * MILLISECOND);
    log_text_t line = line_of("exit", "PE %d has exited with status %d", node.pe, status);
    if (survives_failures()) is_first_to_report(&line);
    announce(ENDING | (survives_failures() ? FAILED : 0) | (uint32_t)status);
  }
  if (outlives_job()) leave_failed_job();
  if (!outcome()) {
    listener->at_exit();
    if (atomic_load_explicit(&is_past_exit_handlers, memory_order_acquire)) finish_exit();
    return;
  }
  become_leaver();
  flush_together();
  if (status != exit_status()) leave(false);
}

void ending_before_exit(int status) {
  on_process_exit(status, NULL);
  after_exit_handlers();
}

/* Exit handlers run in reverse, and ours must run before the one that finalizes MPI. So it is added
 * once more for the first job that uses MPI. */
static void add_exit_handler(void) {
  static bool is_added[2];
  bool is_mpi = node.bootstrap.ops->is_mpi;
  if (!is_added[is_mpi]) on_exit(on_process_exit, NULL);
  is_added[is_mpi] = true;
}

bool ending_watch(const ending_listener_t *new_listener) {
  watched = getpid();
  listener = new_listener;
  node.progress.leave_if_ending = ending_leave_if_begun;
  add_exit_handler();
  atomic_store_explicit(&is_dismissed, false, memory_order_relaxed);
  has_watcher = node.npes > 1 && os_thread(&watcher, "watcher", watch, NULL);
  return has_watcher || node.npes == 1;
}

/* The wake is repeated, since it may come just before the watcher sleeps. If there is an outcome by
 * now, the watcher does not return, and this thread leaves as in any wait. */
void ending_unwatch(void) {
  atomic_store_explicit(&is_dismissed, true, memory_order_release);
  for (waiter_t waiter = {&node.progress, .is_local = true};
       has_watcher && pthread_tryjoin_np(watcher, NULL) != 0; wait_idle(&waiter))
    wait_wake_all(&node.control->ending);
  has_watcher = false;
  atomic_store_explicit(&node.progress.escape, NULL, memory_order_relaxed);
  watched = 0;
}

void job_exit(int status) {
  if (watched != getpid()) exit(status);
  announce(ENDING | ((uint32_t)status & STATUS_MASK));
  leave(true);
}

void job_exit_for_kernel(int status) {
  announce(ENDING | ((uint32_t)status & STATUS_MASK));
  leave(false);
}

/* So that a fault which many nodes find is printed once, PE 0 prints the first line that it is
 * sent. Returns false if it does not answer. */
static bool leave_to_first_node(const log_text_t *line) {
  static notice_t notice = {.outcome = ENDING | FAILED | 1, .needs_printing = true};
  if (line) {
    notice.line = *line;
    notice_send(0, &notice);
  }
  uint64_t deadline = clock_ns() + PATIENCE_MS * MILLISECOND;
  while (!outcome() && clock_ns() < deadline) sleep_ns(MILLISECOND);
  return outcome();
}

static void add_caller(log_text_t *line) {
  site_text_t site = site_of_caller();
  size_t length = strlen(line->text);
  int room = (int)(sizeof line->text - length) - (int)sizeof "  called from \n";
  if (site.text[0] && room > 0)
    snprintf(line->text + length, sizeof line->text - length, "  called from %.*s\n", room,
             site.text);
}

void job_fail(const char *routine, const char *format, ...) {
  log_text_t line;
  va_list arguments;
  va_start(arguments, format);
  log_format(&line, routine, format, arguments);
  va_end(arguments);
  if (watched != getpid()) {
    add_caller(&line);
    fputs(line.text, stderr);
    os_stop_in_debugger();
    fflush(NULL);
    _exit(1);
  }
  if (!outcome()) add_caller(&line);
  bool is_first = !outcome() && is_first_to_report(&line);
  bool is_far = !node_holds(0) && notices_can_travel();
  if (is_first && !is_far) fputs(line.text, stderr);
  os_stop_in_debugger();
  if (is_far && !leave_to_first_node(is_first ? &line : NULL) && is_first) fputs(line.text, stderr);
  announce(ENDING | FAILED | 1);
  leave(false);
}
