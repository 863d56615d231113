// NVSHMEM's communication for every type: on the host, by a thread, a warp or a block, and on a
// stream. <nvshmem.h> includes it after its own declarations.
#ifndef SHMEMI_COMPAT_NVSHMEM_ROUTINES_H
#define SHMEMI_COMPAT_NVSHMEM_ROUTINES_H

#include "forward.h"

// clang-format off
// Each of these defines the NVSHMEM routine `name` by our routine `op`, after the statement `first`.
#define SHMEMI_NV_HERE(HERE, result, N, name, op, parameters, arguments, first) \
  SHMEMI_HEAD(N) SHMEMI_FOR_BOTH result nvshmem##N##name parameters { first; return HERE(N, op) arguments; }
#define SHMEMI_NV_GROUPS(result, N, name, op, parameters, arguments, first) \
  SHMEMI_HEAD(N) SHMEMI_FOR_BOTH result nvshmemx##N##name##_warp parameters { first; return shmemx_dev##N##op##_warp arguments; } \
  SHMEMI_HEAD(N) SHMEMI_FOR_BOTH result nvshmemx##N##name##_block parameters { first; return shmemx_dev##N##op##_block arguments; }
#ifdef SHMEMI_RUN_TIME_COMPILER
#define SHMEMI_UNLESS_AT_RUN_TIME(...)
#else
#define SHMEMI_UNLESS_AT_RUN_TIME(...) __VA_ARGS__
#endif
#define SHMEMI_NV_STREAM(result, N, name, op, parameters, arguments, first) SHMEMI_UNLESS_AT_RUN_TIME( \
  SHMEMI_HEAD(N) SHMEMI_FOR_HOST result nvshmemx##N##name##_on_stream(SHMEMI_UNWRAP parameters, void *stream) { \
    first; \
    return shmemx##N##op##_on_stream(SHMEMI_UNWRAP arguments, stream); \
  })

// These take the signatures of <slabshmem/api/routines.h>.
#define SHMEMI_NV_PLAIN(result, N, op, ...) SHMEMI_NV_HERE(SHMEMI_HERE, result, N, op, op, __VA_ARGS__, )
#define SHMEMI_NV_SCOPED(result, N, op, ...) SHMEMI_NV_PLAIN(result, N, op, __VA_ARGS__) SHMEMI_NV_GROUPS(result, N, op, op, __VA_ARGS__, )
// A call on a stream never blocks, so its _nbi form is the same.
#define SHMEMI_NV_STREAM_COPY(result, N, op, ...) \
  SHMEMI_NV_STREAM(result, N, op, op, __VA_ARGS__, ) SHMEMI_NV_STREAM(result, N, op##_nbi, op, __VA_ARGS__, )

#define SHMEMI_NV_COPIES(T, N, S) \
  SHMEMI_COPY(SHMEMI_NV_SCOPED, T, N, _put##S) SHMEMI_COPY(SHMEMI_NV_SCOPED, T, N, _put##S##_nbi) \
  SHMEMI_COPY(SHMEMI_NV_SCOPED, T, N, _get##S) SHMEMI_COPY(SHMEMI_NV_SCOPED, T, N, _get##S##_nbi) \
  SHMEMI_SIGNALLED(SHMEMI_NV_SCOPED, T, N, _put##S##_signal) SHMEMI_SIGNALLED(SHMEMI_NV_SCOPED, T, N, _put##S##_signal_nbi)
#define SHMEMI_NV_STREAM_COPIES(T, N, S) \
  SHMEMI_COPY(SHMEMI_NV_STREAM_COPY, T, N, _put##S) SHMEMI_COPY(SHMEMI_NV_STREAM_COPY, T, N, _get##S) \
  SHMEMI_SIGNALLED(SHMEMI_NV_STREAM_COPY, T, N, _put##S##_signal)
#define SHMEMI_NV_RMA(unused, T, N) \
  SHMEMI_NV_COPIES(T, N, ) SHMEMI_NV_STREAM_COPIES(T, N, ) \
  SHMEMI_STRIDED(SHMEMI_NV_SCOPED, T, N, _iput) SHMEMI_STRIDED(SHMEMI_NV_SCOPED, T, N, _iget) \
  SHMEMI_STORE(SHMEMI_NV_PLAIN, T, N, _p) SHMEMI_LOAD(SHMEMI_NV_PLAIN, T, N, _g)

SHMEMI_KERNEL_TYPES(SHMEMI_NV_RMA, )
SHMEMI_ANY_HALVES(SHMEMI_NV_RMA, )
SHMEMI_NV_COPIES(void, , mem)
SHMEMI_NV_STREAM_COPIES(void, , mem)

// The routines for elements of a given width. Those on a stream go by bytes.
#define SHMEMI_NV_BY_BYTES(bits, op, suffix, parameters, arguments) SHMEMI_UNLESS_AT_RUN_TIME( \
  SHMEMI_FOR_HOST void nvshmemx##op##bits##suffix##_on_stream(void *dest, const void *source, size_t nelems, SHMEMI_UNWRAP parameters, void *stream) { \
    nvshmemx##op##mem##suffix##_on_stream(dest, source, shmemi_bytes(nelems, (bits) / 8), SHMEMI_UNWRAP arguments, stream); \
  })
#define SHMEMI_NV_SIZED_STREAMS(bits, nbi) \
  SHMEMI_NV_BY_BYTES(bits, _put, nbi, (int pe), (pe)) SHMEMI_NV_BY_BYTES(bits, _get, nbi, (int pe), (pe)) \
  SHMEMI_NV_BY_BYTES(bits, _put, _signal##nbi, (uint64_t *sig_addr, uint64_t signal, int sig_op, int pe), (sig_addr, signal, sig_op, pe))
#define SHMEMI_NV_STRIDED_AT(scope, name, is_put, bits) \
  SHMEMI_FOR_BOTH void name(void *dest, const void *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe) { \
    shmemi_dev_strided(#name, scope, is_put, dest, source, dst, sst, nelems, (bits) / 8, pe); \
  }
#define SHMEMI_NV_SIZED_STRIDED(op, is_put, bits) \
  SHMEMI_NV_STRIDED_AT(SHMEMI_BY_THREAD, nvshmem##op##bits, is_put, bits) \
  SHMEMI_NV_STRIDED_AT(SHMEMI_BY_WARP, nvshmemx##op##bits##_warp, is_put, bits) \
  SHMEMI_NV_STRIDED_AT(SHMEMI_BY_BLOCK, nvshmemx##op##bits##_block, is_put, bits)
#define SHMEMI_NV_SIZED(bits) \
  SHMEMI_NV_COPIES(void, , bits) SHMEMI_NV_SIZED_STREAMS(bits, ) SHMEMI_NV_SIZED_STREAMS(bits, _nbi) \
  SHMEMI_NV_SIZED_STRIDED(_iput, true, bits) SHMEMI_NV_SIZED_STRIDED(_iget, false, bits)

SHMEMI_RMA_WIDTHS(SHMEMI_NV_SIZED)

// Atomics, signals, waits and ordering.
#define SHMEMI_NV_STREAM_WAIT(unused, T, N) \
  SHMEMI_NV_STREAM(void, N, _wait_until, _wait_until, (T *ivar, int cmp, T value), (ivar, cmp, value), )

SHMEMI_AMO_TYPES(SHMEMI_AMO, SHMEMI_NV_PLAIN)
SHMEMI_EXTENDED_AMO_TYPES(SHMEMI_EXTENDED_AMO, SHMEMI_NV_PLAIN)
SHMEMI_BITWISE_AMO_TYPES(SHMEMI_BITWISE_AMO, SHMEMI_NV_PLAIN)
SHMEMI_WAIT_TYPES(SHMEMI_WAITS, SHMEMI_NV_PLAIN)
SHMEMI_WAIT_TYPES(SHMEMI_NV_STREAM_WAIT, )
SHMEMI_NV_STREAM_WAIT(, uint64_t, _signal)
SHMEMI_NV_PLAIN(uint64_t, , _signal_wait_until, (uint64_t *sig_addr, int cmp, uint64_t value), (sig_addr, cmp, value))
SHMEMI_NV_PLAIN(uint64_t, , _signal_fetch, (const uint64_t *sig_addr), (sig_addr))
SHMEMI_NV_PLAIN(void, , _fence, (void), ())
SHMEMI_NV_PLAIN(void, , _quiet, (void), ())

// Collectives. The host's forms open the GPU only on the world, since that takes all PEs.
#define SHMEMI_NV_JOIN(name) if (team == NVSHMEM_TEAM_WORLD) shmemi_nv_open_gpu("nvshmem" #name)
#define SHMEMI_NV_COLLECTIVE(HERE, N, name, op, parameters, arguments) \
  SHMEMI_NV_HERE(HERE, int, N, name, op, parameters, arguments, SHMEMI_NV_JOIN(N##name)) \
  SHMEMI_NV_GROUPS(int, N, name, op, parameters, arguments, ) \
  SHMEMI_NV_STREAM(int, N, name, op, parameters, arguments, SHMEMI_NV_JOIN(x##N##name##_on_stream))
#define SHMEMI_NV_ON_TEAM(HERE, T, N, name, op) \
  SHMEMI_NV_COLLECTIVE(HERE, N, name, op, (nvshmem_team_t team, T *dest, const T *source, size_t nelems), \
                       (shmemi_nv_team(team), dest, source, nelems))
#define SHMEMI_NV_MOVES(T, N, S) \
  SHMEMI_NV_ON_TEAM(SHMEMI_HERE, T, N, _alltoall##S, _alltoall##S) SHMEMI_NV_ON_TEAM(SHMEMI_HERE, T, N, _fcollect##S, _fcollect##S) \
  SHMEMI_NV_COLLECTIVE(SHMEMI_HERE, N, _broadcast##S, _broadcast##S, (nvshmem_team_t team, T *dest, const T *source, size_t nelems, int root), \
                       (shmemi_nv_team(team), dest, source, nelems, root))
#define SHMEMI_NV_REDUCE(op, T, N) \
  SHMEMI_NV_ON_TEAM(SHMEMI_HERE, T, N, op##_reduce, op##_reduce) \
  SHMEMI_NV_ON_TEAM(SHMEMI_HERE_X, T, N, op##_reducescatter, op##_reduce_scatter)
#define SHMEMI_NV_COLLECTIVES(unused, T, N) SHMEMI_NV_MOVES(T, N, ) SHMEMI_ARITHMETIC_OPS(SHMEMI_NV_REDUCE, T, N)
#define SHMEMI_NV_BITWISE(unused, T, N) SHMEMI_BITWISE_OPS(SHMEMI_NV_REDUCE, T, N)
#define SHMEMI_NV_BY_THREAD(N, op) shmemx_dev##N##op
#define SHMEMI_NV_ON_WORLD(op) \
  SHMEMI_NV_HERE(SHMEMI_HERE, void, , op, op, (void), (), shmemi_nv_open_gpu("nvshmem" #op)) \
  SHMEMI_NV_GROUPS(void, , op, op, (void), (), ) \
  SHMEMI_UNLESS_AT_RUN_TIME(SHMEMI_FOR_HOST void nvshmemx##op##_on_stream(void *stream) { shmemi_nv_open_gpu(__func__); shmemx##op##_on_stream(stream); })

SHMEMI_KERNEL_TYPES(SHMEMI_NV_COLLECTIVES, )
SHMEMI_ANY_HALVES(SHMEMI_NV_COLLECTIVES, )
SHMEMI_BITWISE_TYPES(SHMEMI_NV_BITWISE, )
SHMEMI_NV_MOVES(void, , mem)
SHMEMI_NV_COLLECTIVE(SHMEMI_NV_BY_THREAD, , _barrier, _team_barrier, (nvshmem_team_t team), (shmemi_nv_team(team)))
SHMEMI_NV_COLLECTIVE(SHMEMI_HERE, , _team_sync, _team_sync, (nvshmem_team_t team), (shmemi_nv_team(team)))
SHMEMI_NV_COLLECTIVE(SHMEMI_HERE, , _sync, _team_sync, (nvshmem_team_t team), (shmemi_nv_team(team)))
SHMEMI_NV_ON_WORLD(_barrier_all)
SHMEMI_NV_ON_WORLD(_sync_all)
// clang-format on

SHMEMI_FOR_BOTH void nvshmemx_signal_op(uint64_t *sig_addr, uint64_t signal, int sig_op, int pe) {
  const shmemi_call_t call = {"nvshmemx_signal_op", SHMEMI_BY_THREAD, false};
  shmemi_signal(call, sig_addr, signal, sig_op, pe);
}

#endif
