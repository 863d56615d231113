/* The shmemx_dev_ routines, for every type and scope, over the untyped core. */
#ifndef SHMEMI_KERNEL_ROUTINES_H
#define SHMEMI_KERNEL_ROUTINES_H

#include "collectives/alltoallv.h"
#include "collectives/collectives.h"

/* clang-format off */
#define SHMEMI_DEV_AT(scope, result, name, parameters, ...) \
  SHMEMI_ALWAYS_INLINE result name parameters { \
    const shmemi_call_t call = {#name, scope}; \
    __VA_ARGS__; \
  }
/* These define shmemx_dev<N><op>: for a thread, and for a warp and a block too. */
#define SHMEMI_DEV(result, N, op, ...) SHMEMI_DEV_AT(SHMEMI_BY_THREAD, result, shmemx_dev##N##op, __VA_ARGS__)
#define SHMEMI_DEV_SCOPED(result, N, op, ...) \
  SHMEMI_DEV(result, N, op, __VA_ARGS__) \
  SHMEMI_DEV_AT(SHMEMI_BY_WARP, result, shmemx_dev##N##op##_warp, __VA_ARGS__) \
  SHMEMI_DEV_AT(SHMEMI_BY_BLOCK, result, shmemx_dev##N##op##_block, __VA_ARGS__)

SHMEMI_ALWAYS_INLINE uint64_t shmemi_bits_of(const void *value, size_t width) {
  uint64_t bits = 0;
  __builtin_memcpy(&bits, value, width);
  return bits;
}
#define SHMEMI_BITS(value) shmemi_bits_of(&(value), sizeof(value))
#define SHMEMI_AS(T, name, word) uint64_t bits = word; T name; __builtin_memcpy((void *)&name, &bits, sizeof name)

/* Puts and gets. The caller's buffer is free again when they return, so the _nbi forms are the same. */
#define SHMEMI_DEV_COPIES(T, N, S, size, nbi) \
  SHMEMI_DEV_SCOPED(void, N, _put##S##nbi, (T *dest, const T *source, size_t nelems, int pe), \
                    shmemi_put(call, dest, source, shmemi_bytes(nelems, size), pe)) \
  SHMEMI_DEV_SCOPED(void, N, _get##S##nbi, (T *dest, const T *source, size_t nelems, int pe), \
                    shmemi_get(call, dest, source, shmemi_bytes(nelems, size), pe)) \
  SHMEMI_DEV_SCOPED(void, N, _put##S##_signal##nbi, \
                    (T *dest, const T *source, size_t nelems, uint64_t *sig_addr, uint64_t signal, int sig_op, int pe), \
                    shmemi_put_signal(call, dest, source, shmemi_bytes(nelems, size), sig_addr, signal, sig_op, pe))
#define SHMEMI_DEV_STRIDED(T, N, size, op, is_put) \
  SHMEMI_DEV_SCOPED(void, N, op, (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe), \
                    shmemi_copy_strided(call, is_put, dest, source, dst, sst, nelems, size, pe))
#define SHMEMI_DEV_ARRAYS(T, N, size) \
  SHMEMI_DEV_COPIES(T, N, , size, ) SHMEMI_DEV_COPIES(T, N, , size, _nbi) \
  SHMEMI_DEV_STRIDED(T, N, size, _iput, true) SHMEMI_DEV_STRIDED(T, N, size, _iget, false)
#define SHMEMI_DEV_P(T, N) \
  SHMEMI_DEV(void, N, _p, (T *dest, T value, int pe), shmemi_put_word(call, dest, SHMEMI_BITS(value), sizeof(T), pe))
#define SHMEMI_DEV_G(T, N) \
  SHMEMI_DEV(T, N, _g, (const T *source, int pe), SHMEMI_AS(T, value, shmemi_get_word(call, source, sizeof(T), pe)); return value)
#define SHMEMI_DEV_RMA(unused, T, N) SHMEMI_DEV_ARRAYS(T, N, sizeof(T)) SHMEMI_DEV_P(T, N) SHMEMI_DEV_G(T, N)
#define SHMEMI_DEV_SIZED(bits) SHMEMI_DEV_COPIES(void, , bits, (bits) / 8, ) SHMEMI_DEV_COPIES(void, , bits, (bits) / 8, _nbi)

SHMEMI_KERNEL_TYPES(SHMEMI_DEV_RMA, )
SHMEMI_HALVES(SHMEMI_DEV_RMA, )
SHMEMI_RMA_WIDTHS(SHMEMI_DEV_SIZED)
SHMEMI_DEV_COPIES(void, , mem, 1, )
SHMEMI_DEV_COPIES(void, , mem, 1, _nbi)

/* Atomics. A warp or block applies one once, and all its threads get the result. */
#define SHMEMI_DEV_POST(T, N, name, op, operand, parameters) \
  SHMEMI_DEV_SCOPED(void, N, name, parameters, \
                    shmemi_atomic_t atomic = {operand, 0, SHMEMI_ATOMIC##op, sizeof(T)}; \
                    shmemi_atomic(call, SHMEMI_ASK_POST, dest, atomic, pe))
#define SHMEMI_DEV_FOUND(T, op, operand, expected) \
  shmemi_atomic_t atomic = {operand, expected, SHMEMI_ATOMIC##op, sizeof(T)}; \
  SHMEMI_AS(T, found, shmemi_atomic(call, SHMEMI_ASK_FETCH, dest, atomic, pe))
#define SHMEMI_DEV_FETCH(T, N, name, op, operand, expected, parameters) \
  SHMEMI_DEV_SCOPED(T, N, name, parameters, SHMEMI_DEV_FOUND(T, op, operand, expected); return found) \
  SHMEMI_DEV(void, N, name##_nbi, (T *fetch, SHMEMI_UNWRAP parameters), SHMEMI_DEV_FOUND(T, op, operand, expected); *fetch = found)
#define SHMEMI_DEV_UPDATES(T, N, op, post, exchange) \
  SHMEMI_DEV_POST(T, N, post, op, SHMEMI_BITS(value), (T *dest, T value, int pe)) \
  SHMEMI_DEV_FETCH(T, N, exchange, op, SHMEMI_BITS(value), 0, (T *dest, T value, int pe))
#define SHMEMI_DEV_AMO(unused, T, N) \
  SHMEMI_DEV_UPDATES(T, N, _ADD, _atomic_add, _atomic_fetch_add) \
  SHMEMI_DEV_POST(T, N, _atomic_inc, _ADD, 1, (T *dest, int pe)) \
  SHMEMI_DEV_FETCH(T, N, _atomic_fetch_inc, _ADD, 1, 0, (T *dest, int pe)) \
  SHMEMI_DEV_FETCH(T, N, _atomic_compare_swap, _COMPARE_SWAP, SHMEMI_BITS(value), SHMEMI_BITS(cond), (T *dest, T cond, T value, int pe))
#define SHMEMI_DEV_EXTENDED_AMO(unused, T, N) \
  SHMEMI_DEV_FETCH(T, N, _atomic_fetch, _FETCH, 0, 0, (const T *dest, int pe)) \
  SHMEMI_DEV_POST(T, N, _atomic_set, _SET, SHMEMI_BITS(value), (T *dest, T value, int pe)) \
  SHMEMI_DEV_FETCH(T, N, _atomic_swap, _SWAP, SHMEMI_BITS(value), 0, (T *dest, T value, int pe))
#define SHMEMI_DEV_BITWISE_AMO(unused, T, N) \
  SHMEMI_DEV_UPDATES(T, N, _AND, _atomic_and, _atomic_fetch_and) \
  SHMEMI_DEV_UPDATES(T, N, _OR, _atomic_or, _atomic_fetch_or) \
  SHMEMI_DEV_UPDATES(T, N, _XOR, _atomic_xor, _atomic_fetch_xor)

SHMEMI_AMO_TYPES(SHMEMI_DEV_AMO, )
SHMEMI_EXTENDED_AMO_TYPES(SHMEMI_DEV_EXTENDED_AMO, )
SHMEMI_BITWISE_AMO_TYPES(SHMEMI_DEV_BITWISE_AMO, )
SHMEMI_DEV_SCOPED(void, , _signal_set, (uint64_t *sig_addr, uint64_t signal, int pe), shmemi_signal(call, sig_addr, signal, SHMEM_SIGNAL_SET, pe))
SHMEMI_DEV_SCOPED(void, , _signal_add, (uint64_t *sig_addr, uint64_t signal, int pe), shmemi_signal(call, sig_addr, signal, SHMEM_SIGNAL_ADD, pe))
SHMEMI_DEV_SCOPED(uint64_t, , _signal_fetch, (const uint64_t *sig_addr), return shmemi_scope_share(call.scope, shmemi_word_load_acquire(sig_addr, 8)))

/* Waits and tests. */
#define SHMEMI_WATCH(T, waits, words, count, status, one, many) \
  shmemi_watch_t watch = {waits, sizeof(T), (T)-1 < (T)1, words, count, status, cmp, one, many}
#define SHMEMI_DEV_SETS(T, N, result, RETURN, waits, op, S, V, one, many) \
  SHMEMI_DEV_SCOPED(result, N, op##_all##S, (T *ivars, size_t nelems, const int *status, int cmp, V value), \
                    SHMEMI_WATCH(T, waits, ivars, nelems, status, one, many); RETURN shmemi_watch_all(call, watch)) \
  SHMEMI_DEV(size_t, N, op##_any##S, (T *ivars, size_t nelems, const int *status, int cmp, V value), \
             SHMEMI_WATCH(T, waits, ivars, nelems, status, one, many); return shmemi_watch_any(call, watch)) \
  SHMEMI_DEV(size_t, N, op##_some##S, (T *ivars, size_t nelems, size_t *indices, const int *status, int cmp, V value), \
             SHMEMI_WATCH(T, waits, ivars, nelems, status, one, many); return shmemi_watch_some(call, watch, 0, nelems, indices))
#define SHMEMI_DEV_FORMS(T, N, result, RETURN, waits, op) \
  SHMEMI_DEV_SCOPED(result, N, op, (T *ivar, int cmp, T value), \
                    SHMEMI_WATCH(T, waits, ivar, 1, NULL, SHMEMI_BITS(value), NULL); RETURN shmemi_watch_all(call, watch)) \
  SHMEMI_DEV_SETS(T, N, result, RETURN, waits, op, , T, SHMEMI_BITS(value), NULL) \
  SHMEMI_DEV_SETS(T, N, result, RETURN, waits, op, _vector, const T *, 0, value)
#define SHMEMI_DEV_WAITS(unused, T, N) \
  SHMEMI_DEV_FORMS(T, N, void, , true, _wait_until) SHMEMI_DEV_FORMS(T, N, int, return (int), false, _test)

SHMEMI_WAIT_TYPES(SHMEMI_DEV_WAITS, )
SHMEMI_DEV_SCOPED(uint64_t, , _signal_wait_until, (uint64_t *sig_addr, int cmp, uint64_t value),
                  SHMEMI_WATCH(uint64_t, true, sig_addr, 1, NULL, value, NULL); return shmemi_watch_all(call, watch))

/* Collectives. */
#define SHMEMI_DEV_ALONE(team, run) SHMEMI_AS_ONLY_CALLER(call, team, int status = run); return status
#define SHMEMI_DEV_COLLECTIVE(T, N, op, run, kind, size, detail, ...) \
  SHMEMI_DEV_SCOPED(int, N, op, (shmem_team_t team, T *dest, const T *source, __VA_ARGS__), \
                    shmemi_collective_t args = shmemi_collective(kind, team, dest, source, shmemi_bytes(nelems, size)); \
                    detail; SHMEMI_DEV_ALONE(team, run(call, args)))
#define SHMEMI_DEV_MOVES(T, N, S, size) \
  SHMEMI_DEV_COLLECTIVE(T, N, _broadcast##S, shmemi_move_collective, SHMEMI_BROADCAST, size, args.root = PE_root, size_t nelems, int PE_root) \
  SHMEMI_DEV_COLLECTIVE(T, N, _fcollect##S, shmemi_move_collective, SHMEMI_FCOLLECT, size, , size_t nelems) \
  SHMEMI_DEV_COLLECTIVE(T, N, _alltoall##S, shmemi_move_collective, SHMEMI_ALLTOALL, size, , size_t nelems)
#define SHMEMI_DEV_REDUCER(T, N, op, size, REDUCER) \
  SHMEMI_DEV_COLLECTIVE(T, N, op##_reduce, shmemi_reduce, SHMEMI_REDUCE, size, shmemi_reducer_t reducer = SHMEMI_UNWRAP REDUCER; args.reducer = reducer, size_t nelems) \
  SHMEMI_DEV_COLLECTIVE(T, N, op##_reduce_scatter, shmemi_reduce_scatter, SHMEMI_REDUCE_SCATTER, size, shmemi_reducer_t reducer = SHMEMI_UNWRAP REDUCER; args.reducer = reducer, size_t nelems)
#define SHMEMI_DEV_REDUCE(op, T, N) SHMEMI_DEV_REDUCER(T, N, op, sizeof(T), (SHMEMI_REDUCER(op, T)))
#define SHMEMI_DEV_REDUCE_HALVES(op, T, N) SHMEMI_DEV_REDUCER(T, N, op, 2, (SHMEMI_REDUCER##N(op)))
#define SHMEMI_DEV_COLLECTIVES(unused, T, N) SHMEMI_DEV_MOVES(T, N, , sizeof(T)) SHMEMI_ARITHMETIC_OPS(SHMEMI_DEV_REDUCE, T, N)
#define SHMEMI_DEV_HALF_COLLECTIVES(unused, T, N) SHMEMI_DEV_MOVES(T, N, , 2) SHMEMI_ARITHMETIC_OPS(SHMEMI_DEV_REDUCE_HALVES, T, N)
#define SHMEMI_DEV_BITWISE(unused, T, N) SHMEMI_BITWISE_OPS(SHMEMI_DEV_REDUCE, T, N)

SHMEMI_KERNEL_TYPES(SHMEMI_DEV_COLLECTIVES, )
SHMEMI_HALVES(SHMEMI_DEV_HALF_COLLECTIVES, )
SHMEMI_BITWISE_TYPES(SHMEMI_DEV_BITWISE, )
SHMEMI_DEV_MOVES(void, , mem, 1)
SHMEMI_DEV_SCOPED(int, , _alltoallvmem,
                  (shmem_team_t team, void *dest, size_t capacity, size_t *received, const void *source, const size_t *sizes),
                  shmemi_collective_t args = shmemi_collective(SHMEMI_ALLTOALLV, team, dest, source, capacity);
                  args.received = received; args.sizes = sizes; SHMEMI_DEV_ALONE(team, shmemi_alltoallv(call, args)))

/* Overloads for the runtime's own 16-bit types, which may be incomplete here. */
#ifdef SHMEMI_RUNTIME_HALVES
template <typename A, typename B> struct shmemi_if_same {};
template <typename A> struct shmemi_if_same<A, A> { typedef A *pointer; };
#define SHMEMI_ONCE_COMPLETE(T) template <typename Half, typename shmemi_if_same<Half, T>::pointer = nullptr>
#define SHMEMI_DEV_RUNTIME_HALF(unused, T, N) \
  SHMEMI_DEV_ARRAYS(T, N, 2) SHMEMI_DEV_HALF_COLLECTIVES(, T, N) \
  SHMEMI_ONCE_COMPLETE(T) SHMEMI_DEV_P(Half, N) SHMEMI_ONCE_COMPLETE(T) SHMEMI_DEV_G(Half, N)
SHMEMI_RUNTIME_HALVES(SHMEMI_DEV_RUNTIME_HALF, )
#endif

SHMEMI_DEV_SCOPED(void, , _barrier_all, (void), SHMEMI_AS_ONLY_CALLER(call, SHMEM_TEAM_WORLD, shmemi_barrier(call, SHMEM_TEAM_WORLD, true)))
SHMEMI_DEV_SCOPED(void, , _sync_all, (void), SHMEMI_AS_ONLY_CALLER(call, SHMEM_TEAM_WORLD, shmemi_barrier(call, SHMEM_TEAM_WORLD, false)))
SHMEMI_DEV_SCOPED(int, , _team_barrier, (shmem_team_t team), SHMEMI_DEV_ALONE(team, shmemi_barrier(call, team, true)))
SHMEMI_DEV_SCOPED(int, , _team_sync, (shmem_team_t team), SHMEMI_DEV_ALONE(team, shmemi_barrier(call, team, false)))
SHMEMI_DEV_SCOPED(void, , _fence, (void), shmemi_fence(call))
SHMEMI_DEV_SCOPED(void, , _quiet, (void), shmemi_quiet(call))

SHMEMI_DEV(int, , _my_pe, (void), return shmemi_team_of(call, SHMEM_TEAM_WORLD).rank)
SHMEMI_DEV(int, , _n_pes, (void), return shmemi_team_of(call, SHMEM_TEAM_WORLD).members.size)
SHMEMI_DEV(int, , _team_my_pe, (shmem_team_t team), return shmemi_team_of(call, team).rank)
SHMEMI_DEV(int, , _team_n_pes, (shmem_team_t team), return shmemi_team_of(call, team).members.size)
SHMEMI_DEV(int, , _team_translate_pe, (shmem_team_t src_team, int src_pe, shmem_team_t dest_team),
           return shmemi_translate(call, src_team, src_pe, dest_team))
/* clang-format on */

/* NULL where loads and stores do not reach the PE's copy. */
SHMEMI_ALWAYS_INLINE void *shmemx_dev_ptr(const void *dest, int pe) {
#ifdef SHMEMI_IN_KERNEL
  return shmemi_mapped(dest, 1, pe);
#else
  return shmem_ptr(dest, pe);
#endif
}

SHMEMI_ALWAYS_INLINE void *shmemx_dev_team_ptr(shmem_team_t team, const void *dest, int pe) {
  return shmemx_dev_ptr(dest, shmemx_dev_team_translate_pe(team, pe, SHMEM_TEAM_WORLD));
}

#endif
