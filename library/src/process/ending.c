#include "process/ending.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/os.h"
#include "base/wait.h"
#include "bootstrap/launcher.h"
#include "bootstrap/node.h"
#include "process/mpi/lifetime.h"
#include "transport/mpi/exit_notice.h"

/* The board's word holds the exit status below these flags. */
enum { STATUS_MASK = 0xff, ENDING = 0x100, FAILED = 0x200 };

static const uint64_t MILLISECOND = 1000000;
enum {
  LISTEN_MS = 20,    /* between looks for news from other nodes */
  NOTICE_MS = 100,   /* for a PE's own threads to notice the end, and run its exit handlers */
  EXIT_MS = 500,     /* for the other PEs to reach exit after one has with an error */
  PATIENCE_MS = 2000 /* for all PEs to flush */
};

static pid_t watched;
static void (*exit_hook)(void);
static bool (*active_hook)(void);
static atomic_bool has_leaver; /* one thread takes the process out */
static _Thread_local bool is_leaver, is_in_exit;

static uint32_t verdict(void) { return node.control ? atomic_load(&node.control->ending) : 0; }

bool ending_has_begun(void) { return verdict() || (mpi_is_closed() && !node_is_whole_job()); }

static void announce(uint32_t how) {
  uint32_t none = 0;
  atomic_compare_exchange_strong(&node.control->ending, &none, how);
  wait_wake_all(&node.control->ending);
}

/* Every PE passes the news on to those a power of two further, so it needs none in particular. */
static void spread_verdict(void) {
  static atomic_bool done;
  static alarm_t alarm;
  if (node_is_whole_job() || mpi_is_closed() || atomic_exchange(&done, true)) return;
  alarm.verdict = verdict();
  for (int distance = 1; distance < node.npes; distance *= 2)
    alarm_send((node.pe + distance) % node.npes, &alarm);
}

static void await_verdict(void) {
  while (!node_is_whole_job() && !verdict()) {
    alarm_t alarm;
    if (!alarm_receive(&alarm)) {
      wait_at_most(&node.control->ending, 0, LISTEN_MS * MILLISECOND);
      continue;
    }
    if (alarm.line.text[0] && !atomic_exchange(&node.control->reported, 1))
      fputs(alarm.line.text, stderr);
    announce(alarm.verdict);
  }
  wait_while_equal(&node.control->ending, 0);
}

static bool await_all(_Atomic uint32_t *counter, uint64_t milliseconds) {
  uint64_t deadline = clock_ns() + milliseconds * MILLISECOND;
  while (atomic_load(counter) < (uint32_t)node.members.size) {
    if (clock_ns() > deadline) return false;
    sleep_ns(MILLISECOND / 4);
  }
  return true;
}

static void become_leaver(void) {
  if (!is_leaver && atomic_exchange(&has_leaver, true))
    for (;;) pause();
  is_leaver = true;
}

/* The launcher kills the others when the first PE is gone, so none goes before all have flushed. */
static void flush_together(void) {
  static atomic_bool done;
  if (atomic_exchange(&done, true)) return;
  fflush(stdout);
  fflush(NULL);
  atomic_fetch_add(&node.control->flushed, 1);
  spread_verdict();
  bool all = node_is_whole_job() || mpi_is_closed()
                 ? await_all(&node.control->flushed, PATIENCE_MS)
                 : alarm_meet(clock_ns() + PATIENCE_MS * MILLISECOND);
  if ((verdict() & STATUS_MASK) == 0) mpi_leave(all);
}

static _Noreturn void leave(bool run_handlers) {
  become_leaver();
  if (run_handlers && !is_in_exit && !(verdict() & FAILED)) {
    is_in_exit = true;
    exit((int)(verdict() & STATUS_MASK));
  }
  flush_together();
  _exit((int)(verdict() & STATUS_MASK));
}

static void leave_if_ending(void) {
  if (verdict() && watched == getpid()) leave(true);
}

/* Takes out a PE that is computing, or whose exit handlers hang. */
static void *watch(void *unused) {
  await_verdict();
  spread_verdict();
  if (!(verdict() & FAILED)) sleep_ns(NOTICE_MS * MILLISECOND);
  if (atomic_exchange(&has_leaver, true)) sleep_ns(MILLISECOND * 2 * PATIENCE_MS);
  is_leaver = true;
  leave(false);
  return unused;
}

static void on_process_exit(int status, void *unused) {
  (void)unused;
  if (watched != getpid()) return;
  is_in_exit = true;
  status &= STATUS_MASK;
  atomic_fetch_add(&node.control->exiting, 1);

  if (!verdict() && status && active_hook()) {
    if (await_all(&node.control->exiting, EXIT_MS) && !node_is_whole_job())
      wait_at_most(&node.control->ending, 0, EXIT_MS * MILLISECOND);
    announce(ENDING | (uint32_t)status);
  }
  if (!verdict()) {
    exit_hook();
    return;
  }
  become_leaver();
  flush_together();
  if (status != (int)(verdict() & STATUS_MASK)) leave(false);
}

bool ending_watch(void (*at_exit)(void), bool (*is_active)(void)) {
  pthread_t watcher;
  watched = getpid();
  exit_hook = at_exit;
  active_hook = is_active;
  node.progress.leave_if_ending = leave_if_ending;
  on_exit(on_process_exit, NULL);
  return node.npes == 1 || (os_thread(&watcher, watch, NULL) && pthread_detach(watcher) == 0);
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

/* PE 0 prints the first line that any node sends it. Returns false if it does not answer. */
static bool leave_to_first_node(const log_text_t *line) {
  static alarm_t alarm = {.verdict = ENDING | FAILED | 1};
  if (node_holds(0) || mpi_is_closed()) return false;
  if (line) {
    alarm.line = *line;
    alarm_send(0, &alarm);
  }
  uint64_t deadline = clock_ns() + PATIENCE_MS * MILLISECOND;
  while (!verdict() && clock_ns() < deadline) sleep_ns(MILLISECOND);
  return verdict();
}

void job_fail(const char *routine, const char *format, ...) {
  log_text_t line;
  va_list arguments;
  va_start(arguments, format);
  log_format(&line, routine, format, arguments);
  va_end(arguments);
  if (watched != getpid()) {
    fputs(line.text, stderr);
    fflush(NULL);
    _exit(1);
  }
  bool is_first = !verdict() && !atomic_exchange(&node.control->reported, 1);
  if (!leave_to_first_node(is_first ? &line : NULL) && is_first) fputs(line.text, stderr);
  announce(ENDING | FAILED | 1);
  leave(false);
}
