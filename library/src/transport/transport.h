/* Puts, gets and atomics on any PE's symmetric memory. Where loads and stores reach it, that is
 * all they take. A bad PE or address ends the job in the name of the routine. */
#ifndef TRANSPORT_TRANSPORT_H
#define TRANSPORT_TRANSPORT_H

#include "transport/place.h"

/* These two end the job over a bad request. */
place_t transport_locate(const char *routine, const void *address, size_t size, int pe,
                         access_t access);
void transport_require_pe(const char *routine, int pe);

/* Where loads reach a PE's copy, or NULL if they do not. */
const void *transport_view(const char *routine, const void *address, size_t size, int pe);

void transport_put_slowly(const char *routine, void *dest, const void *source, size_t size, int pe);
void transport_get_slowly(const char *routine, void *dest, const void *source, size_t size, int pe);
void transport_start_get_slowly(const char *routine, void *dest, const void *source, size_t size,
                                int pe);
void transport_post_slowly(const char *routine, void *word, atomic_t atomic, int pe);
uint64_t transport_atomic_slowly(const char *routine, const void *word, atomic_t atomic, int pe);

/* Copies between this PE's own buffers, either of which may be in device memory. */
void transport_copy(const char *routine, void *dest, const void *source, size_t size);

void transport_drain(const char *routine, unsigned ways);
/* While PENDING_KERNELS is set, this waits until kernels' requests have become operations. */
extern void (*transport_await_kernels)(void);

ALWAYS_INLINE void transport_settle(const char *routine, unsigned ways) {
  ways &= atomic_load_explicit(&transport_pending, memory_order_relaxed);
  if (__builtin_expect(ways, 0)) transport_drain(routine, ways);
}

/* Completes this PE's operations. A barrier that follows needs no more than this. */
ALWAYS_INLINE void transport_complete(const char *routine) { transport_settle(routine, ~0U); }

/* Messages to a PE stay in order by themselves. */
ALWAYS_INLINE void transport_fence(const char *routine) {
  transport_settle(routine, PENDING_GPU | PENDING_NEAR);
  atomic_thread_fence(memory_order_release);
}

ALWAYS_INLINE void transport_quiet(const char *routine) {
  transport_complete(routine);
  atomic_thread_fence(memory_order_seq_cst);
}

/* Once the GPU is in use, the program's own buffer may lie on it. */
ALWAYS_INLINE bool buffers_are_plain(void) {
  return __builtin_expect(!atomic_load_explicit(&gpu_is_open, memory_order_relaxed), 1);
}

ALWAYS_INLINE void transport_put(const char *routine, void *dest, const void *source, size_t size,
                                 int pe) {
  char *mapped;
  if (size && buffers_are_plain() && segment_shortcut(dest, size, pe, &mapped))
    copy_once(mapped, source, size);
  else
    transport_put_slowly(routine, dest, source, size, pe);
}

ALWAYS_INLINE void transport_get(const char *routine, void *dest, const void *source, size_t size,
                                 int pe) {
  char *mapped;
  if (size && buffers_are_plain() && segment_shortcut(source, size, pe, &mapped))
    copy_once(dest, mapped, size);
  else
    transport_get_slowly(routine, dest, source, size, pe);
}

/* The data may come as late as the next transport_complete. */
ALWAYS_INLINE void transport_start_get(const char *routine, void *dest, const void *source,
                                       size_t size, int pe) {
  char *mapped;
  if (size && buffers_are_plain() && segment_shortcut(source, size, pe, &mapped))
    copy_once(dest, mapped, size);
  else
    transport_start_get_slowly(routine, dest, source, size, pe);
}

ALWAYS_INLINE uint64_t transport_atomic(const char *routine, const void *word, atomic_t atomic,
                                        int pe) {
  char *mapped;
  if (segment_shortcut(word, atomic.width, pe, &mapped)) return shmemi_atomic_apply(mapped, atomic);
  return transport_atomic_slowly(routine, word, atomic, pe);
}

/* An atomic whose result is not wanted. It may still be on its way, like a put. */
ALWAYS_INLINE void transport_post(const char *routine, void *word, atomic_t atomic, int pe) {
  char *mapped;
  if (segment_shortcut(word, atomic.width, pe, &mapped))
    shmemi_atomic_apply(mapped, atomic);
  else
    transport_post_slowly(routine, word, atomic, pe);
}

/* count blocks of size bytes, which start every dest_stride and source_stride bytes. */
typedef struct {
  ptrdiff_t dest_stride, source_stride;
  size_t size, count;
} strides_t;

void transport_put_strided(const char *routine, void *dest, const void *source, strides_t strides,
                           int pe);
void transport_start_get_strided(const char *routine, void *dest, const void *source,
                                 strides_t strides, int pe);
void transport_get_strided(const char *routine, void *dest, const void *source, strides_t strides,
                           int pe);

#endif
