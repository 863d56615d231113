/* Puts, gets and atomics on any PE's symmetric memory. Each is a plain load, store or atomic
 * instruction if it can be, and otherwise calls its slow path, which looks up the route. A bad
 * PE or address ends the job in the name of the routine. */
#ifndef RMA_RMA_H
#define RMA_RMA_H

#include "gpu/own_gpu.h"
#include "rma/batch.h"
#include "route/route.h"

/* These two end the job over a bad request. */
place_t rma_locate(const char *routine, const void *address, size_t size, int pe, access_t access);
void rma_require_pe(const char *routine, int pe);

/* Where loads reach a PE's copy, or NULL if they do not. */
const void *rma_view(const char *routine, const void *address, size_t size, int pe);

void rma_put_slow_path(const char *routine, void *dest, const void *source, size_t size, int pe);
void rma_start_put_slow_path(const char *routine, void *dest, const void *source, size_t size,
                             int pe);
void rma_get_slow_path(const char *routine, void *dest, const void *source, size_t size, int pe,
                       bool waits);
uint64_t rma_atomic_slow_path(const char *routine, const void *word, atomic_t atomic, int pe,
                              bool waits);
void rma_signal_slow_path(const char *routine, void *word, atomic_t atomic, int pe);
void rma_fence_slow_path(const char *routine);

/* An atomic whose result may come as late as the next rma_complete. */
void rma_start_fetch(const char *routine, void *before, const void *word, atomic_t atomic, int pe);

/* Copies between this PE's own buffers, either of which may be in device memory. */
void rma_copy(const char *routine, void *dest, const void *source, size_t size);

/* These two wait for this PE's operations that are pending in the given ways, a set of PENDING_*
 * bits. */
void rma_drain(const char *routine, unsigned ways);

ALWAYS_INLINE bool rma_has_pending(unsigned ways) {
  return __builtin_expect(ways & atomic_load_explicit(&transport_pending, memory_order_acquire), 0);
}

ALWAYS_INLINE void rma_settle(const char *routine, unsigned ways) {
  if (rma_has_pending(ways)) rma_drain(routine, ways);
}

/* Completes this PE's operations. A barrier that follows needs no more than this. */
ALWAYS_INLINE void rma_complete(const char *routine) { rma_settle(routine, ~0U); }

ALWAYS_INLINE void rma_fence(const char *routine) {
  if (rma_has_pending(PENDING_GPU | PENDING_QUEUED | PENDING_NEAR | PENDING_FAR))
    rma_fence_slow_path(routine);
  atomic_thread_fence(memory_order_release);
}

ALWAYS_INLINE void rma_quiet(const char *routine) {
  rma_complete(routine);
  atomic_thread_fence(memory_order_seq_cst);
}

/* Whether the program's own buffers must be in host memory, since the GPU is not in use. */
ALWAYS_INLINE bool buffers_are_plain(void) {
  return __builtin_expect(!atomic_load_explicit(&own_gpu.is_open, memory_order_relaxed), 1);
}

ALWAYS_INLINE void rma_put(const char *routine, void *dest, const void *source, size_t size,
                           int pe) {
  char *mapped;
  if (size && buffers_are_plain() && segment_shortcut(dest, size, pe, &mapped))
    copy_once(mapped, source, size);
  else
    rma_put_slow_path(routine, dest, source, size, pe);
}

/* The source may be read as late as the next rma_complete. */
ALWAYS_INLINE void rma_start_put(const char *routine, void *dest, const void *source, size_t size,
                                 int pe) {
  char *mapped;
  if (size && buffers_are_plain() && segment_shortcut(dest, size, pe, &mapped))
    copy_once(mapped, source, size);
  else
    rma_start_put_slow_path(routine, dest, source, size, pe);
}

ALWAYS_INLINE void rma_get(const char *routine, void *dest, const void *source, size_t size,
                           int pe) {
  char *mapped;
  if (size && buffers_are_plain() && segment_shortcut(source, size, pe, &mapped))
    copy_once(dest, mapped, size);
  else
    rma_get_slow_path(routine, dest, source, size, pe, true);
}

/* The data may come as late as the next rma_complete. */
ALWAYS_INLINE void rma_start_get(const char *routine, void *dest, const void *source, size_t size,
                                 int pe) {
  char *mapped;
  if (size && buffers_are_plain() && segment_shortcut(source, size, pe, &mapped))
    copy_once(dest, mapped, size);
  else
    rma_get_slow_path(routine, dest, source, size, pe, false);
}

ALWAYS_INLINE uint64_t rma_atomic(const char *routine, const void *word, atomic_t atomic, int pe) {
  char *mapped;
  if (segment_shortcut(word, atomic.width, pe, &mapped)) return shmemi_atomic_apply(mapped, atomic);
  return rma_atomic_slow_path(routine, word, atomic, pe, true);
}

/* An atomic whose result is not wanted. It may still be on its way, like a put. */
ALWAYS_INLINE void rma_atomic_nonfetching(const char *routine, void *word, atomic_t atomic,
                                          int pe) {
  char *mapped;
  if (segment_shortcut(word, atomic.width, pe, &mapped))
    shmemi_atomic_apply(mapped, atomic);
  else
    rma_atomic_slow_path(routine, word, atomic, pe, false);
}

/* The same, after all earlier puts to that PE. For another node it does not wait for them. */
ALWAYS_INLINE void rma_signal(const char *routine, void *word, atomic_t atomic, int pe) {
  char *mapped;
  if (segment_shortcut(word, atomic.width, pe, &mapped)) {
    rma_fence(routine);
    shmemi_atomic_apply(mapped, atomic);
  } else {
    rma_signal_slow_path(routine, word, atomic, pe);
  }
}

/* count blocks of size bytes, which start every dest_stride and source_stride bytes. */
typedef struct {
  ptrdiff_t dest_stride, source_stride;
  size_t size, count;
} strides_t;

void rma_put_strided(const char *routine, void *dest, const void *source, strides_t strides,
                     int pe);
void rma_start_get_strided(const char *routine, void *dest, const void *source, strides_t strides,
                           int pe);
void rma_get_strided(const char *routine, void *dest, const void *source, strides_t strides,
                     int pe);

#endif
