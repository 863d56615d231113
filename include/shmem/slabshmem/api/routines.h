/* The signature of every standard routine, once. SHMEMI_ALL_ROUTINES calls
 * SHMEMI_ROUTINE(result, name, parameters) for each, which <shmem.h> and <pshmem.h> define.
 *
 * A family of typed routines is a macro with three arguments: F, a type T such as long, and the
 * type's part of the name, N, such as _long. For each of its routines it calls
 * F(result, N, _operation, parameters, arguments). S is a suffix for the name, such as 64 or mem.
 */
#ifndef SHMEMI_API_ROUTINES_H
#define SHMEMI_API_ROUTINES_H

#include "integers.h"
#include "types.h"

#ifdef SHMEMI_RUN_TIME_COMPILER /* which refuses even to declare a host function */
#define SHMEMI_EXPORT __device__
#else
#define SHMEMI_EXPORT __attribute__((visibility("default")))
#endif
#define SHMEMI_UNWRAP(...) __VA_ARGS__

/* clang-format off */
#define SHMEMI_PLAIN(result, N, op, parameters, arguments) \
  SHMEMI_ROUTINE(result, shmem##N##op, parameters)
#define SHMEMI_WITH_CTX(result, N, op, parameters, arguments) \
  SHMEMI_ROUTINE(result, shmem##N##op, parameters) \
  SHMEMI_ROUTINE(result, shmem_ctx##N##op, (shmem_ctx_t ctx, SHMEMI_UNWRAP parameters))

/* Remote memory access. */
#define SHMEMI_COPY(F, T, N, op) \
  F(void, N, op, (T *dest, const T *source, size_t nelems, int pe), (dest, source, nelems, pe))
#define SHMEMI_SIGNALLED(F, T, N, op) \
  F(void, N, op, (T *dest, const T *source, size_t nelems, uint64_t *sig_addr, uint64_t signal, \
                  int sig_op, int pe), (dest, source, nelems, sig_addr, signal, sig_op, pe))
#define SHMEMI_STRIDED(F, T, N, op) \
  F(void, N, op, (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe), \
    (dest, source, dst, sst, nelems, pe))
#define SHMEMI_BLOCKED(F, T, N, op) \
  F(void, N, op, (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize, \
                  size_t nblocks, int pe), (dest, source, dst, sst, bsize, nblocks, pe))
#define SHMEMI_CONTIGUOUS_RMA(F, T, N, S) \
  SHMEMI_COPY(F, T, N, _put##S) SHMEMI_COPY(F, T, N, _put##S##_nbi) \
  SHMEMI_COPY(F, T, N, _get##S) SHMEMI_COPY(F, T, N, _get##S##_nbi) \
  SHMEMI_SIGNALLED(F, T, N, _put##S##_signal) SHMEMI_SIGNALLED(F, T, N, _put##S##_signal_nbi)
#define SHMEMI_STRIDED_RMA(F, T, N, S) \
  SHMEMI_STRIDED(F, T, N, _iput##S) SHMEMI_STRIDED(F, T, N, _iget##S) \
  SHMEMI_BLOCKED(F, T, N, _ibput##S) SHMEMI_BLOCKED(F, T, N, _ibget##S)
#define SHMEMI_STORE(F, T, N, op) F(void, N, op, (T *dest, T value, int pe), (dest, value, pe))
#define SHMEMI_LOAD(F, T, N, op) F(T, N, op, (const T *source, int pe), (source, pe))
#define SHMEMI_RMA(F, T, N) \
  SHMEMI_CONTIGUOUS_RMA(F, T, N, ) SHMEMI_STRIDED_RMA(F, T, N, ) \
  SHMEMI_STORE(F, T, N, _p) SHMEMI_LOAD(F, T, N, _g)
#define SHMEMI_SIZED_RMA(bits) \
  SHMEMI_CONTIGUOUS_RMA(SHMEMI_WITH_CTX, void, , bits) \
  SHMEMI_STRIDED_RMA(SHMEMI_WITH_CTX, void, , bits)
#define SHMEMI_SIGNALS(F) \
  F(void, , _signal_add, (uint64_t *sig_addr, uint64_t signal, int pe), (sig_addr, signal, pe)) \
  F(void, , _signal_set, (uint64_t *sig_addr, uint64_t signal, int pe), (sig_addr, signal, pe))

/* Atomics. */
#define SHMEMI_EXCHANGE(F, T, N, op) F(T, N, op, (T *dest, T value, int pe), (dest, value, pe))
#define SHMEMI_FETCHING(F, T, N, op) \
  SHMEMI_EXCHANGE(F, T, N, op) \
  F(void, N, op##_nbi, (T *fetch, T *dest, T value, int pe), (fetch, dest, value, pe))
#define SHMEMI_COUNTING(F, T, N, fetch_inc, inc, compare_swap) \
  F(T, N, fetch_inc, (T *dest, int pe), (dest, pe)) \
  F(void, N, inc, (T *dest, int pe), (dest, pe)) \
  F(T, N, compare_swap, (T *dest, T cond, T value, int pe), (dest, cond, value, pe))
#define SHMEMI_AMO(F, T, N) \
  SHMEMI_COUNTING(F, T, N, _atomic_fetch_inc, _atomic_inc, _atomic_compare_swap) \
  SHMEMI_STORE(F, T, N, _atomic_add) SHMEMI_FETCHING(F, T, N, _atomic_fetch_add) \
  F(void, N, _atomic_fetch_inc_nbi, (T *fetch, T *dest, int pe), (fetch, dest, pe)) \
  F(void, N, _atomic_compare_swap_nbi, (T *fetch, T *dest, T cond, T value, int pe), \
    (fetch, dest, cond, value, pe))
#define SHMEMI_EXTENDED_AMO(F, T, N) \
  SHMEMI_LOAD(F, T, N, _atomic_fetch) SHMEMI_STORE(F, T, N, _atomic_set) \
  SHMEMI_FETCHING(F, T, N, _atomic_swap) \
  F(void, N, _atomic_fetch_nbi, (T *fetch, const T *source, int pe), (fetch, source, pe))
#define SHMEMI_BITWISE_AMO(F, T, N) \
  SHMEMI_STORE(F, T, N, _atomic_and) SHMEMI_FETCHING(F, T, N, _atomic_fetch_and) \
  SHMEMI_STORE(F, T, N, _atomic_or) SHMEMI_FETCHING(F, T, N, _atomic_fetch_or) \
  SHMEMI_STORE(F, T, N, _atomic_xor) SHMEMI_FETCHING(F, T, N, _atomic_fetch_xor)
#define SHMEMI_OLD_AMO(F, T, N) \
  SHMEMI_COUNTING(F, T, N, _finc, _inc, _cswap) \
  SHMEMI_STORE(F, T, N, _add) SHMEMI_EXCHANGE(F, T, N, _fadd)
#define SHMEMI_OLD_EXCHANGES(F, T, N) \
  SHMEMI_LOAD(F, T, N, _fetch) SHMEMI_STORE(F, T, N, _set) SHMEMI_EXCHANGE(F, T, N, _swap)

/* Waits and tests. */
#define SHMEMI_WAIT_SET(F, T, N, all_result, op, S, V) \
  F(all_result, N, op##_all##S, (T *ivars, size_t nelems, const int *status, int cmp, V value), \
    (ivars, nelems, status, cmp, value)) \
  F(size_t, N, op##_any##S, (T *ivars, size_t nelems, const int *status, int cmp, V value), \
    (ivars, nelems, status, cmp, value)) \
  F(size_t, N, op##_some##S, (T *ivars, size_t nelems, size_t *indices, const int *status, \
                              int cmp, V value), (ivars, nelems, indices, status, cmp, value))
#define SHMEMI_WAIT_FORMS(F, T, N, result, op) \
  F(result, N, op, (T *ivar, int cmp, T cmp_value), (ivar, cmp, cmp_value)) \
  SHMEMI_WAIT_SET(F, T, N, result, op, , T) SHMEMI_WAIT_SET(F, T, N, result, op, _vector, const T *)
#define SHMEMI_WAITS(F, T, N) \
  SHMEMI_WAIT_FORMS(F, T, N, void, _wait_until) SHMEMI_WAIT_FORMS(F, T, N, int, _test)
#define SHMEMI_OLD_WAIT(F, T, N) F(void, N, _wait, (T *ivar, T cmp_value), (ivar, cmp_value))

/* Collectives. */
#define SHMEMI_ON_TEAM(F, T, N, op) \
  F(int, N, op, (shmem_team_t team, T *dest, const T *source, size_t nelems), \
    (team, dest, source, nelems))
#define SHMEMI_MOVES_NAMED(F, T, N, S) \
  SHMEMI_ON_TEAM(F, T, N, _collect##S) SHMEMI_ON_TEAM(F, T, N, _fcollect##S) \
  SHMEMI_ON_TEAM(F, T, N, _alltoall##S) \
  F(int, N, _broadcast##S, (shmem_team_t team, T *dest, const T *source, size_t nelems, \
                            int PE_root), (team, dest, source, nelems, PE_root)) \
  F(int, N, _alltoalls##S, (shmem_team_t team, T *dest, const T *source, ptrdiff_t dst, \
                            ptrdiff_t sst, size_t nelems), (team, dest, source, dst, sst, nelems))
#define SHMEMI_MOVES(F, T, N) SHMEMI_MOVES_NAMED(F, T, N, )
#define SHMEMI_BITWISE_REDUCE(F, T, N) \
  SHMEMI_ON_TEAM(F, T, N, _and_reduce) SHMEMI_ON_TEAM(F, T, N, _or_reduce) \
  SHMEMI_ON_TEAM(F, T, N, _xor_reduce)
#define SHMEMI_ORDERED_REDUCE(F, T, N) \
  SHMEMI_ON_TEAM(F, T, N, _max_reduce) SHMEMI_ON_TEAM(F, T, N, _min_reduce)
#define SHMEMI_ARITHMETIC_REDUCE(F, T, N) \
  SHMEMI_ON_TEAM(F, T, N, _sum_reduce) SHMEMI_ON_TEAM(F, T, N, _prod_reduce) \
  SHMEMI_ON_TEAM(F, T, N, _sum_inscan) SHMEMI_ON_TEAM(F, T, N, _sum_exscan)

#define SHMEMI_ACTIVE_SET int PE_start, int logPE_stride, int PE_size
#define SHMEMI_TO_ALL(op, T, N) \
  SHMEMI_ROUTINE(void, shmem##N##op##_to_all, \
                 (T *dest, const T *source, int nreduce, SHMEMI_ACTIVE_SET, T *pWrk, long *pSync))
#define SHMEMI_ON_SET(name, ...) \
  SHMEMI_ROUTINE(void, name, \
                 (void *dest, const void *source, __VA_ARGS__, SHMEMI_ACTIVE_SET, long *pSync))
#define SHMEMI_OLD_MOVES(bits) \
  SHMEMI_ON_SET(shmem_broadcast##bits, size_t nelems, int PE_root) \
  SHMEMI_ON_SET(shmem_collect##bits, size_t nelems) \
  SHMEMI_ON_SET(shmem_fcollect##bits, size_t nelems) \
  SHMEMI_ON_SET(shmem_alltoall##bits, size_t nelems) \
  SHMEMI_ON_SET(shmem_alltoalls##bits, ptrdiff_t dst, ptrdiff_t sst, size_t nelems)

#define SHMEMI_UNTYPED_ROUTINES \
  SHMEMI_ROUTINE(void, shmem_init, (void)) \
  SHMEMI_ROUTINE(int, shmem_init_thread, (int requested, int *provided)) \
  SHMEMI_ROUTINE(void, shmem_finalize, (void)) \
  SHMEMI_ROUTINE(__attribute__((noreturn)) void, shmem_global_exit, (int status)) \
  SHMEMI_ROUTINE(void, shmem_query_initialized, (int *initialized)) \
  SHMEMI_ROUTINE(void, shmem_query_thread, (int *provided)) \
  SHMEMI_ROUTINE(int, shmem_my_pe, (void)) \
  SHMEMI_ROUTINE(int, shmem_n_pes, (void)) \
  SHMEMI_ROUTINE(int, shmem_pe_accessible, (int pe)) \
  SHMEMI_ROUTINE(int, shmem_addr_accessible, (const void *addr, int pe)) \
  SHMEMI_ROUTINE(void *, shmem_ptr, (const void *dest, int pe)) \
  SHMEMI_ROUTINE(void, shmem_info_get_version, (int *major, int *minor)) \
  SHMEMI_ROUTINE(void, shmem_info_get_name, (char *name)) \
  SHMEMI_ROUTINE(void, shmem_pcontrol, (int level, ...)) \
  SHMEMI_ROUTINE(void *, shmem_malloc, (size_t size)) \
  SHMEMI_ROUTINE(void *, shmem_malloc_with_hints, (size_t size, long hints)) \
  SHMEMI_ROUTINE(void *, shmem_calloc, (size_t count, size_t size)) \
  SHMEMI_ROUTINE(void *, shmem_align, (size_t alignment, size_t size)) \
  SHMEMI_ROUTINE(void *, shmem_realloc, (void *ptr, size_t size)) \
  SHMEMI_ROUTINE(void, shmem_free, (void *ptr)) \
  SHMEMI_ROUTINE(int, shmem_team_my_pe, (shmem_team_t team)) \
  SHMEMI_ROUTINE(int, shmem_team_n_pes, (shmem_team_t team)) \
  SHMEMI_ROUTINE(int, shmem_team_get_config, \
                 (shmem_team_t team, long config_mask, shmem_team_config_t *config)) \
  SHMEMI_ROUTINE(int, shmem_team_translate_pe, \
                 (shmem_team_t src_team, int src_pe, shmem_team_t dest_team)) \
  SHMEMI_ROUTINE(int, shmem_team_split_strided, \
                 (shmem_team_t parent_team, int start, int stride, int size, \
                  const shmem_team_config_t *config, long config_mask, shmem_team_t *new_team)) \
  SHMEMI_ROUTINE(int, shmem_team_split_2d, \
                 (shmem_team_t parent_team, int xrange, const shmem_team_config_t *xaxis_config, \
                  long xaxis_mask, shmem_team_t *xaxis_team, \
                  const shmem_team_config_t *yaxis_config, long yaxis_mask, \
                  shmem_team_t *yaxis_team)) \
  SHMEMI_ROUTINE(void, shmem_team_destroy, (shmem_team_t team)) \
  SHMEMI_ROUTINE(void *, shmem_team_ptr, (shmem_team_t team, const void *dest, int pe)) \
  SHMEMI_ROUTINE(int, shmem_team_sync, (shmem_team_t team)) \
  SHMEMI_ROUTINE(int, shmem_ctx_create, (long options, shmem_ctx_t *ctx)) \
  SHMEMI_ROUTINE(int, shmem_team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t *ctx)) \
  SHMEMI_ROUTINE(void, shmem_ctx_destroy, (shmem_ctx_t ctx)) \
  SHMEMI_ROUTINE(int, shmem_ctx_get_team, (shmem_ctx_t ctx, shmem_team_t *team)) \
  SHMEMI_ROUTINE(void, shmem_ctx_session_start, \
                 (shmem_ctx_t ctx, long options, const shmem_ctx_session_config_t *config, \
                  long config_mask)) \
  SHMEMI_ROUTINE(void, shmem_ctx_session_stop, (shmem_ctx_t ctx)) \
  SHMEMI_ROUTINE(void, shmem_fence, (void)) \
  SHMEMI_ROUTINE(void, shmem_ctx_fence, (shmem_ctx_t ctx)) \
  SHMEMI_ROUTINE(void, shmem_quiet, (void)) \
  SHMEMI_ROUTINE(void, shmem_ctx_quiet, (shmem_ctx_t ctx)) \
  SHMEMI_WITH_CTX(void, , _pe_quiet, (const int *target_pes, size_t npes), ) \
  SHMEMI_ROUTINE(uint64_t, shmem_signal_fetch, (const uint64_t *sig_addr)) \
  SHMEMI_ROUTINE(uint64_t, shmem_signal_wait_until, \
                 (uint64_t *sig_addr, int cmp, uint64_t cmp_value)) \
  SHMEMI_ROUTINE(void, shmem_barrier_all, (void)) \
  SHMEMI_ROUTINE(void, shmem_sync_all, (void)) \
  SHMEMI_ROUTINE(void, shmem_set_lock, (long *lock)) \
  SHMEMI_ROUTINE(int, shmem_test_lock, (long *lock)) \
  SHMEMI_ROUTINE(void, shmem_clear_lock, (long *lock))

#define SHMEMI_DEPRECATED_ROUTINES \
  SHMEMI_ROUTINE(void, start_pes, (int npes)) \
  SHMEMI_ROUTINE(int, _my_pe, (void)) \
  SHMEMI_ROUTINE(int, _num_pes, (void)) \
  SHMEMI_ROUTINE(void *, shmalloc, (size_t size)) \
  SHMEMI_ROUTINE(void *, shmemalign, (size_t alignment, size_t size)) \
  SHMEMI_ROUTINE(void *, shrealloc, (void *ptr, size_t size)) \
  SHMEMI_ROUTINE(void, shfree, (void *ptr)) \
  SHMEMI_ROUTINE(void, shmem_barrier, (SHMEMI_ACTIVE_SET, long *pSync)) \
  SHMEMI_ROUTINE(void, shmem_sync, (SHMEMI_ACTIVE_SET, long *pSync)) \
  SHMEMI_ROUTINE(void, shmem_wait_until, (long *ivar, int cmp, long cmp_value)) \
  SHMEMI_OLD_WAIT(SHMEMI_PLAIN, long, ) \
  SHMEMI_EXCHANGE(SHMEMI_PLAIN, long, , _swap) \
  SHMEMI_ROUTINE(void, shmem_set_cache_inv, (void)) \
  SHMEMI_ROUTINE(void, shmem_set_cache_line_inv, (void *dest)) \
  SHMEMI_ROUTINE(void, shmem_clear_cache_inv, (void)) \
  SHMEMI_ROUTINE(void, shmem_clear_cache_line_inv, (void *dest)) \
  SHMEMI_ROUTINE(void, shmem_udcflush, (void)) \
  SHMEMI_ROUTINE(void, shmem_udcflush_line, (void *dest)) \
  SHMEMI_OLD_INTEGERS(SHMEMI_OLD_WAIT, SHMEMI_PLAIN) \
  SHMEMI_AMO_TYPES(SHMEMI_OLD_AMO, SHMEMI_PLAIN) \
  SHMEMI_EXTENDED_AMO_TYPES(SHMEMI_OLD_EXCHANGES, SHMEMI_PLAIN) \
  SHMEMI_OLD_WIDTHS(SHMEMI_OLD_MOVES) \
  SHMEMI_OLD_INTEGERS(SHMEMI_TO_ALL, _and) SHMEMI_OLD_INTEGERS(SHMEMI_TO_ALL, _or) \
  SHMEMI_OLD_INTEGERS(SHMEMI_TO_ALL, _xor) \
  SHMEMI_OLD_ORDERED(SHMEMI_TO_ALL, _max) SHMEMI_OLD_ORDERED(SHMEMI_TO_ALL, _min) \
  SHMEMI_OLD_ARITHMETIC(SHMEMI_TO_ALL, _sum) SHMEMI_OLD_ARITHMETIC(SHMEMI_TO_ALL, _prod)

#define SHMEMI_ALL_ROUTINES \
  SHMEMI_UNTYPED_ROUTINES \
  SHMEMI_RMA_TYPES(SHMEMI_RMA, SHMEMI_WITH_CTX) \
  SHMEMI_RMA_WIDTHS(SHMEMI_SIZED_RMA) \
  SHMEMI_CONTIGUOUS_RMA(SHMEMI_WITH_CTX, void, , mem) \
  SHMEMI_SIGNALS(SHMEMI_WITH_CTX) \
  SHMEMI_AMO_TYPES(SHMEMI_AMO, SHMEMI_WITH_CTX) \
  SHMEMI_EXTENDED_AMO_TYPES(SHMEMI_EXTENDED_AMO, SHMEMI_WITH_CTX) \
  SHMEMI_BITWISE_AMO_TYPES(SHMEMI_BITWISE_AMO, SHMEMI_WITH_CTX) \
  SHMEMI_WAIT_TYPES(SHMEMI_WAITS, SHMEMI_PLAIN) \
  SHMEMI_RMA_TYPES(SHMEMI_MOVES, SHMEMI_PLAIN) \
  SHMEMI_MOVES_NAMED(SHMEMI_PLAIN, void, , mem) \
  SHMEMI_BITWISE_TYPES(SHMEMI_BITWISE_REDUCE, SHMEMI_PLAIN) \
  SHMEMI_RMA_TYPES(SHMEMI_ORDERED_REDUCE, SHMEMI_PLAIN) \
  SHMEMI_ARITHMETIC_TYPES(SHMEMI_ARITHMETIC_REDUCE, SHMEMI_PLAIN) \
  SHMEMI_DEPRECATED_ROUTINES
/* clang-format on */

#endif
