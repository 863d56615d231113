#include "queue/queue.h"

#include <slabshmem/arch/portable.h>

#include "base/config.h"
#include "base/log.h"
#include "base/os.h"
#include "bootstrap/node.h"
#include "copy/parallel_copy.h"
#include "gpu/own_gpu.h"
#include "messages/client.h"
#include "report/report.h"
#include "route/route.h"

enum {
  MOST_PIECES = 4096, /* the scatter compares all pairs */
  LARGEST_BATCH = 1 << 20,
  LARGEST_PIECE = 32 << 10,
  LARGEST_CHUNK = 4 << 20,
  LEAST_STREAMED = 1024,
  PIECE_ALIGNMENT = 16,
  PIECE_RECORD = sizeof(gpu_piece_t) + sizeof(void *),
  REGION_SHIFT = 21,
  KNOWN_REGIONS = 1024
};

typedef struct {
  uintptr_t start, end;
} extent_t;

struct shmemi_queue {
  ring_t ring;
  size_t batch_bytes, piece_bytes, chunk_bytes;
  transfer_t batch; /* the one being filled, if its count is not 0 */
  gpu_piece_t pieces[MOST_PIECES];
  void *homes[MOST_PIECES];

  /* Around the host memory that copies under way will write. */
  extent_t put_writes, get_writes;
  bool has_messages; /* puts that went to the network, which has a ring of its own */
  /* Regions that have passed for the GPU's memory or the host's. Asking the driver is slow, and
   * a stale entry only skips a check. */
  uintptr_t known[2][KNOWN_REGIONS];
  unsigned segment_changes;                        /* when those were found */
  uint64_t requests[SHMEMI_SIZE_CLASSES], padding; /* for the report */
  bool is_reported;
  bool is_internal; /* the transport's own, which other threads use under its lock */
  queue_t *next;
};

static queue_t *all_queues;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((noinline)) static void submit_batch(queue_t *queue) {
  transfer_t batch = queue->batch;
  if (!batch.count) return;
  queue->batch.count = 0;
  if (batch.count == 1) {
    size_t used = batch.size;
    batch.count = 0;
    batch.staged += queue->pieces[0].offset;
    batch.size = queue->pieces[0].size;
    batch.remote = queue->pieces[0].address;
    batch.home = queue->homes[0];
    ring_submit(&queue->ring, batch, used);
    return;
  }
  size_t piece_bytes = batch.count * sizeof *queue->pieces;
  size_t home_bytes = batch.is_get ? batch.count * sizeof *queue->homes : 0;
  memcpy(batch.staged + batch.size, queue->pieces, piece_bytes);
  memcpy(batch.staged + batch.size + piece_bytes, queue->homes, home_bytes);
  ring_submit(&queue->ring, batch, batch.size + piece_bytes + home_bytes);
}

static inline size_t room_for(endpoint_t remote, size_t size) {
  return shmemi_round_up((uintptr_t)remote.address % PIECE_ALIGNMENT + size, PIECE_ALIGNMENT);
}

ALWAYS_INLINE bool joins_batch(const queue_t *queue, endpoint_t remote, size_t size, bool is_get) {
  const transfer_t *batch = &queue->batch;
  return batch->count && batch->count < MOST_PIECES && batch->engine == remote.engine &&
         batch->is_get == is_get && size <= queue->piece_bytes &&
         batch->size + room_for(remote, size) + (batch->count + (size_t)1) * PIECE_RECORD <=
             queue->batch_bytes;
}

/* A graph would replay copies from parts of the ring that hold other bytes by then. */
static int refuse_capture(const queue_t *queue) {
  if (!ring_is_captured(&queue->ring)) return SHMEMX_SUCCESS;
  return fail_because(SHMEMX_ERR_UNSUPPORTED,
                      "a queue cannot be captured in a graph; use it after the capture, or "
                      "capture shmemx_putmem_on_stream from pinned memory");
}

/* Adds a piece to the batch, and returns its place in the payload. */
ALWAYS_INLINE char *pack(queue_t *queue, endpoint_t remote, size_t size, bool is_get) {
  transfer_t *batch = &queue->batch;
  size_t skew = (uintptr_t)remote.address % PIECE_ALIGNMENT;
  size_t room = room_for(remote, size);
  if (!joins_batch(queue, remote, size, is_get)) {
    submit_batch(queue);
    *batch = (transfer_t){remote.engine, is_get,
                          .staged = ring_reserve(&queue->ring, queue->batch_bytes)};
  }
  size_t offset = batch->size + skew;
  queue->pieces[batch->count++] = (gpu_piece_t){remote.address, (uint32_t)offset, (uint32_t)size};
  batch->size += room;
  queue->padding += room - size;
  return batch->staged + offset;
}

static void submit_chunks(queue_t *queue, endpoint_t remote, const char *source, char *home,
                          size_t size) {
  submit_batch(queue);
  for (size_t done = 0; done < size; done += queue->chunk_bytes) {
    size_t length = shmemi_min(queue->chunk_bytes, size - done);
    transfer_t chunk = {remote.engine, !source, ring_reserve(&queue->ring, length), length,
                        .remote = remote.address + done};
    if (source)
      parallel_copy(chunk.staged, source + done, length);
    else
      chunk.home = home + done;
    ring_submit(&queue->ring, chunk, length);
  }
}

static inline void count(queue_t *queue, size_t size) {
  if (config.stats) queue->requests[shmemi_min(shmemi_log2_up(size), SHMEMI_SIZE_CLASSES - 1)]++;
}

static void add_to_report(queue_t *queue) {
  if (!config.stats || queue->is_reported) return;
  section_t section = {"queue",
                       queue->ring.capacity,
                       queue->ring.peak,
                       queue->padding,
                       queue->ring.capacity - queue->ring.peak,
                       "over all copies",
                       "at the peak"};
  memcpy(section.requests, queue->requests, sizeof section.requests);
  queue->is_reported = true;
  report_add(&section);
}

void queue_send(queue_t *queue, endpoint_t remote, const void *buffer, size_t size) {
  submit_chunks(queue, remote, buffer, NULL, size);
}

static bool touches(extent_t extent, const void *address, size_t size) {
  return (uintptr_t)address < extent.end && (uintptr_t)address + size > extent.start;
}

static void extend(extent_t *extent, const void *address, size_t size) {
  extent->start = extent->end ? shmemi_min(extent->start, (uintptr_t)address) : (uintptr_t)address;
  extent->end = shmemi_max(extent->end, (uintptr_t)address + size);
}

static void finish_messages(queue_t *queue) {
  if (queue->has_messages) remote_quiet();
  queue->has_messages = false;
}

static void finish_all(queue_t *queue) {
  finish_messages(queue);
  submit_batch(queue);
  ring_retire_all(&queue->ring);
  queue->put_writes = queue->get_writes = (extent_t){0};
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
  gpu_memory_t kind = queue->ring.has_gpu ? gpu_memory_kind(&own_gpu, address) : GPU_UNKNOWN;
  if (!address || (gpu_memory ? kind == GPU_UNKNOWN : kind == GPU_DEVICE)) return false;
  /* Pinned pages may lie among others that are not. */
  if (!gpu_memory || kind != GPU_PINNED)
    queue->known[gpu_memory][region_of(address) % KNOWN_REGIONS] = region_of(address);
  return true;
}

/* Sets *on_host unless only the GPU reaches the remote end. If only messages do, the endpoint's
 * address is NULL, and *place says where it is. */
static inline int resolve(queue_t *queue, const void *remote, const void *buffer, size_t size,
                          int pe, bool is_written, endpoint_t *endpoint, bool *on_host,
                          place_t *place) {
  if (!buffer || !passes_for(queue, buffer, false))
    return fail_because(SHMEMX_ERR_INVALID, "%p is not host memory", buffer);
  if (pe == node.pe && !segment_find(remote)) {
    if (!remote || !passes_for(queue, remote, true))
      return fail_because(SHMEMX_ERR_INVALID, "%p is neither symmetric nor memory of %s", remote,
                          queue->ring.has_gpu ? "the GPU" : "a GPU, since there is none");
    *endpoint = (endpoint_t){(char *)remote, ENGINE_GPU};
    return SHMEMX_SUCCESS;
  }
  if (!place_find(remote, size, pe, is_written ? ACCESS_WRITE : ACCESS_READ, place))
    return SHMEMX_ERR_INVALID;
  shmemx_mem_t memory = place->segment->memory;
  bool is_registered = memory == SHMEMX_MEM_PINNED && pe == node.pe && queue->ring.has_gpu;
  *endpoint = (endpoint_t){
      place->address, memory >= SHMEMX_MEM_MANAGED || is_registered ? ENGINE_GPU : ENGINE_WORKER};
  *on_host = memory != SHMEMX_MEM_DEVICE;
  return SHMEMX_SUCCESS;
}

__attribute__((noinline)) static int put_anything(queue_t *queue, void *remote, const void *buffer,
                                                  size_t size, int pe) {
  endpoint_t dest;
  bool on_host = false;
  place_t place;
  int status = resolve(queue, remote, buffer, size, pe, true, &dest, &on_host, &place);
  if (status) return status;
  /* The source is read now, and gets are delivered late. Either could overtake an earlier copy. */
  bool must_wait = touches(queue->put_writes, buffer, size) ||
                   touches(queue->get_writes, buffer, size) ||
                   (on_host && touches(queue->get_writes, dest.address, size));
  if (must_wait || (dest.address && !joins_batch(queue, dest, size, false)))
    status = refuse_capture(queue);
  if (status) return status;
  count(queue, size);
  if (must_wait) finish_all(queue);
  if (!dest.address) {
    queue->has_messages = true;
    remote_put(place, buffer, size);
    return SHMEMX_SUCCESS;
  }
  if (on_host) extend(&queue->put_writes, dest.address, size);

  if (size > queue->piece_bytes)
    submit_chunks(queue, dest, buffer, NULL, size);
  else if (size >= LEAST_STREAMED && dest.engine == ENGINE_GPU)
    stream_copy(pack(queue, dest, size, false), buffer, size);
  else
    memcpy(pack(queue, dest, size, false), buffer, size);
  return SHMEMX_SUCCESS;
}

/* Small puts to the caller's own device memory come in large numbers, so they have a fast path. */
int queue_put(queue_t *queue, void *remote, const void *buffer, size_t size, int pe) {
  enum { AHEAD = 512 };
  if (size >= LEAST_STREAMED / 4 || pe != node.pe ||
      queue->segment_changes != atomic_load_explicit(&segment_changes, memory_order_relaxed) ||
      !is_known(queue, remote, true) || !is_known(queue, buffer, false) || queue->put_writes.end ||
      queue->get_writes.end || !joins_batch(queue, (endpoint_t){remote, ENGINE_GPU}, size, false))
    return put_anything(queue, remote, buffer, size, pe);
  count(queue, size);
  char *packed = pack(queue, (endpoint_t){remote, ENGINE_GPU}, size, false);
  __builtin_prefetch(packed + AHEAD, 1); /* the GPU's last read has taken the line */
  memcpy(packed, buffer, size);
  return SHMEMX_SUCCESS;
}

int queue_get(queue_t *queue, void *buffer, const void *remote, size_t size, int pe) {
  endpoint_t source;
  bool on_host = false;
  place_t place;
  int status = resolve(queue, remote, buffer, size, pe, false, &source, &on_host, &place);
  if (status) return status;
  bool must_wait = source.address ? on_host && touches(queue->get_writes, source.address, size)
                                  : touches(queue->put_writes, buffer, size) ||
                                        touches(queue->get_writes, buffer, size);
  if (must_wait || (source.address && !joins_batch(queue, source, size, true)))
    status = refuse_capture(queue);
  if (status) return status;
  count(queue, size);
  if (must_wait) finish_all(queue);
  if (!source.address) {
    remote_get(place, buffer, size, true);
    return SHMEMX_SUCCESS;
  }
  extend(&queue->get_writes, buffer, size);

  if (size > queue->piece_bytes) {
    submit_chunks(queue, source, NULL, buffer, size);
  } else {
    pack(queue, source, size, true);
    queue->homes[queue->batch.count - 1] = buffer;
  }
  return SHMEMX_SUCCESS;
}

/* The stream cannot wait for the worker, so the caller does. */
int queue_flush(queue_t *queue) {
  int status = refuse_capture(queue);
  if (status) return status;
  submit_batch(queue);
  finish_messages(queue);
  ring_await_worker(&queue->ring);
  return queue->ring.error ? fail_because(queue->ring.error, "%s", queue->ring.cause)
                           : SHMEMX_SUCCESS;
}

int queue_wait(queue_t *queue) {
  int status = refuse_capture(queue);
  if (status) return status;
  submit_batch(queue);
  finish_messages(queue);
  queue->put_writes = queue->get_writes = (extent_t){0};
  return ring_drain(&queue->ring);
}

int queue_create(void *stream, bool is_internal, queue_t **made) {
  int status = own_gpu_open();
  bool has_gpu = !status;
  if (status && (status != SHMEMX_ERR_NO_GPU || stream)) return status;
  queue_t *queue = os_calloc(1, sizeof *queue);
  if (!queue) return SHMEMX_ERR_NO_MEMORY;

  queue->is_reported = queue->is_internal = is_internal;
  size_t capacity = shmemi_round_up(config.staging_size, os_page_size());
  queue->batch_bytes = shmemi_min(capacity / 4, LARGEST_BATCH);
  queue->piece_bytes = shmemi_min(queue->batch_bytes / 4, LARGEST_PIECE);
  queue->chunk_bytes = shmemi_min(capacity / 4, LARGEST_CHUNK);
  status = ring_open(&queue->ring, capacity, queue->batch_bytes, has_gpu, stream);
  if (status) {
    ring_close(&queue->ring);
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
  void *stream = queue->ring.stream;
  if (ring_is_captured(&queue->ring)) {
    ring_retire_all(&queue->ring);
    queue->ring.stream = own_gpu.stream;
  }
  finish_all(queue);
  queue->ring.stream = stream;
  add_to_report(queue);
}

void queue_destroy(queue_t *queue) {
  pthread_mutex_lock(&list_lock);
  queue_t **link = &all_queues;
  while (*link != queue) link = &(*link)->next;
  *link = queue->next;
  pthread_mutex_unlock(&list_lock);

  finish_for_good(queue);
  ring_close(&queue->ring);
  parallel_copy_release();
  free(queue);
}

void queues_drain(void) {
  pthread_mutex_lock(&list_lock);
  for (queue_t *queue = all_queues; queue; queue = queue->next) {
    if (!queue->is_internal) finish_for_good(queue);
  }
  pthread_mutex_unlock(&list_lock);
}
