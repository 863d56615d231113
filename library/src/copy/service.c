#include "copy/service.h"

#include <shmemx.h>

#include "base/pending.h"
#include "base/std_fds.h"
#include "base/wait.h"
#include "bootstrap/node.h"
#include "copy/copy_once.h"
#include "copy/parallel_copy.h"
#include "gpu/own_gpu.h"

/* A copier that threads share. Nobody waits for the GPU or the network under its lock. */
typedef struct {
  pthread_mutex_t lock;
  copier_t copier;
} shared_t;

static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;
static char *pool;
static gpu_t second_context;
static shared_t in_program_context = {PTHREAD_MUTEX_INITIALIZER};
static shared_t in_second_context = {PTHREAD_MUTEX_INITIALIZER};
static copier_t for_server;
enum { COPIERS = 3 };

/* One of those two, or NULL while the service is closed. Only its puts are ever left pending. */
static shared_t *_Atomic for_heaps;
static _Thread_local bool is_proxy;

#define LOCAL_WAITER \
  ((waiter_t){&node.progress, .is_local = true, WAITS_FOR("a copy or an atomic on its GPU")})

static int await(shared_t *shared, ticket_t ticket) {
  for (waiter_t waiter = LOCAL_WAITER;; wait_step(&waiter)) {
    pthread_mutex_lock(&shared->lock);
    int status = copier_poll(&shared->copier, ticket);
    bool is_done = status || copier_has_finished(&shared->copier, ticket);
    if (shared == for_heaps && copier_has_finished(&shared->copier, shared->copier.started))
      atomic_fetch_and_explicit(&transport_pending, ~(unsigned)PENDING_GPU, memory_order_release);
    pthread_mutex_unlock(&shared->lock);
    if (is_done) return status;
  }
}

static int await_all(shared_t *shared) {
  pthread_mutex_lock(&shared->lock);
  ticket_t latest = shared->copier.started;
  pthread_mutex_unlock(&shared->lock);
  return await(shared, latest);
}

static void close_second_context(void) {
  copier_close(&for_server);
  copier_close(&in_second_context.copier);
  gpu_close_context(&second_context);
}

static int open_second_context(void) {
  int status = gpu_open_context(&own_gpu, &second_context);
  if (!status)
    status = copier_open(&in_second_context.copier, &second_context, pool + COPIER_BYTES);
  if (!status) status = copier_open(&for_server, &second_context, pool + (size_t)2 * COPIER_BYTES);
  if (status) {
    close_second_context();
    return status;
  }
  for_heaps = &in_second_context;
  return await_all(&in_program_context);
}

static void close_pool(void) {
  copier_close(&in_program_context.copier);
  gpu_free(&own_gpu, GPU_PINNED, pool);
  pool = NULL;
}

static int open_pool(void) {
  int status = gpu_alloc(&own_gpu, GPU_PINNED, (size_t)COPIERS * COPIER_BYTES, (void **)&pool);
  if (!status) status = copier_open(&in_program_context.copier, &own_gpu, pool);
  if (status) {
    close_pool();
    return status;
  }
  parallel_copy_retain();
  for_heaps = &in_program_context;
  return SHMEMX_SUCCESS;
}

int copy_open(bool serves_messages) {
  pthread_mutex_lock(&open_lock);
  std_fds_reserve();
  int status = for_heaps ? SHMEMX_SUCCESS : open_pool();
  if (!status && serves_messages && for_heaps != &in_second_context) status = open_second_context();
  std_fds_release();
  pthread_mutex_unlock(&open_lock);
  return status;
}

void copy_close(void) {
  if (!for_heaps) return;
  for_heaps = NULL;
  close_second_context();
  close_pool();
  parallel_copy_release();
  atomic_fetch_and_explicit(&transport_pending, ~(unsigned)PENDING_GPU, memory_order_relaxed);
}

copier_t *copy_server_copier(void) { return for_heaps == &in_second_context ? &for_server : NULL; }

copier_t *copy_lock_heaps(void) {
  SHMEMI_ASSERT(for_heaps == &in_second_context);
  pthread_mutex_lock(&in_second_context.lock);
  return &in_second_context.copier;
}

void copy_unlock_heaps(void) { pthread_mutex_unlock(&in_second_context.lock); }

void copy_mark_proxy(void) { is_proxy = true; }

static int choose(copy_owner_t owner, shared_t **shared) {
  int status = for_heaps ? SHMEMX_SUCCESS : copy_open(false);
  *shared = owner == COPY_HEAP ? for_heaps : &in_program_context;
  return status;
}

/* Unless it waits, it may give NULL. A thread that holds a buffer must not wait for another. */
static int take(shared_t *shared, size_t size, bool waits, pinned_buffer_t **buffer) {
  for (waiter_t waiter = LOCAL_WAITER;; wait_step(&waiter)) {
    pthread_mutex_lock(&shared->lock);
    int status = copier_take(&shared->copier, size, buffer);
    pthread_mutex_unlock(&shared->lock);
    if (status || *buffer || !waits) return status;
  }
}

static void give_back(shared_t *shared, pinned_buffer_t *buffer) {
  pthread_mutex_lock(&shared->lock);
  if (buffer) copier_give_back(buffer);
  pthread_mutex_unlock(&shared->lock);
}

static int write_and_give_back(shared_t *shared, pinned_buffer_t *buffer, void *dest, size_t size) {
  pthread_mutex_lock(&shared->lock);
  int status = copier_write(&shared->copier, buffer, dest, size);
  copier_give_back(buffer);
  if (shared == for_heaps)
    atomic_fetch_or_explicit(&transport_pending, PENDING_GPU, memory_order_release);
  pthread_mutex_unlock(&shared->lock);
  return status;
}

static int start_read(shared_t *shared, const char *source, size_t size, bool waits,
                      pinned_buffer_t **buffer) {
  int status = take(shared, size, waits, buffer);
  if (!*buffer) return status;
  pthread_mutex_lock(&shared->lock);
  status = copier_read(&shared->copier, *buffer, source, size);
  pthread_mutex_unlock(&shared->lock);
  return status;
}

/* Without a second context, the proxy does not wait for the copies of the program's threads. */
static bool is_barred(const shared_t *shared) { return is_proxy && shared == &in_program_context; }

static size_t piece_at(size_t offset, size_t size) {
  return shmemi_min(LARGE_BUFFER_BYTES, size - offset);
}

int copy_put_pieces(copy_owner_t owner, void *dest, size_t size, copy_piece_t *fill,
                    void *context) {
  shared_t *shared;
  int status = choose(owner, &shared);
  for (size_t done = 0; !status && done < size; done += LARGE_BUFFER_BYTES) {
    pinned_buffer_t *buffer;
    status = take(shared, piece_at(done, size), true, &buffer);
    if (status) break;
    fill(context, buffer->bytes, done, piece_at(done, size));
    status = write_and_give_back(shared, buffer, (char *)dest + done, piece_at(done, size));
  }
  return status || (shared == for_heaps && !is_barred(shared)) ? status : await_all(shared);
}

int copy_get_pieces(copy_owner_t owner, const void *source, size_t size, copy_piece_t *read,
                    void *context) {
  const char *from = source;
  shared_t *shared;
  pinned_buffer_t *next = NULL;
  int status = choose(owner, &shared);
  for (size_t done = 0; !status && done < size; done += LARGE_BUFFER_BYTES) {
    size_t after = done + piece_at(done, size);
    pinned_buffer_t *buffer = next;
    next = NULL;
    if (!buffer) status = start_read(shared, from + done, after - done, true, &buffer);
    if (!status && after < size)
      status = start_read(shared, from + after, piece_at(after, size), false, &next);
    if (!status) status = await(shared, buffer->ticket);
    if (!status) read(context, buffer->bytes, done, after - done);
    give_back(shared, buffer);
  }
  if (next) give_back(shared, next);
  return status;
}

static void fill_from_host(void *source, char *bytes, size_t offset, size_t size) {
  parallel_copy(bytes, (const char *)source + offset, size);
}

static void read_to_host(void *dest, char *bytes, size_t offset, size_t size) {
  if (size <= SMALL_BUFFER_BYTES)
    copy_once((char *)dest + offset, bytes, size);
  else
    parallel_copy((char *)dest + offset, bytes, size);
}

int copy_put(copy_owner_t owner, void *dest, const void *source, size_t size) {
  return copy_put_pieces(owner, dest, size, fill_from_host, (void *)source);
}

int copy_drain(void) {
  shared_t *shared = for_heaps;
  return !shared || is_barred(shared) ? SHMEMX_SUCCESS : await_all(shared);
}

static int copy_by_runtime(void *dest, const void *source, size_t size) {
  int status = copy_drain();
  if (!status) status = gpu_copy(&own_gpu, dest, source, size, own_gpu.stream);
  return status ? status : gpu_stream_wait(&own_gpu, own_gpu.stream);
}

/* Pinned memory takes a large copy faster than the CPU could pass it on. */
int copy_get(copy_owner_t owner, void *dest, const void *source, size_t size) {
  if (size > LARGE_BUFFER_BYTES && (owner == COPY_PROGRAM || !copy_server_copier()) &&
      gpu_memory_kind(&own_gpu, dest) != GPU_UNKNOWN)
    return copy_by_runtime(dest, source, size);
  return copy_get_pieces(owner, source, size, read_to_host, dest);
}

int copy_atomic(copy_owner_t owner, void *word, atomic_t atomic, uint64_t *before) {
  if (atomic.op == SHMEMI_ATOMIC_SET) return copy_put(owner, word, &atomic.value, atomic.width);
  if (atomic.op == SHMEMI_ATOMIC_FETCH) return copy_get(owner, before, word, atomic.width);
  shared_t *shared;
  int status = choose(owner, &shared);
  if (!status) status = await_all(shared);
  if (status) return status;
  device_atomics_t *atomics = &shared->copier.atomics;
  bool is_started = false;
  for (waiter_t waiter = LOCAL_WAITER;; wait_step(&waiter)) {
    pthread_mutex_lock(&shared->lock);
    if (!atomics->is_busy) {
      device_atomics_start(atomics, word, atomic);
      is_started = true;
    }
    if (is_started) status = device_atomics_poll(atomics, before);
    bool is_done = !atomics->is_busy;
    pthread_mutex_unlock(&shared->lock);
    if (is_done) return status;
  }
}

int copy_by_engine(void *dest, const void *source, size_t size) {
  shared_t *shared;
  int status = choose(is_proxy ? COPY_HEAP : COPY_PROGRAM, &shared);
  if (!status) status = copy_drain();
  for (size_t done = 0; !status && done < size; done += LARGE_BUFFER_BYTES) {
    pinned_buffer_t *buffer;
    status = start_read(shared, (const char *)source + done, piece_at(done, size), true, &buffer);
    if (!status) status = await(shared, buffer->ticket);
    if (status)
      give_back(shared, buffer);
    else
      status = write_and_give_back(shared, buffer, (char *)dest + done, piece_at(done, size));
  }
  return status ? status : await_all(shared);
}

int copy_now(void *dest, const void *source, size_t size) {
  if (!is_proxy && size > own_gpu.copied_by_kernel) return copy_by_runtime(dest, source, size);
  copy_owner_t owner = is_proxy ? COPY_HEAP : COPY_PROGRAM;
  bool to_device = gpu_memory_kind(&own_gpu, dest) == GPU_DEVICE;
  bool from_device = gpu_memory_kind(&own_gpu, source) == GPU_DEVICE;
  if (to_device && from_device) return copy_by_engine(dest, source, size);
  int status = copy_drain();
  if (status) return status;
  if (from_device) return copy_get(owner, dest, source, size);
  if (to_device)
    status = copy_put(owner, dest, source, size);
  else
    copy_once(dest, source, size);
  return status ? status : copy_drain();
}
