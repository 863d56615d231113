/* Puts and gets of every type and shape, with and without a signal. */
#include "api/sessions.h"

static void put_signal(const char *routine, shmem_ctx_t ctx, void *dest, const void *source,
                       size_t size, uint64_t *word, uint64_t signal, int operation, int pe,
                       bool waits) {
  atomic_t update = signal_update(routine, signal, operation);
  COPY_RANGE(routine, size, pe);
  session_flush(ctx);
  if (waits)
    rma_put(routine, dest, source, size, pe);
  else
    rma_start_put(routine, dest, source, size, pe);
  rma_signal(routine, word, update, pe);
}

static strides_t strides_of(ptrdiff_t dst, ptrdiff_t sst, size_t block, size_t count, size_t size) {
  return (strides_t){stride_in_bytes(dst, size), stride_in_bytes(sst, size), bytes_in(block, size),
                     count};
}

/* clang-format off */
#define WAITS true
#define WAITS_nbi false
#define CONTIGUOUS(T, N, S, size, nbi) \
  TYPED_WITH_CTX(SHMEMI_COPY, T, N, _put##S##nbi, \
                 session_put(NAME, ctx, dest, source, bytes_in(nelems, size), pe, WAITS##nbi)) \
  TYPED_WITH_CTX(SHMEMI_COPY, T, N, _get##S##nbi, \
                 session_get(NAME, ctx, dest, source, bytes_in(nelems, size), pe, WAITS##nbi)) \
  TYPED_WITH_CTX(SHMEMI_SIGNALLED, T, N, _put##S##_signal##nbi, \
                 put_signal(NAME, ctx, dest, source, bytes_in(nelems, size), sig_addr, signal, sig_op, pe, WAITS##nbi))

#define STRIDED(T, N, S, size, op) \
  TYPED_WITH_CTX(SHMEMI_STRIDED, T, N, _i##op##S, \
                 session_flush(ctx); \
                 rma_##op##_strided(NAME, dest, source, strides_of(dst, sst, 1, nelems, size), pe)) \
  TYPED_WITH_CTX(SHMEMI_BLOCKED, T, N, _ib##op##S, \
                 session_flush(ctx); \
                 rma_##op##_strided(NAME, dest, source, strides_of(dst, sst, bsize, nblocks, size), pe))

#define ARRAYS(T, N, S, size) \
  CONTIGUOUS(T, N, S, size, ) CONTIGUOUS(T, N, S, size, _nbi) \
  STRIDED(T, N, S, size, put) STRIDED(T, N, S, size, get)

/* The slow halves are functions of their own, so that the fast ones need no stack frame. */
#define ELEMENTS(T, N) \
  __attribute__((noinline)) static void put##N(const char *routine, shmem_ctx_t ctx, T *dest, T value, int pe) { \
    session_store_slow_path(routine, ctx, dest, &value, sizeof value, pe); \
  } \
  __attribute__((noinline)) static T get##N(const char *routine, shmem_ctx_t ctx, const T *source, int pe) { \
    T value; \
    session_get_slow_path(routine, ctx, &value, source, sizeof value, pe); \
    return value; \
  } \
  TYPED_WITH_CTX(SHMEMI_STORE, T, N, _p, \
                 char *mapped; \
                 if (segment_direct(dest, sizeof(T), pe, &mapped)) *(volatile T *)mapped = value; \
                 else put##N(NAME, ctx, dest, value, pe)) \
  TYPED_WITH_CTX(SHMEMI_LOAD, T, N, _g, \
                 char *mapped; \
                 return segment_direct(source, sizeof(T), pe, &mapped) ? *(volatile T *)mapped \
                                                                       : get##N(NAME, ctx, source, pe))

#define TYPED_RMA(unused, T, N) ARRAYS(T, N, , sizeof(T)) ELEMENTS(T, N)
#define SIZED_RMA(bits) ARRAYS(void, , bits, (bits) / 8)

SHMEMI_RMA_TYPES(TYPED_RMA, )
SHMEMI_RMA_WIDTHS(SIZED_RMA)
CONTIGUOUS(void, , mem, 1, )
CONTIGUOUS(void, , mem, 1, _nbi)
/* clang-format on */
