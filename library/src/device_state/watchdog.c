#include "device_state/watchdog.h"

#include <math.h>
#include <string.h>

#include "base/config.h"
#include "base/log.h"
#include "base/system/os.h"
#include "gpu/own_gpu.h"

enum {
  LEAST_TICK_NS = 50000000,
  STOP_NS = 20000000, /* for kernels to see that the job ends */
  ONE_WAIT_TICKS = 20 /* a grid's threads may begin one wait so far apart */
};

/* Never unmapped, since any thread may end the job at any time. */
static shmemi_watchdog_t *shared;
static bool is_registered, is_running, takes_turns;
static pthread_t thread;
static _Atomic uint32_t is_stopping;
static uint64_t tick_ns;
/* Of the timeouts that teams have been given in this job. */
static _Atomic uint64_t shortest_timeout_ns, longest_timeout_ns;

/* A wait may begin at the very end of a tick, so that one does not count. */
static uint32_t ticks_in(double seconds) {
  double ticks = ceil(seconds * 1e9 / (double)tick_ns) + 1;
  return seconds > 0 && ticks < UINT32_MAX ? (uint32_t)ticks : UINT32_MAX;
}

static uint32_t timeout_ticks(void) {
  uint64_t shortest_ns = atomic_load_explicit(&shortest_timeout_ns, memory_order_relaxed);
  return shmemi_min32(ticks_in(config.wait_timeout), ticks_in((double)shortest_ns / 1e9));
}

void watchdog_set_timeout(team_t *team, uint64_t timeout_ns) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  team->stream_timeout_ns = timeout_ns;
  if (timeout_ns && timeout_ns - 1 < shortest_timeout_ns - 1) shortest_timeout_ns = timeout_ns;
  if (timeout_ns > longest_timeout_ns) longest_timeout_ns = timeout_ns;
  pthread_mutex_unlock(&lock);
}

/* A wait that names no team gets the longest. */
static uint64_t timeout_of(const shmemi_awaited_t *awaited) {
  const team_t *team = awaited->kind == SHMEMI_AWAITS_PE ? team_at(awaited->seen - 1) : NULL;
  return team ? team->stream_timeout_ns : longest_timeout_ns;
}

void watchdog_forget_timeouts(void) { shortest_timeout_ns = longest_timeout_ns = 0; }

static void tell_of_mps(void) {
  if (!atomic_load_explicit(&node.control->told_of_mps, memory_order_relaxed) &&
      own_gpu_is_shared() &&
      !atomic_exchange_explicit(&node.control->told_of_mps, 1, memory_order_relaxed))
    log_line("a wait in a kernel",
             "warning: PEs share a GPU without MPS, so their kernels take turns and each wait for "
             "another PE costs milliseconds; start MPS with nvidia-cuda-mps-control -d");
}

typedef struct {
  char routine[sizeof shared->routine];
  uint64_t tick;
} warning_t;

static void read_report(uint64_t tick, warning_t *latest) {
  uint64_t waited_ns = (shared->waited - 1) * tick_ns;
  bool has_warned =
      tick < latest->tick + ONE_WAIT_TICKS && strcmp(latest->routine, shared->routine) == 0;
  wait_text_t awaited = {0};
  wait_text_describe(&awaited, &shared->awaited);
  uint64_t timeout_ns = timeout_of(&shared->awaited);
  if (timeout_ns && waited_ns >= timeout_ns) {
    long_wait_note_timeout(timeout_ns, &awaited);
    node.progress.fail_job(shared->routine);
  }
  if (!long_wait_is_due(waited_ns, false)) return;
  memcpy(latest->routine, shared->routine, sizeof latest->routine);
  latest->tick = tick;
  if (!long_wait_is_due(waited_ns, has_warned)) return;
  size_t length = strlen(awaited.text);
  snprintf(awaited.text + length, sizeof awaited.text - length,
           " (in a kernel, which holds up any first launch that must load code: launch such "
           "kernels once beforehand)");
  if (long_wait_report(latest->routine, waited_ns, &awaited))
    node.progress.fail_job(latest->routine);
}

static void *keep_time(void *unused) {
  warning_t latest = {"", 0};
  for (uint64_t tick = 1; !atomic_load_explicit(&is_stopping, memory_order_relaxed); tick++) {
    wait_at_most(&is_stopping, 0, tick_ns);
    uint32_t clock = __atomic_load_n(&shared->clock, __ATOMIC_RELAXED);
    if (clock == SHMEMI_JOB_ENDS) break;
    __atomic_compare_exchange_n(&shared->clock, &clock, clock % SHMEMI_LAST_TICK + 1, false,
                                __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    __atomic_store_n(&shared->timeout_ticks, timeout_ticks(), __ATOMIC_RELAXED);
    if (takes_turns && __atomic_load_n(&shared->has_seen_wait, __ATOMIC_RELAXED)) tell_of_mps();
    uint32_t written = __atomic_load_n(&shared->reports_written, __ATOMIC_ACQUIRE);
    if (written == shared->reports_read) continue;
    read_report(tick, &latest);
    __atomic_store_n(&shared->reports_read, written, __ATOMIC_RELEASE);
  }
  return unused;
}

/* Exit handlers would wait for such kernels for ever. And a process that dies under a running
 * kernel leaves MPS unable to start the next job. */
static void stop_kernels(bool spares_context) {
  __atomic_store_n(&shared->spares_context, spares_context, __ATOMIC_RELAXED);
  if (__atomic_exchange_n(&shared->clock, SHMEMI_JOB_ENDS, __ATOMIC_SEQ_CST) != SHMEMI_JOB_ENDS)
    sleep_ns(STOP_NS);
}

int watchdog_start(shmemi_job_t *job) {
  double longest_ns = fmax(config.wait_warning, config.wait_timeout) * 1e9;
  tick_ns = (uint64_t)fmax(LEAST_TICK_NS, 2 * longest_ns / SHMEMI_LAST_TICK);
  job->warning_ticks = ticks_in(config.wait_warning);
  takes_turns = node.members.size > 1 && gpu_takes_turns(&own_gpu);
  if (!shared) shared = os_map_private(sizeof *shared);
  if (!shared) return SHMEMX_ERR_NO_MEMORY;
  *shared = (shmemi_watchdog_t){.clock = 1, .timeout_ticks = timeout_ticks()};
  int status = gpu_register(&own_gpu, shared, sizeof *shared);
  is_registered = !status;
  if (!status) status = gpu_registered_address(&own_gpu, shared, (void **)&job->watchdog);
  if (status) return status;
  atomic_store_explicit(&is_stopping, 0, memory_order_relaxed);
  is_running = os_thread(&thread, "clock", keep_time, NULL);
  if (!is_running) return SHMEMX_ERR_SYSTEM;
  atomic_store_explicit(&node.progress.stop_kernels, stop_kernels, memory_order_release);
  return SHMEMX_SUCCESS;
}

void watchdog_stop(void) {
  atomic_store_explicit(&node.progress.stop_kernels, NULL, memory_order_relaxed);
  atomic_store_explicit(&is_stopping, 1, memory_order_relaxed);
  wait_wake_all(&is_stopping);
  if (is_running) pthread_join(thread, NULL);
  if (is_registered) gpu_unregister(&own_gpu, shared);
  is_running = is_registered = false;
}
