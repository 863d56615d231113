#include "transport/messages/progress.h"

#include <pthread.h>
#include <sched.h>
#include <shmemx.h>
#include <slabshmem/arch/portable.h>

#include "base/os.h"
#include "base/wait.h"
#include "bootstrap/launcher.h"
#include "bootstrap/node.h"
#include "bootstrap/placement.h"
#include "process/mpi/lifetime.h"
#include "transport/messages/server.h"
#include "transport/messages/wire.h"

enum {
  PACK_NS = 50000,
  SPIN_NS = 200000, /* after a message, since another is likely to follow */
  SHORTEST_SLEEP_NS = 20000,
  NAP_NS = 500000, /* while another thread serves */
  LONGEST_SLEEP_NS = 4000000,
  SLEEP_FRACTION = 16 /* of the time for which nothing has come */
};

static pthread_mutex_t outbox_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool
    is_served; /* a waiting thread has polled since the progress thread last looked */
static _Atomic uint32_t is_dozing;

static void flush(uint64_t begun_by) {
  if (!outbox_has_unsent(CHANNEL_REQUESTS)) return;
  pthread_mutex_lock(&outbox_lock);
  outbox_flush(CHANNEL_REQUESTS, begun_by);
  pthread_mutex_unlock(&outbox_lock);
}

static bool serve_while_waiting(void) {
  atomic_store_explicit(&is_served, true, memory_order_relaxed);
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

void progress_end_request(bool is_urgent) {
  if (is_urgent) outbox_flush(CHANNEL_REQUESTS, UINT64_MAX);
  pthread_mutex_unlock(&outbox_lock);
  if (!is_urgent && is_dozing && atomic_exchange(&is_dozing, 0)) wait_wake_all(&is_dozing);
}

static void rest(uint64_t quiet_ns) {
  /* Without a core to spare, yielding would cost a whole time slice. */
  if (quiet_ns < SPIN_NS && placement.cores > 1) {
    sched_yield();
    return;
  }
  uint64_t duration =
      shmemi_min(shmemi_max(quiet_ns / SLEEP_FRACTION, SHORTEST_SLEEP_NS), LONGEST_SLEEP_NS);
  is_dozing = duration > PACK_NS;
  if (outbox_has_unsent(CHANNEL_REQUESTS)) {
    is_dozing = 0;
    duration = shmemi_min(duration, PACK_NS);
  }
  if (duration > PACK_NS)
    wait_at_most(&is_dozing, 1, duration);
  else
    sleep_ns(duration);
  is_dozing = 0;
}

static void *make_progress(void *unused) {
  wait_mark_background();
  for (uint64_t latest = clock_ns(); !mpi_is_closed();) {
    uint64_t now = clock_ns();
    flush(now - PACK_NS);
    if (atomic_exchange(&is_served, false)) {
      sleep_ns(NAP_NS);
      if (is_served) latest = now;
    } else if (server_poll()) {
      latest = clock_ns();
    } else {
      rest(now - latest);
    }
  }
  return unused;
}

static int start_once(void) {
  static bool is_running;
  pthread_t thread;
  if (is_running) return SHMEMX_SUCCESS;
  if (!mpi_allows_threads()) return SHMEMX_ERR_UNSUPPORTED;
  if (!outbox_open(node.npes) || !inbox_open()) return SHMEMX_ERR_NO_MEMORY;
  if (!os_thread(&thread, make_progress, NULL)) return SHMEMX_ERR_SYSTEM;
  pthread_detach(thread);
  progress_serve_with(&node.progress, serve_while_waiting);
  is_running = true;
  return SHMEMX_SUCCESS;
}

int progress_start(void) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  int status = start_once();
  pthread_mutex_unlock(&lock);
  return status;
}
