#include "gpu/offload.h"

#include <pthread.h>
#include <shmemx.h>
#include <string.h>

#include "base/wait.h"
#include "bootstrap/node.h"
#include "gpu/own_gpu.h"

/* A kernel gets this long to start, plus about the time that the copy engine would take. */
enum { PATIENCE_NS = 1000000, BYTES_PER_NS = 4 };
enum { TOTALS_BYTES = 1 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* A withdrawn kernel stays queued until the GPU has room, so no copy may share its stream. */
static void *stream;
static char *totals;         /* in pinned memory */
static gpu_offload_t latest; /* its signals are NULL until this is open */

static int open_once(void) {
  int status = stream ? SHMEMX_SUCCESS : gpu_stream_create(&own_gpu, &stream);
  if (!status && !latest.counts)
    status = gpu_alloc(&own_gpu, GPU_DEVICE, sizeof *latest.counts, (void **)&latest.counts);
  if (!status) status = gpu_zero(&own_gpu, latest.counts, sizeof *latest.counts, stream);
  if (!status && !totals && !node_is_whole_job() && node.members.size > 1)
    status = gpu_alloc(&own_gpu, GPU_PINNED, TOTALS_BYTES, (void **)&totals);
  if (!status)
    status = gpu_alloc(&own_gpu, GPU_PINNED, sizeof *latest.signals, (void **)&latest.signals);
  if (!status) *latest.signals = (gpu_offload_signals_t){0};
  return status;
}

int offload_open(void) {
  pthread_mutex_lock(&lock);
  int status = latest.signals ? SHMEMX_SUCCESS : open_once();
  pthread_mutex_unlock(&lock);
  return status;
}

void offload_close(void) {
  if (latest.signals) gpu_stream_wait(&own_gpu, stream);
  gpu_free(&own_gpu, GPU_PINNED, latest.signals);
  gpu_free(&own_gpu, GPU_DEVICE, latest.counts);
  gpu_free(&own_gpu, GPU_PINNED, totals);
  totals = NULL;
  latest = (gpu_offload_t){0};
}

static uint64_t result(void) { return __atomic_load_n(&latest.signals->result, __ATOMIC_ACQUIRE); }

/* Returns whether the latest kernel has ended, before the deadline and with no error. */
static bool await_result(uint64_t deadline_ns) {
  enum { CHECK_EVERY_NS = 10000000 };
  uint64_t checked_ns = clock_ns();
  for (waiter_t waiter = {&node.progress, .is_local = true}; result() / 2 != latest.serial;) {
    if (!wait_step(&waiter)) continue;
    uint64_t now = clock_ns();
    if (now > deadline_ns) return false;
    if (now - checked_ns < CHECK_EVERY_NS) continue;
    if (gpu_stream_check(&own_gpu, stream)) return false;
    checked_ns = now;
  }
  return true;
}

/* See is_still_wanted for the kernel's side. Returns whether it is sure to do nothing. */
static bool withdraw(void) {
  __atomic_store_n(&latest.signals->withdrawn, latest.serial, __ATOMIC_SEQ_CST);
  return __atomic_load_n(&latest.signals->started, __ATOMIC_SEQ_CST) != latest.serial;
}

/* bytes is how much the work reads. */
static bool run(unsigned blocks, size_t bytes) {
  uint64_t deadline_ns = clock_ns() + bytes / BYTES_PER_NS;
  if (!latest.signals || !await_result(deadline_ns)) return false;
  latest.serial++;
  if (gpu_launch(&own_gpu, GPU_OFFLOAD, blocks, GPU_WORK_THREADS, &latest, stream)) {
    latest.serial--;
    return false;
  }
  if (blocks > 1) latest.earlier_blocks += blocks;
  if (!await_result(deadline_ns + PATIENCE_NS) && (withdraw() || !await_result(UINT64_MAX)))
    return false;
  return result() % 2;
}

bool offload_copies(const gpu_copies_t *copies) {
  size_t largest = 0;
  uint32_t count = copies->count;
  if (!count) return true;
  for (uint32_t i = 0; i < count; i++)
    largest = shmemi_max(largest, copies->list[i].size * (size_t)copies->repeats);
  pthread_mutex_lock(&lock);
  latest.copies = *copies;
  bool is_done = run(count * gpu_blocks_for(largest, GPU_MOST_BLOCKS / count), count * largest);
  pthread_mutex_unlock(&lock);
  return is_done;
}

static bool run_reduction(shmemi_reduction_t share) {
  latest.copies.count = 0;
  latest.share = share;
  return run(gpu_blocks_for(share.size, GPU_MOST_BLOCKS), share.size * (size_t)share.members.size);
}

bool offload_reduction(shmemi_reduction_t share) {
  pthread_mutex_lock(&lock);
  bool is_done = run_reduction(share);
  pthread_mutex_unlock(&lock);
  return is_done;
}

bool offload_totals(shmemi_reduction_t share) {
  char *dest = share.dest;
  size_t size = share.size << shmemi_reducer_widens(share.reducer);
  pthread_mutex_lock(&lock);
  share.dest = totals;
  bool is_done = totals && size <= TOTALS_BYTES && run_reduction(share);
  if (is_done) memcpy(dest, totals, size);
  pthread_mutex_unlock(&lock);
  return is_done;
}
