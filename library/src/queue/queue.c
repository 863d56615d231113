#include "queue/queue.h"

#include "base/log.h"
#include "base/system/os.h"
#include "bootstrap/node.h"
#include "copy/parallel_copy.h"
#include "gpu/own_gpu.h"
#include "messages/client.h"
#include "queue/hazards.h"
#include "queue/statistics.h"

enum { REGION_SHIFT = 21, KNOWN_REGIONS = 1024 };

struct shmemi_queue {
  batcher_t batcher;
  hazards_t hazards;
  bool has_messages; /* puts that went to the network, which has buffers of its own */
  /* Regions that have passed for the GPU's memory or the host's. Asking the driver is slow, and
   * a stale entry only skips a check. */
  uintptr_t known[2][KNOWN_REGIONS];
  unsigned segment_changes; /* when those were found */
  statistics_t statistics;
  queue_t *next;
};

static queue_t *all_queues;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

/* A graph would replay copies from parts of the ring that hold other bytes by then. */
static int refuse_capture(const queue_t *queue) {
  if (!ring_is_captured(&queue->batcher.ring)) return SHMEMX_SUCCESS;
  return fail_because(SHMEMX_ERR_UNSUPPORTED,
                      "a queue cannot be captured in a graph; use it after the capture, or "
                      "capture shmemx_putmem_on_stream from pinned memory");
}

static void finish_messages(queue_t *queue) {
  if (queue->has_messages) remote_quiet();
  queue->has_messages = false;
}

static void finish_all(queue_t *queue) {
  finish_messages(queue);
  batcher_submit(&queue->batcher);
  ring_retire_all(&queue->batcher.ring);
  queue->hazards = (hazards_t){0};
}

static inline uintptr_t region_of(const void *address) {
  return ((uintptr_t)address >> REGION_SHIFT) + 1;
}

static inline bool is_known(const queue_t *queue, const void *address, bool gpu_memory) {
  return queue->known[gpu_memory][region_of(address) % KNOWN_REGIONS] == region_of(address);
}

static inline bool passes_for(queue_t *queue, const void *address, bool gpu_memory) {
  /* A new heap may lie where other memory was. */
  unsigned changes = atomic_load_explicit(&segment_changes, memory_order_acquire);
  if (queue->segment_changes != changes) memset(queue->known, 0, sizeof queue->known);
  queue->segment_changes = changes;
  if (is_known(queue, address, gpu_memory)) return true;
  gpu_memory_t kind =
      queue->batcher.ring.has_gpu ? gpu_memory_kind(&own_gpu, address) : GPU_UNKNOWN;
  if (!address || (gpu_memory ? kind == GPU_UNKNOWN : kind == GPU_DEVICE)) return false;
  /* Pinned pages may lie among others that are not. */
  if (!gpu_memory || kind != GPU_PINNED)
    queue->known[gpu_memory][region_of(address) % KNOWN_REGIONS] = region_of(address);
  return true;
}

/* Memory of the caller's own GPU, outside the heaps, takes ROUTE_GPU too. */
static inline int resolve(queue_t *queue, const void *remote, const void *buffer, size_t size,
                          int pe, access_t access, place_t *place) {
  if (!buffer || !passes_for(queue, buffer, false))
    return fail_because(SHMEMX_ERR_INVALID, "%p is not host memory", buffer);
  if (pe != node.pe || segment_find(remote))
    return route_find(remote, size, pe, access, place) ? SHMEMX_SUCCESS : SHMEMX_ERR_INVALID;
  if (!remote || !passes_for(queue, remote, true))
    return fail_because(SHMEMX_ERR_INVALID, "%p is neither symmetric nor memory of %s", remote,
                        queue->batcher.ring.has_gpu ? "the GPU" : "a GPU, since there is none");
  *place = (place_t){ROUTE_GPU, pe, (char *)remote};
  return SHMEMX_SUCCESS;
}

/* The GPU copies this PE's pinned memory too, so that it keeps its place in the stream. */
static inline endpoint_t endpoint_of(const queue_t *queue, place_t place) {
  bool is_for_worker =
      place.route == ROUTE_CPU && (place.segment->memory != SHMEMX_MEM_PINNED ||
                                   place.pe != node.pe || !queue->batcher.ring.has_gpu);
  return (endpoint_t){place.address, is_for_worker ? ENGINE_WORKER : ENGINE_GPU};
}

/* Counts a copy, and completes the earlier ones if it must. */
static inline int admit(queue_t *queue, place_t place, size_t size, bool is_get, bool must_wait) {
  bool starts_transfer = place.route != ROUTE_MESSAGES &&
                         !batcher_joins(&queue->batcher, endpoint_of(queue, place), size, is_get);
  int status = must_wait || starts_transfer ? refuse_capture(queue) : SHMEMX_SUCCESS;
  if (status) return status;
  statistics_count(&queue->statistics, size);
  if (must_wait) finish_all(queue);
  return SHMEMX_SUCCESS;
}

static inline bool is_on_host(place_t place) {
  return place.route == ROUTE_CPU || place.route == ROUTE_MANAGED;
}

static inline bool awaits_get(const queue_t *queue, place_t place, size_t size) {
  return is_on_host(place) && extent_touches(queue->hazards.gets, place.address, size);
}

__attribute__((noinline)) static int put_anything(queue_t *queue, void *remote, const void *buffer,
                                                  size_t size, int pe) {
  place_t place;
  int status = resolve(queue, remote, buffer, size, pe, ACCESS_WRITE, &place);
  if (!status)
    status = admit(queue, place, size, false,
                   hazards_touch(&queue->hazards, buffer, size) || awaits_get(queue, place, size));
  if (status) return status;
  if (place.route == ROUTE_MESSAGES) {
    queue->has_messages = true;
    remote_put(place, buffer, size, gpu_kind_of(buffer), true);
    unsettled_fence(); /* a queue's copies keep their order */
  } else {
    if (is_on_host(place)) extent_add(&queue->hazards.puts, place.address, size);
    batcher_put(&queue->batcher, endpoint_of(queue, place), buffer, size);
  }
  return SHMEMX_SUCCESS;
}

/* Small puts to the caller's own device memory come in large numbers, so they have a fast path. */
int queue_put(queue_t *queue, void *remote, const void *buffer, size_t size, int pe) {
  enum { AHEAD = 512 };
  if (size >= LEAST_STREAMED / 4 || pe != node.pe ||
      queue->segment_changes != atomic_load_explicit(&segment_changes, memory_order_relaxed) ||
      !is_known(queue, remote, true) || !is_known(queue, buffer, false) ||
      hazards_exist(&queue->hazards) ||
      !batcher_joins(&queue->batcher, (endpoint_t){remote, ENGINE_GPU}, size, false))
    return put_anything(queue, remote, buffer, size, pe);
  statistics_count(&queue->statistics, size);
  char *packed = batcher_add_piece(&queue->batcher, (endpoint_t){remote, ENGINE_GPU}, size);
  __builtin_prefetch(packed + AHEAD, 1); /* the GPU's last read has taken the line */
  memcpy(packed, buffer, size);
  return SHMEMX_SUCCESS;
}

int queue_get(queue_t *queue, void *buffer, const void *remote, size_t size, int pe) {
  place_t place;
  int status = resolve(queue, remote, buffer, size, pe, ACCESS_READ, &place);
  if (!status)
    status = admit(queue, place, size, true,
                   place.route == ROUTE_MESSAGES ? hazards_touch(&queue->hazards, buffer, size)
                                                 : awaits_get(queue, place, size));
  if (status) return status;
  if (place.route == ROUTE_MESSAGES) {
    remote_get(place, buffer, size, gpu_kind_of(buffer), true);
  } else {
    extent_add(&queue->hazards.gets, buffer, size);
    batcher_get(&queue->batcher, buffer, endpoint_of(queue, place), size);
  }
  return SHMEMX_SUCCESS;
}

/* The stream cannot wait for the worker, so the caller does. */
int queue_flush(queue_t *queue) {
  int status = refuse_capture(queue);
  if (status) return status;
  batcher_submit(&queue->batcher);
  finish_messages(queue);
  ring_await_worker(&queue->batcher.ring);
  return queue->batcher.ring.error
             ? fail_because(queue->batcher.ring.error, "%s", queue->batcher.ring.cause)
             : SHMEMX_SUCCESS;
}

int queue_wait(queue_t *queue) {
  int status = refuse_capture(queue);
  if (status) return status;
  batcher_submit(&queue->batcher);
  finish_messages(queue);
  queue->hazards = (hazards_t){0};
  return ring_drain(&queue->batcher.ring);
}

int queue_create(void *stream, queue_t **made) {
  int status = own_gpu_open();
  bool has_gpu = !status;
  if (status && (status != SHMEMX_ERR_NO_GPU || stream)) return status;
  queue_t *queue = os_calloc(1, sizeof *queue);
  if (!queue) return SHMEMX_ERR_NO_MEMORY;

  status = batcher_open(&queue->batcher, shmemi_round_up(config.staging_size, os_page_size()),
                        has_gpu, stream);
  if (status) {
    ring_close(&queue->batcher.ring);
    free(queue);
    return status;
  }
  parallel_copy_retain();
  pthread_mutex_lock(&list_lock);
  queue->next = all_queues;
  all_queues = *made = queue;
  pthread_mutex_unlock(&list_lock);
  return SHMEMX_SUCCESS;
}

/* The last copies cannot be refused, so during a capture they take the library's own stream. */
static void finish_for_good(queue_t *queue) {
  void *stream = queue->batcher.ring.stream;
  if (ring_is_captured(&queue->batcher.ring)) {
    ring_retire_all(&queue->batcher.ring);
    queue->batcher.ring.stream = own_gpu.stream;
  }
  finish_all(queue);
  queue->batcher.ring.stream = stream;
  statistics_report(&queue->statistics, &queue->batcher);
}

void queue_destroy(queue_t *queue) {
  pthread_mutex_lock(&list_lock);
  queue_t **link = &all_queues;
  while (*link != queue) link = &(*link)->next;
  *link = queue->next;
  pthread_mutex_unlock(&list_lock);

  finish_for_good(queue);
  ring_close(&queue->batcher.ring);
  parallel_copy_release();
  free(queue);
}

void queues_drain(void) {
  pthread_mutex_lock(&list_lock);
  for (queue_t *queue = all_queues; queue; queue = queue->next) finish_for_good(queue);
  pthread_mutex_unlock(&list_lock);
}
