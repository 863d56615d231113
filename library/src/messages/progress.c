#include "messages/progress.h"

#include <pthread.h>
#include <sched.h>
#include <shmemx.h>
#include <slabshmem/arch/portable.h>

#include "base/log.h"
#include "base/system/os.h"
#include "base/wait.h"
#include "bootstrap/node.h"
#include "bootstrap/placement.h"
#include "messages/exposure.h"
#include "messages/keys.h"
#include "messages/outbox.h"
#include "messages/server.h"
#include "messages/transfers.h"

enum {
  PACK_NS = 50000,
  SPIN_NS = 200000, /* after a message, since another is likely to follow */
  SHORTEST_SLEEP_NS = 20000,
  RECENT_NS = 500000,       /* a thread that polled so recently is taken to be serving */
  SHORTEST_NAP_NS = 500000, /* while it is */
  LONGEST_SLEEP_NS = 4000000,
  SLEEP_FRACTION = 16,        /* of the time for which this thread has had nothing to do */
  WAKEABLE_SLEEP_NS = 1 << 30 /* on a network that ends the sleep when traffic comes */
};

static pthread_mutex_t outbox_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_t thread;
static bool is_open, has_thread;
static atomic_bool is_stopping;
/* When a waiting thread last polled, or 0 if it has gone to sleep. */
static _Atomic uint64_t polled_ns;

/* Whether the progress thread sleeps for longer than a packet may wait, and how to wake it. It sets
 * this and then looks for unsent packets, while a sender does the opposite. So both need sequential
 * consistency. */
enum { AWAKE, ON_FUTEX, ON_NETWORK };
static _Atomic uint32_t dozing;

static void flush(uint64_t begun_by) {
  if (!outbox_has_unsent(CHANNEL_REQUESTS)) return;
  pthread_mutex_lock(&outbox_lock);
  outbox_flush(CHANNEL_REQUESTS, begun_by);
  pthread_mutex_unlock(&outbox_lock);
}

void progress_wake(void) {
  if (atomic_load_explicit(&dozing, memory_order_seq_cst) == AWAKE) return;
  uint32_t how = atomic_exchange_explicit(&dozing, AWAKE, memory_order_relaxed);
  if (how == ON_NETWORK) node.network->wake();
  if (how == ON_FUTEX) wait_wake_all(&dozing);
}

void progress_flush(void) { flush(UINT64_MAX); }

/* What goes on only while some thread polls. */
static bool has_work(void) { return server_has_work() || transfers_are_active(); }

static bool poll_all(void) {
  bool has_served = server_poll();
  return transfers_advance() || has_served;
}

/* The caller's wait may end before the work that it has begun for another PE. */
static bool serve_while_waiting(uint64_t polling_at_ns) {
  atomic_store_explicit(&polled_ns, polling_at_ns, memory_order_relaxed);
  progress_flush();
  bool has_moved = poll_all();
  if (has_moved && server_has_work()) progress_wake();
  return has_moved;
}

static void *try_request(int pe, size_t size) {
  pthread_mutex_lock(&outbox_lock);
  void *room = outbox_reserve(CHANNEL_REQUESTS, pe, size);
  if (!room) pthread_mutex_unlock(&outbox_lock);
  return room;
}

void *progress_begin_request(int pe, size_t size, bool waits) {
  void *room = try_request(pe, size);
  if (room || !waits) return room;
  for (waiter_t waiter = {&node.progress, WAITS_FOR("other PEs to take its messages")};
       !(room = try_request(pe, size));)
    wait_idle(&waiter);
  return room;
}

void progress_end_request(bool is_urgent) {
  if (is_urgent) outbox_flush(CHANNEL_REQUESTS, UINT64_MAX);
  pthread_mutex_unlock(&outbox_lock);
  if (!is_urgent) progress_wake();
}

static bool must_stop(void) {
  return atomic_load_explicit(&is_stopping, memory_order_seq_cst) || node.network->is_halted();
}

/* Sleeps, but only for `shortest` if a packet waits to be sent or served. Returns whether one may.
 */
static bool doze(uint32_t how, uint64_t duration, uint64_t shortest) {
  if (duration > shortest) atomic_store_explicit(&dozing, how, memory_order_seq_cst);
  if (duration > shortest && (outbox_has_unsent(CHANNEL_REQUESTS) || has_work() || must_stop())) {
    atomic_store_explicit(&dozing, AWAKE, memory_order_relaxed);
    duration = shortest;
  }
  if (how == ON_NETWORK)
    node.network->sleep(duration);
  else if (duration > shortest)
    wait_at_most(&dozing, ON_FUTEX, duration);
  else
    sleep_ns(duration);
  return atomic_exchange_explicit(&dozing, AWAKE, memory_order_relaxed) == AWAKE;
}

static uint64_t fraction_of(uint64_t time, uint64_t least) {
  return shmemi_min(shmemi_max(time / SLEEP_FRACTION, least), LONGEST_SLEEP_NS);
}

static void rest(uint64_t quiet_ns) {
  /* Without a core to spare, yielding would cost a whole time slice. */
  if (quiet_ns < SPIN_NS && (placement.cores > 1 || has_work()))
    sched_yield();
  else if (node.network->can_sleep && node.network->can_sleep())
    doze(ON_NETWORK, WAKEABLE_SLEEP_NS, PACK_NS);
  else
    doze(ON_FUTEX, fraction_of(quiet_ns, SHORTEST_SLEEP_NS), PACK_NS);
}

/* Polling here takes CPU time from a program thread that serves messages. So the longer that one
 * has been serving, the longer the naps. */
static void *make_progress(void *unused) {
  wait_mark_background();
  uint64_t latest = clock_ns(); /* of any traffic */
  uint64_t served_since = latest;
  while (!must_stop()) {
    uint64_t now = clock_ns();
    flush(now - PACK_NS);
    if (atomic_load_explicit(&polled_ns, memory_order_relaxed) + RECENT_NS > now ||
        server_is_busy()) {
      uint64_t nap = fraction_of(now - served_since, SHORTEST_NAP_NS);
      if (doze(ON_FUTEX, nap, SHORTEST_NAP_NS) && nap > SHORTEST_NAP_NS) served_since = now;
      latest = now;
    } else {
      if (poll_all())
        latest = clock_ns();
      else
        rest(now - latest);
      served_since = clock_ns();
    }
  }
  return unused;
}

int progress_open(void) {
  if (is_open) return SHMEMX_SUCCESS;
  if (!node.network)
    return fail_because(SHMEMX_ERR_UNSUPPORTED,
                        "this needs messages between PEs, which a job without MPI sends through "
                        "UCX; build the library with SLABSHMEM_UCX");
  int status = node.network->open();
  if (status) return status;
  is_open = true;
  atomic_store_explicit(&is_stopping, false, memory_order_relaxed);
  if (node.network->one_sided && !node_is_whole_job()) node.one_sided = node.network->one_sided();
  if (node.one_sided) exposure_open();
  if (!outbox_open() || !server_open() || !unsettled_open() || !transfers_open())
    status = SHMEMX_ERR_NO_MEMORY;
  if (!status && !(has_thread = os_thread(&thread, "network", make_progress, NULL)))
    status = SHMEMX_ERR_SYSTEM;
  if (status)
    progress_close();
  else
    progress_serve_with(&node.progress, serve_while_waiting);
  return status;
}

void progress_stop(void) {
  if (!has_thread) return;
  has_thread = false;
  atomic_store_explicit(&is_stopping, true, memory_order_seq_cst);
  if (node.network->is_halted()) {
    pthread_detach(thread); /* it may be held for good at the back end's entrance */
    return;
  }
  progress_wake();
  pthread_join(thread, NULL);
}

void progress_close(void) {
  if (!is_open) return;
  progress_stop();
  atomic_store_explicit(&node.progress.serve_messages, NULL, memory_order_release);
  exposure_close();
  keys_close();
  transfers_close();
  unsettled_close();
  server_close();
  outbox_close();
  if (!node.network->is_halted()) node.network->close();
  node.one_sided = NULL;
  is_open = false;
}
