#include "proxy/handoffs.h"

#include <sched.h>

#include "base/system/os.h"
#include "collectives/collectives.h"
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

/* A copy or a sum between a kernel's memory and the host's. The host's side is blocks of `width`
 * bytes, back to back. On the kernel's they lie `stride` apart. */
typedef struct {
  uint32_t step;
  char *on_host, *in_kernel;
  size_t size, width;
  ptrdiff_t stride;
  bool is_strided; /* if not, the kernel takes many blocks as one */
  members_t members;
} task_t;

/* The kernel works on one half of the bounce buffer while this thread copies the other. */
static void run_task(const caller_t *caller, task_t task) {
  shmemi_handoff_t *handoff = &mailbox->handoffs[(const worker_t *)caller - workers];
  bool is_in = task.step == SHMEMI_HANDOFF_COPY_IN;
  pthread_mutex_lock(&bounce_lock);
  for (size_t at = 0; at < task.size + HALF_BOUNCE; at += HALF_BOUNCE) {
    size_t part = at < task.size ? shmemi_min(HALF_BOUNCE, task.size - at) : 0;
    uint32_t offset = at / HALF_BOUNCE % 2 * HALF_BOUNCE;
    uint32_t blocks = (uint32_t)(part / task.width);
    if (is_in && part) memcpy(mailbox->bounce + offset, task.on_host + at, part);
    await_kernel(handoff);
    if (part) {
      handoff->address = task.in_kernel + (ptrdiff_t)(at / task.width) * task.stride;
      handoff->stride = task.stride;
      handoff->offset = offset;
      handoff->size = task.is_strided ? (uint32_t)task.width : blocks;
      handoff->count = task.is_strided ? blocks : 1;
      handoff->members = task.members;
      set_step(handoff, task.step);
    }
    if (!is_in && at)
      memcpy(task.on_host + (at - HALF_BOUNCE), mailbox->bounce + (HALF_BOUNCE - offset),
             shmemi_min(HALF_BOUNCE, task.size - (at - HALF_BOUNCE)));
  }
  pthread_mutex_unlock(&bounce_lock);
}

static void copy_by_kernel(const caller_t *caller, bool to_kernel, char *dest, const char *source,
                           strides_t strides) {
  bool is_strided = strides.count > 1;
  run_task(caller, (task_t){to_kernel ? SHMEMI_HANDOFF_COPY_IN : SHMEMI_HANDOFF_COPY_OUT,
                            to_kernel ? (char *)source : dest, to_kernel ? dest : (char *)source,
                            strides.size * strides.count, is_strided ? strides.size : 1,
                            !is_strided ? 1
                            : to_kernel ? strides.dest_stride
                                        : strides.source_stride,
                            is_strided});
}

static void sum_by_kernel(const caller_t *caller, shmemi_reduction_t share) {
  size_t width = shmemi_reducer_widens(share.reducer) ? MOST_WIDENING : 1;
  run_task(caller, (task_t){SHMEMI_HANDOFF_SUM, share.dest, (char *)share.source,
                            share.size * width, width, 1, false, share.members});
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
  wait_set_timeout(team->stream_timeout_ns);
  worker->caller = (caller_t){call->routine, copy_by_kernel, sum_by_kernel, call->digest};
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
    job_require(call->routine, !os_thread(&worker->thread, "handoff", work, worker));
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
