#include "transport/messages/progress.h"

#include <pthread.h>
#include <sched.h>
#include <shmemx.h>
#include <slabshmem/arch/portable.h>

#include "base/log.h"
#include "base/os.h"
#include "base/wait.h"
#include "bootstrap/node.h"
#include "bootstrap/placement.h"
#include "transport/messages/outbox.h"
#include "transport/messages/server.h"

enum {
  PACK_NS = 50000,
  SPIN_NS = 200000, /* after a message, since another is likely to follow */
  SHORTEST_SLEEP_NS = 20000,
  NAP_NS = 500000, /* while another thread serves */
  LONGEST_SLEEP_NS = 4000000,
  SLEEP_FRACTION = 16,        /* of the time for which nothing has come */
  WAKEABLE_SLEEP_NS = 1 << 30 /* on a network that ends the sleep when traffic comes */
};

static pthread_mutex_t outbox_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_t thread;
static bool is_open, has_thread;
static atomic_bool is_stopping;
/* A waiting thread has polled since the progress thread last looked. */
static atomic_bool is_served;
/* The progress thread sleeps for longer than a packet may wait. It sets this and then looks for
 * unsent packets, while a sender does the opposite, so both need sequential consistency. */
static _Atomic uint32_t is_dozing;

static void flush(uint64_t begun_by) {
  if (!outbox_has_unsent(CHANNEL_REQUESTS)) return;
  pthread_mutex_lock(&outbox_lock);
  outbox_flush(CHANNEL_REQUESTS, begun_by);
  pthread_mutex_unlock(&outbox_lock);
}

static bool serve_while_waiting(bool is_polling) {
  atomic_store_explicit(&is_served, is_polling, memory_order_relaxed);
  flush(UINT64_MAX);
  return server_poll();
}

void *progress_begin_request(int pe, size_t size) {
  for (waiter_t waiter = {&node.progress};; wait_idle(&waiter)) {
    pthread_mutex_lock(&outbox_lock);
    void *room = outbox_reserve(CHANNEL_REQUESTS, pe, size);
    if (room) return room;
    pthread_mutex_unlock(&outbox_lock);
  }
}

static void wake_thread(void) {
  if (!atomic_load_explicit(&is_dozing, memory_order_seq_cst) ||
      !atomic_exchange_explicit(&is_dozing, 0, memory_order_relaxed))
    return;
  if (node.network->wake)
    node.network->wake();
  else
    wait_wake_all(&is_dozing);
}

void progress_end_request(bool is_urgent) {
  if (is_urgent) outbox_flush(CHANNEL_REQUESTS, UINT64_MAX);
  pthread_mutex_unlock(&outbox_lock);
  if (!is_urgent) wake_thread();
}

static bool must_stop(void) {
  return atomic_load_explicit(&is_stopping, memory_order_seq_cst) || node.network->is_halted();
}

static void rest(uint64_t quiet_ns) {
  /* Without a core to spare, yielding would cost a whole time slice. */
  if (quiet_ns < SPIN_NS && placement.cores > 1) {
    sched_yield();
    return;
  }
  uint64_t duration =
      node.network->sleep
          ? WAKEABLE_SLEEP_NS
          : shmemi_min(shmemi_max(quiet_ns / SLEEP_FRACTION, SHORTEST_SLEEP_NS), LONGEST_SLEEP_NS);
  atomic_store_explicit(&is_dozing, duration > PACK_NS, memory_order_seq_cst);
  if (outbox_has_unsent(CHANNEL_REQUESTS) || must_stop()) {
    atomic_store_explicit(&is_dozing, 0, memory_order_relaxed);
    duration = shmemi_min(duration, PACK_NS);
  }
  if (node.network->sleep)
    node.network->sleep(duration);
  else if (duration > PACK_NS)
    wait_at_most(&is_dozing, 1, duration);
  else
    sleep_ns(duration);
  atomic_store_explicit(&is_dozing, 0, memory_order_relaxed);
}

static void *make_progress(void *unused) {
  wait_mark_background();
  for (uint64_t latest = clock_ns(); !must_stop();) {
    uint64_t now = clock_ns();
    flush(now - PACK_NS);
    if (atomic_exchange_explicit(&is_served, false, memory_order_relaxed)) {
      sleep_ns(NAP_NS);
      if (atomic_load_explicit(&is_served, memory_order_relaxed)) latest = now;
    } else if (server_poll()) {
      latest = clock_ns();
    } else {
      rest(now - latest);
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
  if (!outbox_open()) status = SHMEMX_ERR_NO_MEMORY;
  if (!status && !(has_thread = os_thread(&thread, make_progress, NULL)))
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
  wake_thread();
  pthread_join(thread, NULL);
}

void progress_close(void) {
  if (!is_open) return;
  progress_stop();
  atomic_store_explicit(&node.progress.serve_messages, NULL, memory_order_release);
  outbox_close();
  if (!node.network->is_halted()) node.network->close();
  is_open = false;
}
