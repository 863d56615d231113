/* Takes the route to a PE's copy: loads and stores, the copy service, or messages. */
#include "rma/rma.h"

#include "base/ranges.h"
#include "bootstrap/node.h"
#include "messages/client.h"
#include "messages/transfers.h"
#include "process/ending.h"

place_t rma_locate(const char *routine, const void *address, size_t size, int pe, access_t access) {
  place_t place;
  wait_set_routine(routine);
  job_require(routine, !route_find(address, size, pe, access, &place));
  return place;
}

void rma_require_pe(const char *routine, int pe) { job_require(routine, !route_check_pe(pe)); }

const void *rma_view(const char *routine, const void *address, size_t size, int pe) {
  char *mapped;
  if (segment_shortcut(address, size, pe, &mapped)) return mapped;
  place_t place = rma_locate(routine, address, size, pe, ACCESS_READ);
  return place.route == ROUTE_GPU ? NULL : place.address;
}

/* In these two the CPU reaches one end, and the other is a buffer in any memory. */
static int copy_to_cpu(void *dest, const void *source, size_t size) {
  if (gpu_holds(source)) return copy_get(owner_of(source), dest, source, size);
  copy_once(dest, source, size);
  return SHMEMX_SUCCESS;
}

static int copy_from_cpu(void *dest, const void *source, size_t size) {
  if (!gpu_holds(dest)) {
    copy_once(dest, source, size);
    return SHMEMX_SUCCESS;
  }
  if (size > LARGE_BUFFER_BYTES && gpu_kind_of(source) != GPU_UNKNOWN)
    return copy_now(dest, source, size); /* the GPU reads it faster than the CPU could stage it */
  int status = copy_put(owner_of(dest), dest, source, size);
  return status ? status : copy_drain();
}

void rma_copy(const char *routine, void *dest, const void *source, size_t size) {
  job_require(routine, !gpu_holds(dest)     ? copy_to_cpu(dest, source, size)
                       : !gpu_holds(source) ? copy_from_cpu(dest, source, size)
                                            : copy_now(dest, source, size));
}

/* Device memory that messages do not take passes through the pinned pool on the caller's thread. */
static void send_piece(void *context, char *bytes, size_t offset, size_t size) {
  place_t place = *(const place_t *)context;
  place.offset += offset;
  remote_put(place, bytes, size, GPU_PINNED, true);
}

static void receive_piece(void *context, char *bytes, size_t offset, size_t size) {
  place_t place = *(const place_t *)context;
  place.offset += offset;
  remote_get(place, bytes, size, GPU_PINNED, true);
}

static int put(place_t place, const void *source, size_t size, bool waits) {
  switch (place.route) {
    case ROUTE_CPU:
    case ROUTE_MANAGED: return copy_to_cpu(place.address, source, size);
    case ROUTE_GPU:
      return gpu_holds(source) ? copy_now(place.address, source, size)
                               : copy_put(place_owner(place), place.address, source, size);
    case ROUTE_MESSAGES: break;
  }
  gpu_memory_t memory = gpu_kind_of(source);
  if (!remote_takes(source, memory))
    return copy_get_pieces(owner_of(source), source, size, send_piece, &place);
  remote_put(place, source, size, memory, waits);
  return SHMEMX_SUCCESS;
}

static int get_from(place_t place, void *dest, size_t size, bool waits) {
  switch (place.route) {
    case ROUTE_CPU:
    case ROUTE_MANAGED: return copy_from_cpu(dest, place.address, size);
    case ROUTE_GPU:
      return gpu_holds(dest) ? copy_now(dest, place.address, size)
                             : copy_get(place_owner(place), dest, place.address, size);
    case ROUTE_MESSAGES: break;
  }
  gpu_memory_t memory = gpu_kind_of(dest);
  if (remote_takes(dest, memory)) {
    remote_get(place, dest, size, memory, waits);
    return SHMEMX_SUCCESS;
  }
  int status = copy_put_pieces(owner_of(dest), dest, size, receive_piece, &place);
  return status ? status : copy_drain();
}

static void locate_and_put(const char *routine, void *dest, const void *source, size_t size, int pe,
                           bool waits) {
  if (size)
    job_require(routine,
                put(rma_locate(routine, dest, size, pe, ACCESS_WRITE), source, size, waits));
  else
    rma_require_pe(routine, pe);
}

void rma_put_slow_path(const char *routine, void *dest, const void *source, size_t size, int pe) {
  locate_and_put(routine, dest, source, size, pe, true);
}

void rma_start_put_slow_path(const char *routine, void *dest, const void *source, size_t size,
                             int pe) {
  locate_and_put(routine, dest, source, size, pe, false);
}

void rma_get_slow_path(const char *routine, void *dest, const void *source, size_t size, int pe,
                       bool waits) {
  if (size)
    job_require(routine,
                get_from(rma_locate(routine, source, size, pe, ACCESS_READ), dest, size, waits));
  else
    rma_require_pe(routine, pe);
}

static place_t locate_word(const char *routine, const void *word, atomic_t atomic, int pe) {
  return rma_locate(routine, word, atomic.width, pe,
                    atomic.op == SHMEMI_ATOMIC_FETCH ? ACCESS_READ : ACCESS_WRITE);
}

static uint64_t apply_atomic(const char *routine, place_t place, atomic_t atomic, bool waits) {
  uint64_t before = 0;
  switch (route_for_atomic(place)) {
    case ROUTE_CPU:
    case ROUTE_MANAGED: return shmemi_atomic_apply(place.address, atomic);
    case ROUTE_GPU:
      job_require(routine, copy_atomic(place_owner(place), place.address, atomic, &before));
      return before;
    case ROUTE_MESSAGES: break;
  }
  if (waits)
    remote_fetch(place, atomic, &before, GPU_UNKNOWN, true);
  else
    remote_post(place, atomic, true);
  return before;
}

uint64_t rma_atomic_slow_path(const char *routine, const void *word, atomic_t atomic, int pe,
                              bool waits) {
  return apply_atomic(routine, locate_word(routine, word, atomic, pe), atomic, waits);
}

void rma_start_fetch(const char *routine, void *before, const void *word, atomic_t atomic, int pe) {
  place_t place = locate_word(routine, word, atomic, pe);
  gpu_memory_t memory = gpu_kind_of(before);
  if (route_for_atomic(place) == ROUTE_MESSAGES && remote_takes(before, memory))
    remote_fetch(place, atomic, before, memory, false);
  else
    rma_copy(routine, before, &(uint64_t){apply_atomic(routine, place, atomic, true)},
             atomic.width);
}

void rma_signal_slow_path(const char *routine, void *word, atomic_t atomic, int pe) {
  place_t place = locate_word(routine, word, atomic, pe);
  if (!node_holds(pe) && place.route == ROUTE_MESSAGES) {
    remote_post(place, atomic, false);
    return;
  }
  rma_fence(routine);
  apply_atomic(routine, place, atomic, false);
}

/* Each step may leave operations for the later ones. */
void rma_drain(const char *routine, unsigned ways) {
  RANGE(routine, 0);
  wait_set_routine(routine);
  if (rma_has_pending(ways & PENDING_BATCHES)) batches_apply_all();
  if (rma_has_pending(ways & PENDING_KERNELS)) node.progress.await_kernel_requests();
  if (rma_has_pending(ways & PENDING_GPU)) job_require(routine, copy_drain());
  if (rma_has_pending(ways & PENDING_QUEUED)) transfers_await();
  if (rma_has_pending(ways & (PENDING_NEAR | PENDING_FAR))) unsettled_quiet();
}

/* What goes to another node keeps its order once it has started, so it need not be complete. */
void rma_fence_slow_path(const char *routine) {
  rma_settle(routine, PENDING_GPU | PENDING_QUEUED | PENDING_NEAR);
  unsettled_fence();
}
