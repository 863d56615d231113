/* A PE is "stalled" while it is in a long wait and nothing in its own process could write to
 * symmetric memory. It then posts a word: the number of that wait above, and below it a count of
 * looks, with a failed test of its condition between each two. The word stays when the wait ends,
 * so only a count that rises shows that the PE still waits.
 *
 * The lowest stalled PE reads all the words. Say that every other PE is leaving or stalled, and
 * each stalled one tests in vain after all have begun their waits. Then no write is still to come.
 */
#include "job/deadlock.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "base/system/threads.h"
#include "bootstrap/node.h"
#include "gpu/own_gpu.h"
#include "messages/client.h"
#include "process/ending.h"
#include "process/fork_copy.h"

enum { WAIT_SHIFT = 32 };

static unsigned forks_before_job;

/* Only the program's one thread gets to use these. */
static uint64_t own_began_ns, own_word;
static uint64_t *baseline; /* by PE */
static int surveys;        /* in a row, that have found the same waits */

/* A child that was forked in the job shares its heaps. */
static bool has_child(void) {
  siginfo_t child;
  return fork_count() != forks_before_job &&
         waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static bool expects_alarm(void) {
  struct itimerval timer;
  struct sigaction action;
  return getitimer(ITIMER_REAL, &timer) == 0 && (timer.it_value.tv_sec || timer.it_value.tv_usec) &&
         sigaction(SIGALRM, NULL, &action) == 0 &&
         (uintptr_t)action.sa_handler > (uintptr_t)SIG_IGN;
}

static bool may_write_meanwhile(void) {
  return atomic_load_explicit(&own_gpu.is_open, memory_order_relaxed) || has_child() ||
         expects_alarm() || threads_program_has_others();
}

static void post_stall(uint64_t began_ns) {
  if (began_ns != own_began_ns) {
    if (atomic_load_explicit(&transport_pending, memory_order_acquire) &
        (PENDING_NEAR | PENDING_FAR | PENDING_QUEUED))
      remote_quiet();
    own_began_ns = began_ns;
    own_word = ((own_word >> WAIT_SHIFT) + 1) << WAIT_SHIFT;
    surveys = 0;
  }
  atomic_store_explicit(&node_pe_control(node.pe)->stall, ++own_word, memory_order_release);
}

/* Stops at the first PE that is running, or that is stalled and lower. So in a job that is merely
 * slow, most PEs ask only their neighbour. */
static bool survey(uint64_t *words) {
  bool has_leaver = false;
  for (int step = 1; step <= node.npes; step++) {
    int pe = (node.pe + node.npes - step) % node.npes;
    words[pe] = node_holds(pe) ? node_pe_stall(pe) : remote_stall(pe);
    has_leaver |= words[pe] == STALL_LEAVING;
    if (!words[pe] || (pe < node.pe && words[pe] != STALL_LEAVING)) return false;
  }
  return has_leaver;
}

static bool are_same_waits(const uint64_t *words) {
  for (int pe = 0; pe < node.npes; pe++)
    if (words[pe] >> WAIT_SHIFT != baseline[pe] >> WAIT_SHIFT) return false;
  return true;
}

static bool have_all_tested_again(const uint64_t *words) {
  for (int pe = 0; pe < node.npes; pe++)
    if (words[pe] != STALL_LEAVING && words[pe] < baseline[pe] + 2) return false;
  return true;
}

static _Noreturn void report(const char *routine, const uint64_t *words) {
  wait_text_t leavers = {0};
  wait_text_t waiters = {0};
  for (int pe = 0; pe < node.npes; pe++)
    if (pe != node.pe) wait_text_add_pe(words[pe] == STALL_LEAVING ? &leavers : &waiters, pe);
  job_fail(routine, "nobody is left to end this wait: %s %s called exit or shmem_finalize%s%s",
           leavers.text, leavers.pes > 1 ? "have" : "has", waiters.pes ? "; also waiting: " : "",
           waiters.text);
}

/* The first survey shows that all waits have begun, and the second is the baseline for the counts.
 */
static void look(const char *routine, uint64_t began_ns) {
  if (node_pe_state(node.pe) != PE_ACTIVE || may_write_meanwhile()) return;
  post_stall(began_ns);
  uint64_t *words = calloc((size_t)node.npes, sizeof *words);
  if (!words || !survey(words)) {
    surveys = 0;
  } else {
    surveys = surveys && are_same_waits(words) ? surveys + 1 : 1;
    if (surveys > 2 && have_all_tested_again(words)) report(routine, words);
  }
  if (surveys == 1 || surveys == 2) {
    free(baseline);
    baseline = words;
  } else {
    free(words);
  }
}

void deadlock_watch(void) {
  forks_before_job = fork_count();
  if (node.npes > 1) node.progress.look_for_deadlock = look;
}
