#include "copy/service.h"

#include <pthread.h>

#include "gpu/own_gpu.h"
#include "queue/queue.h"
#include "route/route.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static queue_t *queue;
static uint64_t *result; /* pinned, for the atomics' kernel to write */

gpu_memory_t gpu_kind_of(const void *address) {
  static const gpu_memory_t kinds[] = {GPU_UNKNOWN, GPU_PINNED, GPU_MANAGED, GPU_DEVICE};
  if (!atomic_load_explicit(&own_gpu.is_open, memory_order_acquire)) return GPU_UNKNOWN;
  const segment_t *segment = segment_find(address);
  return segment ? kinds[segment->memory] : gpu_memory_kind(&own_gpu, address);
}

int gpu_access_open(void) {
  pthread_mutex_lock(&lock);
  int status = queue ? SHMEMX_SUCCESS : queue_create(own_gpu.stream, true, &queue);
  if (!status && !result)
    status = gpu_alloc(&own_gpu, GPU_PINNED, sizeof *result, (void **)&result);
  pthread_mutex_unlock(&lock);
  return status;
}

int gpu_access_put(void *dest, const void *source, size_t size) {
  pthread_mutex_lock(&lock);
  queue_send(queue, (endpoint_t){dest, ENGINE_GPU}, source, size);
  atomic_fetch_or_explicit(&transport_pending, PENDING_GPU, memory_order_release);
  pthread_mutex_unlock(&lock);
  return SHMEMX_SUCCESS;
}

int gpu_access_drain(void) {
  pthread_mutex_lock(&lock);
  int status = queue ? queue_wait(queue) : SHMEMX_SUCCESS;
  atomic_fetch_and_explicit(&transport_pending, ~(unsigned)PENDING_GPU, memory_order_release);
  pthread_mutex_unlock(&lock);
  return status;
}

int gpu_access_atomic(void *word, atomic_t atomic, uint64_t *before) {
  if (atomic.op == SHMEMI_ATOMIC_SET) return gpu_access_put(word, &atomic.value, atomic.width);
  if (atomic.op == SHMEMI_ATOMIC_FETCH) return own_gpu_copy(before, word, atomic.width);

  pthread_mutex_lock(&lock);
  gpu_atomic_t request = {atomic, word, result};
  int status = gpu_launch(&own_gpu, GPU_ATOMIC, 1, 1, &request, own_gpu.stream);
  if (!status) status = gpu_stream_wait(&own_gpu, own_gpu.stream);
  *before = *result;
  pthread_mutex_unlock(&lock);
  return status;
}

void gpu_access_close(void) {
  if (queue) queue_destroy(queue);
  if (result) gpu_free(&own_gpu, GPU_PINNED, result);
  queue = NULL;
  result = NULL;
}
