/* Puts, gets and atomics in kernels, on untyped data: by load and store where the PE's copy is
 * mapped, and else through the host. */
#ifndef SHMEMI_COMM_RMA_H
#define SHMEMI_COMM_RMA_H

#include "fault.h"

typedef struct {
  const char *routine;
  shmemi_scope_t scope;
  bool has_mapped_team; /* known to be live too; the compiler then leaves out much code */
} shmemi_call_t;

SHMEMI_ALWAYS_INLINE shmemi_call_t shmemi_alone(shmemi_call_t call) {
  call.scope = SHMEMI_BY_THREAD;
  return call;
}

/* count times size. An overflow gives a size that no check lets pass. */
SHMEMI_ALWAYS_INLINE size_t shmemi_bytes(size_t count, size_t size) {
  return count > SIZE_MAX / size ? SIZE_MAX : count * size;
}

/* The same as shmemi_mapped, but with ROCSHMEM_CHECK the host checks the access first. */
SHMEMI_ALWAYS_INLINE char *shmemi_access(shmemi_call_t call, const void *address, size_t size,
                                         int pe, shmemi_use_t use) {
  char *mapped = shmemi_shortcut(address, size, pe);
  if (SHMEMI_LIKELY(mapped)) return mapped;
  mapped = shmemi_look_up(address, size, pe, use);
#ifdef SHMEMI_IN_KERNEL
  if (SHMEMI_UNLIKELY(shmemi_job.checks) && mapped && shmemi_scope_rank(call.scope) == 0)
    shmemi_ask(call.routine, shmemi_request(SHMEMI_ASK_CHECK, address, size, pe));
#endif
  (void)call;
  return mapped;
}

/* Whether the host reads a put's source itself, which it can do in a heap. On AMD its copies may be
 * kernels, for which the waiting one might leave no room. */
SHMEMI_ALWAYS_INLINE bool shmemi_puts_directly(const void *source, size_t size, int pe) {
#if defined(SHMEMI_IN_KERNEL) && !defined(SHMEMI_ON_HIP)
  return size > (size_t)2 * SHMEMI_REQUEST_BYTES && shmemi_spaced_rank(shmemi_job.node, pe) < 0 &&
         shmemi_reach_of(source, size).size;
#else
  (void)source, (void)size, (void)pe;
  return false;
#endif
}

/* A worker's share of a put or get that loads and stores cannot make. */
SHMEMI_GPU_INLINE void shmemi_copy_through_host(const char *routine, shmemi_ask_t kind,
                                                const char *remote, char *buffer, size_t size,
                                                int pe, uint32_t rank, uint32_t workers) {
#ifdef SHMEMI_IN_KERNEL
  size_t piece = SHMEMI_REQUEST_BYTES;
#else
  size_t piece = size;
#endif
  /* A size beyond any memory is passed on whole, for the host to refuse. */
  if (size >> 48 || (kind == SHMEMI_ASK_PUT && shmemi_puts_directly(buffer, size, pe))) {
    if (rank) return;
    /* The mailbox cannot turn past a request that is under way, so none may take long. */
    const size_t most = (size_t)16 << 20;
    SHMEMI_NO_UNROLL
    for (;; remote += most, buffer += most, size -= most) {
      shmemi_request_t request =
          size >> 48 ? shmemi_request(SHMEMI_ASK_CHECK, remote, size, pe)
                     : shmemi_request(SHMEMI_ASK_PUT_DIRECT, remote, shmemi_min(size, most), pe);
      request.atomic.value = (uintptr_t)buffer;
      shmemi_ask(routine, request);
      if (size <= most) return;
    }
  }
  /* The host joins the pieces of a large copy, which it can do only while their threads wait. */
  bool waits = kind == SHMEMI_ASK_GET || size > 2 * piece || shmemi_write_waits(remote, size, pe);
  SHMEMI_NO_UNROLL
  for (size_t skip = rank * piece; skip < size; skip = workers * piece) {
    remote += skip;
    buffer += skip;
    size -= skip;
    shmemi_request_t request = shmemi_request(kind, remote, shmemi_min(piece, size), pe);
    request.waits = waits;
    shmemi_ask_with_payload(routine, request, buffer);
  }
}

/* A worker's share of a put or get. The workers must have met before, and must meet after. */
SHMEMI_ALWAYS_INLINE void shmemi_copy_share(shmemi_call_t call, shmemi_workers_t workers,
                                            bool is_put, const void *remote, const void *buffer,
                                            size_t size, int pe) {
  if (!size) return;
  char *mapped = shmemi_access(call, remote, size, pe, SHMEMI_FOR_COPY);
  if (SHMEMI_LIKELY(mapped))
    shmemi_move(workers, is_put ? mapped : (void *)buffer, is_put ? buffer : mapped, size, !is_put);
  else
    shmemi_copy_through_host(call.routine, is_put ? SHMEMI_ASK_PUT : SHMEMI_ASK_GET,
                             (const char *)remote, (char *)buffer, size, pe, workers.rank,
                             workers.count);
}

SHMEMI_ALWAYS_INLINE void shmemi_copy(shmemi_call_t call, bool is_put, const void *remote,
                                      const void *buffer, size_t size, int pe) {
  shmemi_scope_sync(call.scope);
  shmemi_copy_share(call, shmemi_workers_of(call.scope), is_put, remote, buffer, size, pe);
  shmemi_scope_sync(call.scope);
}

SHMEMI_ALWAYS_INLINE void shmemi_put(shmemi_call_t call, void *dest, const void *source,
                                     size_t size, int pe) {
  shmemi_copy(call, true, dest, source, size, pe);
}

SHMEMI_ALWAYS_INLINE void shmemi_get(shmemi_call_t call, void *dest, const void *source,
                                     size_t size, int pe) {
  shmemi_copy(call, false, source, dest, size, pe);
}

/* A put or get of up to 8 bytes, which travel in the request itself. */
SHMEMI_ALWAYS_INLINE void shmemi_put_through_host(const char *routine, void *dest, uint64_t bits,
                                                  size_t width, int pe) {
  shmemi_request_t request = shmemi_request(SHMEMI_ASK_PUT_WORD, dest, width, pe);
  request.waits = shmemi_write_waits(dest, width, pe);
  request.atomic.value = bits;
  shmemi_ask(routine, request);
}

SHMEMI_ALWAYS_INLINE uint64_t shmemi_get_through_host(const char *routine, const void *source,
                                                      size_t width, int pe) {
  return shmemi_ask(routine, shmemi_request(SHMEMI_ASK_GET_WORD, source, width, pe));
}

/* One thread calls these two. */
SHMEMI_ALWAYS_INLINE void shmemi_put_word(shmemi_call_t call, void *dest, uint64_t bits,
                                          size_t width, int pe) {
  char *mapped = shmemi_access(shmemi_alone(call), dest, width, pe, SHMEMI_FOR_COPY);
  if (SHMEMI_LIKELY(mapped))
    shmemi_word_store_relaxed(mapped, bits, width);
  else
    shmemi_put_through_host(call.routine, dest, bits, width, pe);
}

SHMEMI_ALWAYS_INLINE uint64_t shmemi_get_word(shmemi_call_t call, const void *source, size_t width,
                                              int pe) {
  const char *mapped = shmemi_access(shmemi_alone(call), source, width, pe, SHMEMI_FOR_COPY);
  return SHMEMI_LIKELY(mapped) ? shmemi_word_load_relaxed(mapped, width)
                               : shmemi_get_through_host(call.routine, source, width, pe);
}

/* A worker's share of a strided put or get. Strides count elements of `width` bytes. */
SHMEMI_ALWAYS_INLINE void shmemi_strided_share(shmemi_call_t call, shmemi_workers_t workers,
                                               bool is_put, void *dest, const void *source,
                                               ptrdiff_t dest_stride, ptrdiff_t source_stride,
                                               size_t count, size_t width, int pe) {
  size_t word = shmemi_min(width, 8); /* a long double takes two */
  SHMEMI_NO_UNROLL
  for (size_t i = workers.rank; i < count; i += workers.count) {
    for (size_t at = 0; at < width; at += word) {
      char *to = (char *)dest + (ptrdiff_t)(i * width) * dest_stride + at;
      const char *from = (const char *)source + (ptrdiff_t)(i * width) * source_stride + at;
      if (is_put)
        shmemi_put_word(call, to, shmemi_word_load_relaxed(from, word), word, pe);
      else
        shmemi_word_store_relaxed(to, shmemi_get_word(call, from, word, pe), word);
    }
  }
}

SHMEMI_ALWAYS_INLINE void shmemi_copy_strided(shmemi_call_t call, bool is_put, void *dest,
                                              const void *source, ptrdiff_t dest_stride,
                                              ptrdiff_t source_stride, size_t count, size_t width,
                                              int pe) {
  shmemi_scope_sync(call.scope);
  shmemi_strided_share(call, shmemi_workers_of(call.scope), is_put, dest, source, dest_stride,
                       source_stride, count, width, pe);
  shmemi_scope_sync(call.scope);
}

/* One thread applies it for the scope. kind says whether all want the word that it found. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_atomic(shmemi_call_t call, shmemi_ask_t kind, const void *word,
                                            shmemi_atomic_t atomic, int pe) {
  uint64_t found = 0;
  if (shmemi_scope_leads(call.scope)) {
    char *mapped =
        shmemi_access(call, word, atomic.width, pe,
                      atomic.op > SHMEMI_ATOMIC_SET ? SHMEMI_FOR_ATOMIC : SHMEMI_FOR_COPY);
    if (SHMEMI_LIKELY(mapped)) {
      found = shmemi_atomic_apply_anywhere(mapped, atomic);
    } else {
      shmemi_request_t request = shmemi_request(kind, word, atomic.width, pe);
      request.waits = kind == SHMEMI_ASK_FETCH || shmemi_write_waits(word, atomic.width, pe);
      request.atomic = atomic;
      found = shmemi_ask(call.routine, request);
    }
  }
  if (kind == SHMEMI_ASK_FETCH) return shmemi_scope_share(call.scope, found);
  shmemi_scope_sync(call.scope);
  return 0;
}

/* Once the scope's threads have met, one thread's fence orders what all of them did. */
SHMEMI_ALWAYS_INLINE void shmemi_fence(shmemi_call_t call) {
#ifdef SHMEMI_IN_KERNEL
  if (shmemi_scope_leads(call.scope)) shmemi_system_fence();
  shmemi_scope_sync(call.scope);
#else
  (void)call;
  shmem_fence();
#endif
}

/* One thread calls this. It completes what went through the host; stores need only a fence. */
SHMEMI_ALWAYS_INLINE void shmemi_complete_requests(shmemi_call_t call) {
  if (SHMEMI_UNLIKELY(shmemi_has_other_nodes()))
    shmemi_ask(call.routine, shmemi_request(SHMEMI_ASK_QUIET, NULL, 0, 0));
}

SHMEMI_ALWAYS_INLINE void shmemi_quiet(shmemi_call_t call) {
  if (shmemi_scope_leads(call.scope)) {
    shmemi_complete_requests(call);
    shmemi_full_fence();
  }
  shmemi_scope_sync(call.scope);
}

SHMEMI_ALWAYS_INLINE void shmemi_signal(shmemi_call_t call, uint64_t *word, uint64_t signal,
                                        int operation, int pe) {
  shmemi_atomic_t update = {signal, 0,
                            operation == SHMEM_SIGNAL_SET ? SHMEMI_ATOMIC_SET : SHMEMI_ATOMIC_ADD,
                            sizeof signal};
  if (operation != SHMEM_SIGNAL_SET && operation != SHMEM_SIGNAL_ADD)
    shmemi_fault(call.routine, "the operation is neither SHMEM_SIGNAL_SET nor SHMEM_SIGNAL_ADD");
  shmemi_atomic(call, SHMEMI_ASK_POST, word, update, pe);
}

SHMEMI_ALWAYS_INLINE void shmemi_put_signal(shmemi_call_t call, void *dest, const void *source,
                                            size_t size, uint64_t *word, uint64_t signal,
                                            int operation, int pe) {
  shmemi_put(call, dest, source, size, pe);
  if (shmemi_scope_rank(call.scope) == 0) {
    shmemi_fence(shmemi_alone(call));
    shmemi_signal(shmemi_alone(call), word, signal, operation, pe);
  }
  shmemi_scope_sync(call.scope);
}

#endif
