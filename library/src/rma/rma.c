/* Chooses the way to a PE's copy: loads and stores, the GPU's copies, or messages. */
#include "rma/rma.h"

#include <pthread.h>

#include "bootstrap/node.h"
#include "copy/service.h"
#include "gpu/own_gpu.h"
#include "messages/client.h"
#include "messages/protocol.h"
#include "process/ending.h"

place_t rma_locate(const char *routine, const void *address, size_t size, int pe, access_t access) {
  place_t place;
  job_require(routine, !place_find(address, size, pe, access, &place));
  return place;
}

void rma_require_pe(const char *routine, int pe) { job_require(routine, !place_check_pe(pe)); }

const void *rma_view(const char *routine, const void *address, size_t size, int pe) {
  char *mapped;
  if (segment_shortcut(address, size, pe, &mapped)) return mapped;
  place_t place = rma_locate(routine, address, size, pe, ACCESS_READ);
  return place.segment->memory == SHMEMX_MEM_DEVICE ? NULL : place.address;
}

void rma_copy(const char *routine, void *dest, const void *source, size_t size) {
  if (gpu_holds(dest) || gpu_holds(source))
    job_require(routine, own_gpu_copy(dest, source, size));
  else
    copy_once(dest, source, size);
}

/* Passes a buffer in GPU memory through one in plain host memory, which is all that messages take.
 */
static void bounce(const char *routine, place_t place, char *buffer, size_t size, bool is_put) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static char plain[BOUNCE_BYTES];
  pthread_mutex_lock(&lock);
  for (size_t done = 0; done < size; done += BOUNCE_BYTES, place.offset += BOUNCE_BYTES) {
    size_t part = shmemi_min(BOUNCE_BYTES, size - done);
    if (is_put) {
      rma_copy(routine, plain, buffer + done, part);
      remote_put(place, plain, part);
    } else {
      remote_get(place, plain, part, true);
      rma_copy(routine, buffer + done, plain, part);
    }
  }
  pthread_mutex_unlock(&lock);
}

void rma_put_slowly(const char *routine, void *dest, const void *source, size_t size, int pe) {
  if (!size) {
    rma_require_pe(routine, pe);
    return;
  }
  place_t place = rma_locate(routine, dest, size, pe, ACCESS_WRITE);
  gpu_memory_t kind = gpu_kind_of(source);
  if (!place.address && kind >= GPU_MANAGED)
    bounce(routine, place, (char *)source, size, true);
  else if (!place.address)
    remote_put(place, source, size);
  else
    job_require(routine, kind == GPU_DEVICE ? own_gpu_copy(place.address, source, size)
                                            : place_write(place, source, size));
}

static void get(const char *routine, void *dest, const void *source, size_t size, int pe,
                bool waits) {
  if (!size) {
    rma_require_pe(routine, pe);
    return;
  }
  place_t place = rma_locate(routine, source, size, pe, ACCESS_READ);
  gpu_memory_t kind = gpu_kind_of(dest);
  if (!place.address && kind >= GPU_MANAGED)
    bounce(routine, place, dest, size, false);
  else if (!place.address)
    remote_get(place, dest, size, waits);
  else
    job_require(routine, kind == GPU_DEVICE ? own_gpu_copy(dest, place.address, size)
                                            : place_read(place, dest, size));
}

void rma_get_slowly(const char *routine, void *dest, const void *source, size_t size, int pe) {
  get(routine, dest, source, size, pe, true);
}

void rma_start_get_slowly(const char *routine, void *dest, const void *source, size_t size,
                          int pe) {
  get(routine, dest, source, size, pe, false);
}

static uint64_t update(const char *routine, const void *word, atomic_t atomic, int pe, bool waits) {
  place_t place = rma_locate(routine, word, atomic.width, pe,
                             atomic.op == SHMEMI_ATOMIC_FETCH ? ACCESS_READ : ACCESS_WRITE);
  uint64_t before = 0;
  if (place.address && (pe == node.pe || !place.segment->leaves_atomics_to_owner))
    job_require(routine, place_update(place, atomic, &before));
  else if (waits)
    before = remote_fetch(place, atomic);
  else
    remote_post(place, atomic);
  return before;
}

uint64_t rma_atomic_slowly(const char *routine, const void *word, atomic_t atomic, int pe) {
  return update(routine, word, atomic, pe, true);
}

void rma_atomic_nonfetching_slowly(const char *routine, void *word, atomic_t atomic, int pe) {
  update(routine, word, atomic, pe, false);
}

void rma_drain(const char *routine, unsigned ways) {
  if (ways & PENDING_BATCHES) batches_apply_all();
  if (ways & PENDING_KERNELS) {
    node.progress.await_kernel_requests();
    ways = atomic_load_explicit(&transport_pending, memory_order_acquire);
  }
  if (ways & PENDING_GPU) job_require(routine, gpu_access_drain());
  if (ways & (PENDING_NEAR | PENDING_FAR)) remote_quiet();
}
