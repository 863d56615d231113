/* Puts, gets and atomics on any PE's symmetric memory. Where loads and stores reach it, that is
 * all they take. A bad PE or address ends the job in the name of the routine. */
#ifndef TRANSPORT_TRANSPORT_H
#define TRANSPORT_TRANSPORT_H

#include <string.h>

#include "device/gpu.h"
#include "memory/segment.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* A PE's copy of some symmetric bytes, as this process sees it. */
typedef struct {
  char *address;
  const segment_t *segment;
} place_t;

/* Returns false, with a cause, for a bad request. */
bool transport_try_locate(const void *address, size_t size, int pe, bool is_written,
                          place_t *place);
place_t transport_locate(const char *routine, const void *address, size_t size, int pe,
                         bool is_written);

void transport_require_pe(const char *routine, int pe);

/* Where loads reach a PE's copy, or NULL if they do not. */
const void *transport_view(const char *routine, const void *address, size_t size, int pe);

void transport_put_slowly(const char *routine, void *dest, const void *source, size_t size, int pe);
void transport_get_slowly(const char *routine, void *dest, const void *source, size_t size, int pe);
uint64_t transport_atomic_slowly(const char *routine, const void *word, atomic_t atomic, int pe);

/* Copies between this PE's own buffers, either of which may be in device memory. */
void transport_copy(const char *routine, void *dest, const void *source, size_t size);

/* Set while puts are still on their way. */
extern atomic_bool transport_is_busy __attribute__((visibility("hidden")));
void transport_drain(const char *routine);
void transport_close(void);

/* Completes this PE's puts. A barrier that follows needs no more than this. */
ALWAYS_INLINE void transport_complete(const char *routine) {
  if (__builtin_expect(atomic_load_explicit(&transport_is_busy, memory_order_relaxed), 0))
    transport_drain(routine);
}

ALWAYS_INLINE void transport_fence(const char *routine) {
  transport_complete(routine);
  atomic_thread_fence(memory_order_release);
}

ALWAYS_INLINE void transport_quiet(const char *routine) {
  transport_complete(routine);
  atomic_thread_fence(memory_order_seq_cst);
}

/* memcpy may store a word twice, which would raise a flag again after its reader has lowered it. */
ALWAYS_INLINE void copy_once(void *dest, const void *source, size_t size) {
  if (size == 8)
    memcpy(dest, source, 8);
  else if (size == 4)
    memcpy(dest, source, 4);
  else if (size == 2)
    memcpy(dest, source, 2);
  else if (size == 1)
    memcpy(dest, source, 1);
  else
    memmove(dest, source, size);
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

#define APPLY_ATOMIC(type, word, atomic)                                                          \
  do {                                                                                            \
    type *at = (word);                                                                            \
    type value = (type)(atomic).value;                                                            \
    type expected = (type)(atomic).expected;                                                      \
    switch ((atomic).op) {                                                                        \
      case ATOMIC_FETCH: return __atomic_load_n(at, __ATOMIC_ACQUIRE);                            \
      case ATOMIC_SET: __atomic_store_n(at, value, __ATOMIC_RELEASE); return 0;                   \
      case ATOMIC_SWAP: return __atomic_exchange_n(at, value, __ATOMIC_ACQ_REL);                  \
      case ATOMIC_ADD: return __atomic_fetch_add(at, value, __ATOMIC_ACQ_REL);                    \
      case ATOMIC_AND: return __atomic_fetch_and(at, value, __ATOMIC_ACQ_REL);                    \
      case ATOMIC_OR: return __atomic_fetch_or(at, value, __ATOMIC_ACQ_REL);                      \
      case ATOMIC_XOR: return __atomic_fetch_xor(at, value, __ATOMIC_ACQ_REL);                    \
      case ATOMIC_COMPARE_SWAP: break;                                                            \
    }                                                                                             \
    __atomic_compare_exchange_n(at, &expected, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE); \
    return expected;                                                                              \
  } while (0)

/* These return the word as it was. */
ALWAYS_INLINE uint64_t atomic_apply(void *word, atomic_t atomic) {
  if (atomic.width == sizeof(uint32_t)) APPLY_ATOMIC(uint32_t, word, atomic);
  APPLY_ATOMIC(uint64_t, word, atomic);
}

ALWAYS_INLINE uint64_t transport_atomic(const char *routine, const void *word, atomic_t atomic,
                                        int pe) {
  char *mapped;
  if (segment_shortcut(word, atomic.width, pe, &mapped)) return atomic_apply(mapped, atomic);
  return transport_atomic_slowly(routine, word, atomic, pe);
}

/* An atomic whose result is not wanted. It may still be on its way, like a put. */
ALWAYS_INLINE void transport_post(const char *routine, void *word, atomic_t atomic, int pe) {
  transport_atomic(routine, word, atomic, pe);
}

/* count blocks of size bytes, which start every dest_stride and source_stride bytes. */
typedef struct {
  ptrdiff_t dest_stride, source_stride;
  size_t size, count;
} strides_t;

void transport_put_strided(const char *routine, void *dest, const void *source, strides_t strides,
                           int pe);
void transport_get_strided(const char *routine, void *dest, const void *source, strides_t strides,
                           int pe);

#endif
