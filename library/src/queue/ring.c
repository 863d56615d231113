#include "queue/ring.h"

#include <shmemx.h>
#include <slabshmem/arch/portable.h>

#include "base/log.h"
#include "base/system/os.h"
#include "base/wait.h"
#include "bootstrap/node.h"
#include "copy/copy_once.h"
#include "copy/parallel_copy.h"
#include "gpu/own_gpu.h"

enum { LINE = 64, THREADS_PER_BLOCK = 256 };

static const gpu_piece_t *pieces_of(const transfer_t *batch) {
  return (const void *)(batch->staged + batch->size);
}

static void run_on_host(const transfer_t *transfer) {
  if (!transfer->count && transfer->is_get)
    copy_once(transfer->staged, transfer->remote, transfer->size);
  if (!transfer->count && !transfer->is_get)
    copy_once(transfer->remote, transfer->staged, transfer->size);
  for (uint32_t i = 0; i < transfer->count; i++) {
    gpu_piece_t piece = pieces_of(transfer)[i];
    char *packed = transfer->staged + piece.offset;
    copy_once(transfer->is_get ? packed : piece.address, transfer->is_get ? piece.address : packed,
              piece.size);
  }
}

static void *work(void *argument) {
  ring_t *ring = argument;
  for (uint32_t next = 0;; atomic_store_explicit(&ring->finished, ++next, memory_order_release)) {
    wait_while_equal(&ring->posted, next);
    if (atomic_load_explicit(&ring->is_closing, memory_order_relaxed)) return NULL;
    run_on_host(ring->for_worker[next % MOST_TRANSFERS]);
  }
}

/* A scatter reads each piece many times, so it gets a copy on the device. A gather reads each once.
 */
static int run_on_gpu(const ring_t *ring, const transfer_t *transfer) {
  if (!transfer->count)
    return gpu_copy_by_engine(&own_gpu, transfer->is_get ? transfer->staged : transfer->remote,
                              transfer->is_get ? transfer->remote : transfer->staged,
                              transfer->size, ring->stream);
  gpu_batch_t batch = {pieces_of(transfer), transfer->staged, transfer->count};
  if (!transfer->is_get) {
    int status = gpu_copy(&own_gpu, ring->scratch, transfer->staged,
                          transfer->size + transfer->count * sizeof(gpu_piece_t), ring->stream);
    if (status) return status;
    batch.payload = ring->scratch;
    batch.pieces = (const void *)(ring->scratch + transfer->size);
  }
  unsigned blocks = (transfer->count * GPU_PIECE_THREADS - 1) / THREADS_PER_BLOCK + 1;
  return gpu_launch(&own_gpu, transfer->is_get ? GPU_GATHER : GPU_SCATTER, blocks,
                    THREADS_PER_BLOCK, &batch, ring->stream);
}

static void keep_first_error(ring_t *ring, int status) {
  if (!status || ring->error) return;
  ring->error = status;
  snprintf(ring->cause, sizeof ring->cause, "%.250s", failure_cause());
}

static void deliver(const transfer_t *transfer) {
  char *const *dests = (const void *)(pieces_of(transfer) + transfer->count);
  if (!transfer->count) parallel_copy(transfer->dest, transfer->staged, transfer->size);
  for (uint32_t i = 0; i < transfer->count; i++)
    memcpy(dests[i], transfer->staged + pieces_of(transfer)[i].offset, pieces_of(transfer)[i].size);
}

static uint32_t posted(const ring_t *ring) {
  return atomic_load_explicit(&ring->posted, memory_order_relaxed);
}

static void wake_worker(ring_t *ring) {
  atomic_fetch_add_explicit(&ring->posted, 1, memory_order_release);
  wait_wake_all(&ring->posted);
}

static void await_worker_up_to(ring_t *ring, uint32_t count) {
  for (waiter_t waiter = {&node.progress, .is_local = true};
       (int32_t)(atomic_load_explicit(&ring->finished, memory_order_acquire) - count) < 0;)
    wait_step(&waiter);
}

void ring_await_worker(ring_t *ring) { await_worker_up_to(ring, posted(ring)); }

static void await_event(ring_t *ring, gpu_event_t event) {
  waiter_t waiter = {&node.progress, .is_local = true, WAITS_FOR("its stream on the GPU")};
  wait_set_routine("a queue");
  for (bool reached = false; !reached;) {
    keep_first_error(ring, gpu_event_query(&own_gpu, event, &reached));
    if (!reached) wait_step(&waiter);
  }
}

static void retire_oldest(ring_t *ring) {
  uint32_t index = ring->retired++ % MOST_TRANSFERS;
  const transfer_t *transfer = &ring->transfers[index];
  if (transfer->engine == ENGINE_WORKER)
    await_worker_up_to(ring, ++ring->collected);
  else
    await_event(ring, ring->events[index]);
  if (transfer->is_get && !ring->error) deliver(transfer);
  ring->tail = transfer->end;
}

char *ring_reserve(ring_t *ring, size_t size) {
  size_t to_end = ring->capacity - ring->head % ring->capacity;
  /* An idle ring starts over, at the part that is still in the cache. */
  bool is_idle = ring->retired == ring->submitted;
  if (size > to_end || is_idle) ring->head += to_end;
  if (is_idle) ring->tail = ring->head;
  while (ring->retired != ring->submitted && (ring->head + size - ring->tail > ring->capacity ||
                                              ring->submitted - ring->retired == MOST_TRANSFERS))
    retire_oldest(ring);
  return ring->bytes + ring->head % ring->capacity;
}

void ring_submit(ring_t *ring, transfer_t transfer, size_t used) {
  uint32_t index = ring->submitted++ % MOST_TRANSFERS;
  transfer.end = ring->head += shmemi_round_up(used, LINE);
  ring->peak = shmemi_max(ring->peak, shmemi_min(ring->head - ring->tail, ring->capacity));
  ring->transfers[index] = transfer;
  stream_fence();
  if (transfer.engine == ENGINE_WORKER) {
    ring->for_worker[posted(ring) % MOST_TRANSFERS] = &ring->transfers[index];
    wake_worker(ring);
  } else {
    keep_first_error(ring, run_on_gpu(ring, &transfer));
    keep_first_error(ring, gpu_event_record(&own_gpu, ring->events[index], ring->stream));
  }
}

bool ring_is_captured(const ring_t *ring) {
  return ring->has_gpu && ring->stream != own_gpu.stream &&
         gpu_stream_is_captured(&own_gpu, ring->stream);
}

void ring_retire_all(ring_t *ring) {
  while (ring->retired != ring->submitted) retire_oldest(ring);
}

int ring_drain(ring_t *ring) {
  if (ring->has_gpu && ring->retired == ring->submitted)
    keep_first_error(ring, gpu_stream_check(&own_gpu, ring->stream));
  ring_retire_all(ring);
  int status = ring->error;
  ring->error = SHMEMX_SUCCESS;
  return status ? fail_because(status, "%s", ring->cause) : SHMEMX_SUCCESS;
}

int ring_open(ring_t *ring, size_t capacity, size_t largest_batch, bool has_gpu, void *stream) {
  ring->capacity = capacity;
  ring->has_gpu = has_gpu;
  ring->stream = stream;
  int status = SHMEMX_SUCCESS;
  if (has_gpu) {
    status = gpu_alloc(&own_gpu, GPU_PINNED, capacity, (void **)&ring->bytes);
    if (!status) status = gpu_alloc(&own_gpu, GPU_DEVICE, largest_batch, (void **)&ring->scratch);
    for (int i = 0; i < MOST_TRANSFERS && !status; i++)
      status = gpu_event_create(&own_gpu, &ring->events[i]);
  } else {
    ring->bytes = os_map_private(capacity);
    if (!ring->bytes) status = SHMEMX_ERR_NO_MEMORY;
  }
  if (status) return status;
  ring->has_worker = os_thread(&ring->worker, "queue", work, ring);
  return ring->has_worker ? SHMEMX_SUCCESS : SHMEMX_ERR_SYSTEM;
}

void ring_close(ring_t *ring) {
  if (ring->has_worker) {
    atomic_store_explicit(&ring->is_closing, true, memory_order_relaxed);
    wake_worker(ring);
    pthread_join(ring->worker, NULL);
  }
  if (!ring->has_gpu) {
    os_unmap(ring->bytes, ring->capacity);
    return;
  }
  for (int i = 0; i < MOST_TRANSFERS; i++) gpu_event_destroy(&own_gpu, ring->events[i]);
  gpu_free(&own_gpu, GPU_DEVICE, ring->scratch);
  gpu_free(&own_gpu, GPU_PINNED, ring->bytes);
}
