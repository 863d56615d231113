#include "proxy/handoffs.h"

#include <sched.h>

#include "base/system/os.h"
#include "collectives/collectives.h"
#include "collectives/exchange.h"
#include "process/ending.h"

/* A thread waits this long for another call before it sleeps, since calls come in bursts. */
enum { LINGER_NS = 500000, HALF_BOUNCE = SHMEMI_BOUNCE_BYTES / 2 };

/* One for each handoff that has ever been in use at the same time. */
typedef struct {
  caller_t caller; /* first, so that its copy finds the worker */
  shmemi_handed_call_t call;
  _Atomic uint32_t calls; /* so far, and one more to stop */
  pthread_t thread;
} worker_t;

static shmemi_mailbox_t *mailbox;
static worker_t workers[SHMEMI_HANDOFFS];
static size_t worker_count;
static atomic_bool is_closing;
static atomic_bool is_team_busy[MOST_TEAMS];
/* Whoever holds it waits only for a kernel that is running and has nothing else to do. */
static pthread_mutex_t bounce_lock = PTHREAD_MUTEX_INITIALIZER;

static uint32_t step_of(const shmemi_handoff_t *handoff) {
  return __atomic_load_n(&handoff->step, __ATOMIC_ACQUIRE);
}

static void set_step(shmemi_handoff_t *handoff, uint32_t step) {
  __atomic_store_n(&handoff->step, step, __ATOMIC_RELEASE);
}

static void await_kernel(const shmemi_handoff_t *handoff) {
  for (waiter_t waiter = {&node.progress, .is_local = true, WAITS_FOR("a copy by its kernel")};
       step_of(handoff) != SHMEMI_HANDOFF_BUSY;)
    wait_step(&waiter);
}

/* The kernel copies one half of the bounce buffer while this thread copies the other. A half takes
 * whole blocks, or a part of the only one. */
static void copy_by_kernel(const caller_t *caller, bool to_kernel, char *dest, const char *source,
                           strides_t strides) {
  shmemi_handoff_t *handoff = &mailbox->handoffs[(const worker_t *)caller - workers];
  bool is_strided = strides.count > 1;
  size_t total = strides.size * strides.count;
  ptrdiff_t stride = !is_strided ? 1 : to_kernel ? strides.dest_stride : strides.source_stride;
  size_t width = is_strided ? strides.size : 1;
  size_t step = TUNE(BOUNCE, 128 << 10);
  pthread_mutex_lock(&bounce_lock);
  for (size_t at = 0; at < total + step; at += step) {
    size_t part = at < total ? shmemi_min(step, total - at) : 0;
    uint32_t offset = at / step % 2 * HALF_BOUNCE;
    if (to_kernel && part) memcpy(mailbox->bounce + offset, source + at, part);
    await_kernel(handoff);
    if (part) {
      handoff->address = (to_kernel ? dest : (char *)source) + (ptrdiff_t)(at / width) * stride;
      handoff->stride = stride;
      handoff->offset = offset;
      handoff->size = (uint32_t)(is_strided ? width : part);
      handoff->count = is_strided ? (uint32_t)(part / width) : 1;
      set_step(handoff, to_kernel ? SHMEMI_HANDOFF_COPY_IN : SHMEMI_HANDOFF_COPY_OUT);
    }
    if (!to_kernel && at)
      memcpy(dest + (at - step), mailbox->bounce + (HALF_BOUNCE - offset),
             shmemi_min(step, total - (at - step)));
  }
  pthread_mutex_unlock(&bounce_lock);
}

static int run_call(worker_t *worker) {
  const shmemi_handed_call_t *call = &worker->call;
  team_t *team = team_at((uintptr_t)call->args.team - 1);
  if (!team) job_fail(call->routine, "this is no team, or it has been destroyed");
  atomic_bool *is_busy = &is_team_busy[team_index(team)];
  if (atomic_exchange(is_busy, true) && team->members.size > 1)
    job_fail(call->routine,
             "two collectives overlap on one team; order them, or give each stream or kernel a "
             "team of its own");
  worker->caller = (caller_t){call->routine, copy_by_kernel, call->digest};
  wait_set_timeout(team->stream_timeout_ns);
  int status = collective_of_kernel(team, &worker->caller, &call->args);
  atomic_store(is_busy, false);
  return status;
}

static void *work(void *own) {
  worker_t *worker = own;
  wait_mark_background();
  for (uint32_t served = 0;; served++) {
    for (uint64_t until = clock_ns() + LINGER_NS;
         atomic_load(&worker->calls) == served && clock_ns() < until;)
      sched_yield();
    wait_while_equal(&worker->calls, served);
    if (atomic_load(&is_closing)) return NULL;
    set_step(&mailbox->handoffs[worker - workers],
             (uint32_t)(SHMEMI_HANDOFF_DONE + run_call(worker)));
  }
}

static void wake(worker_t *worker) {
  atomic_fetch_add(&worker->calls, 1);
  wait_wake_all(&worker->calls);
}

uint64_t handoffs_start(const shmemi_handed_call_t *call) {
  size_t number = 0;
  while (number < worker_count && step_of(&mailbox->handoffs[number]) != SHMEMI_HANDOFF_VACANT)
    number++;
  if (number == SHMEMI_HANDOFFS)
    job_fail(call->routine, "kernels can have %d collectives under way through the host, at most",
             SHMEMI_HANDOFFS);
  worker_t *worker = &workers[number];
  if (number == worker_count) {
    atomic_store(&worker->calls, 0);
    job_require(call->routine, !os_thread(&worker->thread, work, worker));
    worker_count++;
  }
  worker->call = *call;
  set_step(&mailbox->handoffs[number], SHMEMI_HANDOFF_BUSY);
  wake(worker);
  return number;
}

void handoffs_open(shmemi_mailbox_t *shared) {
  mailbox = shared;
  atomic_store(&is_closing, false);
}

void handoffs_close(void) {
  atomic_store(&is_closing, true);
  for (; worker_count; worker_count--) {
    wake(&workers[worker_count - 1]);
    pthread_join(workers[worker_count - 1].thread, NULL);
  }
}
