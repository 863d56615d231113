#include "proxy/reader.h"

#include <pthread.h>
#include <shmemx.h>

#include "base/os.h"
#include "base/wait.h"
#include "bootstrap/node.h"
#include "gpu/own_gpu.h"

enum { PATIENCE_NS = 100000000 };

static struct {
  pthread_t thread;
  bool is_running;
  char *buffers;      /* two, pinned, which reads use in turn */
  const void *source; /* of the latest read; NULL ends the thread */
  size_t size;
  int status;
  _Atomic uint32_t started, finished;
} reader;

static uint32_t reads_started(void) {
  return atomic_load_explicit(&reader.started, memory_order_relaxed);
}

static char *buffer_of(uint32_t read) { return reader.buffers + (size_t)(read % 2) * READER_BYTES; }

static void *read_when_asked(void *unused) {
  for (uint32_t done = 0;; atomic_store_explicit(&reader.finished, ++done, memory_order_release)) {
    wait_while_equal(&reader.started, done);
    if (!reader.source) return unused;
    reader.status = own_gpu_copy(buffer_of(done + 1), reader.source, reader.size);
  }
}

static bool is_idle(void) {
  return atomic_load_explicit(&reader.finished, memory_order_acquire) == reads_started();
}

bool reader_start(const void *source, size_t size) {
  if (!reader.is_running || !is_idle()) return false;
  reader.source = source;
  reader.size = size;
  atomic_fetch_add_explicit(&reader.started, 1, memory_order_release);
  wait_wake_all(&reader.started);
  return true;
}

const void *reader_finish(void) {
  uint64_t deadline_ns = clock_ns() + PATIENCE_NS;
  for (waiter_t waiter = {&node.progress, .is_local = true}; !is_idle();)
    if (wait_step(&waiter) && clock_ns() > deadline_ns) return NULL;
  return reader.status ? NULL : buffer_of(reads_started());
}

int reader_open(void) {
  int status = gpu_alloc(&own_gpu, GPU_PINNED, (size_t)2 * READER_BYTES, (void **)&reader.buffers);
  if (status) return status;
  atomic_store_explicit(&reader.started, 0, memory_order_relaxed);
  atomic_store_explicit(&reader.finished, 0, memory_order_relaxed);
  reader.is_running = os_thread(&reader.thread, read_when_asked, NULL);
  return reader.is_running ? SHMEMX_SUCCESS : SHMEMX_ERR_SYSTEM;
}

void reader_close(void) {
  if (reader.is_running) {
    for (waiter_t waiter = {&node.progress, .is_local = true}; !reader_start(NULL, 0);)
      wait_step(&waiter);
    pthread_join(reader.thread, NULL);
  }
  gpu_free(&own_gpu, GPU_PINNED, reader.buffers);
  reader.buffers = NULL;
  reader.is_running = false;
}
