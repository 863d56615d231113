/* Puts, gets and atomics as the program calls them, on a context that may be in a batch session.
 *
 * While any such session is open, segment_direct fails and every call takes the second half of its
 * path, in sessions.c. There it joins its context's batch, or first applies the batches that must
 * come before it. So without a session the fast path has no test for one. */
#ifndef API_SESSIONS_H
#define API_SESSIONS_H

#include "api/entry.h"

void session_flush_slow_path(shmem_ctx_t ctx);
void session_put_slow_path(const char *routine, shmem_ctx_t ctx, void *dest, const void *source,
                           size_t size, int pe);
void session_start_put_slow_path(const char *routine, shmem_ctx_t ctx, void *dest,
                                 const void *source, size_t size, int pe);
/* The same from a source that is known to lie in host memory. */
void session_store_slow_path(const char *routine, shmem_ctx_t ctx, void *dest, const void *source,
                             size_t size, int pe);
void session_get_slow_path(const char *routine, shmem_ctx_t ctx, void *dest, const void *source,
                           size_t size, int pe);
void session_start_get_slow_path(const char *routine, shmem_ctx_t ctx, void *dest,
                                 const void *source, size_t size, int pe);
uint64_t session_fetch_slow_path(const char *routine, shmem_ctx_t ctx, const void *word,
                                 atomic_t atomic, int pe);
void session_update_slow_path(const char *routine, shmem_ctx_t ctx, void *word, uint64_t value,
                              atomic_kind_t kind, int pe);

/* Ends the context's session, if it has one. */
void session_stop(shmem_ctx_t ctx);

/* Applies what this thread, or any thread on this context, has left in a batch. */
ALWAYS_INLINE void session_flush(shmem_ctx_t ctx) {
  if (batches_are_open()) session_flush_slow_path(ctx);
}

/* If it does not wait, the source may be read as late as the next rma_complete. */
ALWAYS_INLINE void session_put(const char *routine, shmem_ctx_t ctx, void *dest, const void *source,
                               size_t size, int pe, bool waits) {
  char *mapped;
  if (size - 1 < largest_unranged && buffers_are_plain() && segment_direct(dest, size, pe, &mapped))
    copy_once(mapped, source, size);
  else
    (waits ? session_put_slow_path : session_start_put_slow_path)(routine, ctx, dest, source, size,
                                                                  pe);
}

/* If it does not wait, the data may come as late as the next rma_complete. */
ALWAYS_INLINE void session_get(const char *routine, shmem_ctx_t ctx, void *dest, const void *source,
                               size_t size, int pe, bool waits) {
  char *mapped;
  if (size - 1 < largest_unranged && buffers_are_plain() &&
      segment_direct(source, size, pe, &mapped))
    copy_once(dest, mapped, size);
  else
    (waits ? session_get_slow_path : session_start_get_slow_path)(routine, ctx, dest, source, size,
                                                                  pe);
}

ALWAYS_INLINE uint64_t session_fetch(const char *routine, shmem_ctx_t ctx, const void *word,
                                     atomic_t atomic, int pe) {
  char *mapped;
  if (segment_direct(word, atomic.width, pe, &mapped)) return shmemi_atomic_apply(mapped, atomic);
  return session_fetch_slow_path(routine, ctx, word, atomic, pe);
}

/* Its result may come as late as the next rma_complete. */
ALWAYS_INLINE void session_start_fetch(const char *routine, shmem_ctx_t ctx, void *before,
                                       const void *word, atomic_t atomic, int pe) {
  char *mapped;
  if (buffers_are_plain() && segment_direct(word, atomic.width, pe, &mapped)) {
    memcpy(before, &(uint64_t){shmemi_atomic_apply(mapped, atomic)}, atomic.width);
  } else {
    session_flush(ctx);
    rma_start_fetch(routine, before, word, atomic, pe);
  }
}

/* An atomic that returns nothing. */
ALWAYS_INLINE void session_update(const char *routine, shmem_ctx_t ctx, void *word, atomic_t atomic,
                                  int pe) {
  char *mapped;
  if (segment_direct(word, atomic.width, pe, &mapped))
    shmemi_atomic_apply(mapped, atomic);
  else
    session_update_slow_path(routine, ctx, word, atomic.value,
                             (atomic_kind_t){(uint8_t)atomic.op, (uint8_t)atomic.width}, pe);
}

#endif
