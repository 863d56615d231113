/* The C11 generic routines. Each selects by the type that its first pointer points to. */
#ifndef SHMEMI_API_GENERICS_H
#define SHMEMI_API_GENERICS_H

/* Selected for a pointer to an unsupported type. It takes no arguments, so the call is an error. */
void shmemi_type_not_supported(void);

/* clang-format off */
#define SHMEMI_FIRST(a, ...) (a)
#define SHMEMI_SECOND(a, b, ...) (b)
#define SHMEMI_FIFTH(a, b, c, d, e, ...) e
#define SHMEMI_CASES(T, routine) T *: routine, const T *: routine, volatile T *: routine,
#define SHMEMI_CASE(op, T, N) SHMEMI_CASES(T, shmem##N##op)
#define SHMEMI_CTX_CASE(op, T, N) SHMEMI_CASES(T, shmem_ctx##N##op)
#define SHMEMI_SELECT(pointer, types, CASE, op) \
  _Generic(pointer, types(CASE, op) default: shmemi_type_not_supported)

/* For waits and tests. The cast drops the volatile with which older programs declare their flags. */
#define SHMEMI_BY_FIRST(types, op, words, ...) \
  SHMEMI_SELECT((words), types, SHMEMI_CASE, op)((void *)(words), __VA_ARGS__)
/* For collectives, whose first argument is a team. */
#define SHMEMI_AFTER_TEAM(types, op, ...) \
  SHMEMI_SELECT(SHMEMI_SECOND(__VA_ARGS__, 0), types, SHMEMI_CASE, op)(__VA_ARGS__)
/* For routines whose first argument may be a context. */
#define SHMEMI_AFTER_CTX(types, op, ...) \
  _Generic(SHMEMI_FIRST(__VA_ARGS__, 0), \
    shmem_ctx_t: SHMEMI_SELECT(SHMEMI_SECOND(__VA_ARGS__, 0), types, SHMEMI_CTX_CASE, op), \
    types(SHMEMI_CASE, op) default: shmemi_type_not_supported)(__VA_ARGS__)
#define SHMEMI_MAYBE_CTX(op, ...) \
  _Generic(SHMEMI_FIRST(__VA_ARGS__, 0), shmem_ctx_t: shmem_ctx##op, default: shmem##op)(__VA_ARGS__)

/* With one argument it takes a team, and with four an active set. */
#define shmem_sync(...) SHMEMI_FIFTH(__VA_ARGS__, shmem_sync, 0, 0, shmem_team_sync, 0)(__VA_ARGS__)
#define shmem_signal_add(...) SHMEMI_MAYBE_CTX(_signal_add, __VA_ARGS__)
#define shmem_signal_set(...) SHMEMI_MAYBE_CTX(_signal_set, __VA_ARGS__)

#define shmem_put(...) SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_RMA, _put, __VA_ARGS__)
#define shmem_get(...) SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_RMA, _get, __VA_ARGS__)
#define shmem_p(...) SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_RMA, _p, __VA_ARGS__)
#define shmem_g(...) SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_RMA, _g, __VA_ARGS__)
#define shmem_iput(...) SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_RMA, _iput, __VA_ARGS__)
#define shmem_iget(...) SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_RMA, _iget, __VA_ARGS__)
#define shmem_ibput(...) SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_RMA, _ibput, __VA_ARGS__)
#define shmem_ibget(...) SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_RMA, _ibget, __VA_ARGS__)
#define shmem_put_nbi(...) SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_RMA, _put_nbi, __VA_ARGS__)
#define shmem_get_nbi(...) SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_RMA, _get_nbi, __VA_ARGS__)
#define shmem_put_signal(...) SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_RMA, _put_signal, __VA_ARGS__)
#define shmem_put_signal_nbi(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_RMA, _put_signal_nbi, __VA_ARGS__)

#define shmem_atomic_fetch(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_EXTENDED_AMO, _atomic_fetch, __VA_ARGS__)
#define shmem_atomic_set(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_EXTENDED_AMO, _atomic_set, __VA_ARGS__)
#define shmem_atomic_swap(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_EXTENDED_AMO, _atomic_swap, __VA_ARGS__)
#define shmem_atomic_fetch_nbi(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_EXTENDED_AMO, _atomic_fetch_nbi, __VA_ARGS__)
#define shmem_atomic_swap_nbi(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_EXTENDED_AMO, _atomic_swap_nbi, __VA_ARGS__)

#define shmem_atomic_inc(...) SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_AMO, _atomic_inc, __VA_ARGS__)
#define shmem_atomic_add(...) SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_AMO, _atomic_add, __VA_ARGS__)
#define shmem_atomic_fetch_inc(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_AMO, _atomic_fetch_inc, __VA_ARGS__)
#define shmem_atomic_fetch_add(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_AMO, _atomic_fetch_add, __VA_ARGS__)
#define shmem_atomic_compare_swap(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_AMO, _atomic_compare_swap, __VA_ARGS__)
#define shmem_atomic_fetch_inc_nbi(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_AMO, _atomic_fetch_inc_nbi, __VA_ARGS__)
#define shmem_atomic_fetch_add_nbi(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_AMO, _atomic_fetch_add_nbi, __VA_ARGS__)
#define shmem_atomic_compare_swap_nbi(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_AMO, _atomic_compare_swap_nbi, __VA_ARGS__)

#define shmem_atomic_and(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_BITWISE_AMO, _atomic_and, __VA_ARGS__)
#define shmem_atomic_or(...) SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_BITWISE_AMO, _atomic_or, __VA_ARGS__)
#define shmem_atomic_xor(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_BITWISE_AMO, _atomic_xor, __VA_ARGS__)
#define shmem_atomic_fetch_and(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_BITWISE_AMO, _atomic_fetch_and, __VA_ARGS__)
#define shmem_atomic_fetch_or(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_BITWISE_AMO, _atomic_fetch_or, __VA_ARGS__)
#define shmem_atomic_fetch_xor(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_BITWISE_AMO, _atomic_fetch_xor, __VA_ARGS__)
#define shmem_atomic_fetch_and_nbi(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_BITWISE_AMO, _atomic_fetch_and_nbi, __VA_ARGS__)
#define shmem_atomic_fetch_or_nbi(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_BITWISE_AMO, _atomic_fetch_or_nbi, __VA_ARGS__)
#define shmem_atomic_fetch_xor_nbi(...) \
  SHMEMI_AFTER_CTX(SHMEMI_DISTINCT_BITWISE_AMO, _atomic_fetch_xor_nbi, __VA_ARGS__)

#define shmem_wait_until(...) SHMEMI_BY_FIRST(SHMEMI_DISTINCT_WAIT, _wait_until, __VA_ARGS__)
#define shmem_wait_until_all(...) \
  SHMEMI_BY_FIRST(SHMEMI_DISTINCT_WAIT, _wait_until_all, __VA_ARGS__)
#define shmem_wait_until_any(...) \
  SHMEMI_BY_FIRST(SHMEMI_DISTINCT_WAIT, _wait_until_any, __VA_ARGS__)
#define shmem_wait_until_some(...) \
  SHMEMI_BY_FIRST(SHMEMI_DISTINCT_WAIT, _wait_until_some, __VA_ARGS__)
#define shmem_wait_until_all_vector(...) \
  SHMEMI_BY_FIRST(SHMEMI_DISTINCT_WAIT, _wait_until_all_vector, __VA_ARGS__)
#define shmem_wait_until_any_vector(...) \
  SHMEMI_BY_FIRST(SHMEMI_DISTINCT_WAIT, _wait_until_any_vector, __VA_ARGS__)
#define shmem_wait_until_some_vector(...) \
  SHMEMI_BY_FIRST(SHMEMI_DISTINCT_WAIT, _wait_until_some_vector, __VA_ARGS__)
#define shmem_test(...) SHMEMI_BY_FIRST(SHMEMI_DISTINCT_WAIT, _test, __VA_ARGS__)
#define shmem_test_all(...) SHMEMI_BY_FIRST(SHMEMI_DISTINCT_WAIT, _test_all, __VA_ARGS__)
#define shmem_test_any(...) SHMEMI_BY_FIRST(SHMEMI_DISTINCT_WAIT, _test_any, __VA_ARGS__)
#define shmem_test_some(...) SHMEMI_BY_FIRST(SHMEMI_DISTINCT_WAIT, _test_some, __VA_ARGS__)
#define shmem_test_all_vector(...) \
  SHMEMI_BY_FIRST(SHMEMI_DISTINCT_WAIT, _test_all_vector, __VA_ARGS__)
#define shmem_test_any_vector(...) \
  SHMEMI_BY_FIRST(SHMEMI_DISTINCT_WAIT, _test_any_vector, __VA_ARGS__)
#define shmem_test_some_vector(...) \
  SHMEMI_BY_FIRST(SHMEMI_DISTINCT_WAIT, _test_some_vector, __VA_ARGS__)

#define shmem_broadcast(...) SHMEMI_AFTER_TEAM(SHMEMI_DISTINCT_RMA, _broadcast, __VA_ARGS__)
#define shmem_collect(...) SHMEMI_AFTER_TEAM(SHMEMI_DISTINCT_RMA, _collect, __VA_ARGS__)
#define shmem_fcollect(...) SHMEMI_AFTER_TEAM(SHMEMI_DISTINCT_RMA, _fcollect, __VA_ARGS__)
#define shmem_alltoall(...) SHMEMI_AFTER_TEAM(SHMEMI_DISTINCT_RMA, _alltoall, __VA_ARGS__)
#define shmem_alltoalls(...) SHMEMI_AFTER_TEAM(SHMEMI_DISTINCT_RMA, _alltoalls, __VA_ARGS__)
#define shmem_max_reduce(...) SHMEMI_AFTER_TEAM(SHMEMI_DISTINCT_RMA, _max_reduce, __VA_ARGS__)
#define shmem_min_reduce(...) SHMEMI_AFTER_TEAM(SHMEMI_DISTINCT_RMA, _min_reduce, __VA_ARGS__)

#define shmem_and_reduce(...) SHMEMI_AFTER_TEAM(SHMEMI_DISTINCT_BITWISE, _and_reduce, __VA_ARGS__)
#define shmem_or_reduce(...) SHMEMI_AFTER_TEAM(SHMEMI_DISTINCT_BITWISE, _or_reduce, __VA_ARGS__)
#define shmem_xor_reduce(...) SHMEMI_AFTER_TEAM(SHMEMI_DISTINCT_BITWISE, _xor_reduce, __VA_ARGS__)

#define shmem_sum_reduce(...) \
  SHMEMI_AFTER_TEAM(SHMEMI_DISTINCT_ARITHMETIC, _sum_reduce, __VA_ARGS__)
#define shmem_prod_reduce(...) \
  SHMEMI_AFTER_TEAM(SHMEMI_DISTINCT_ARITHMETIC, _prod_reduce, __VA_ARGS__)
#define shmem_sum_inscan(...) \
  SHMEMI_AFTER_TEAM(SHMEMI_DISTINCT_ARITHMETIC, _sum_inscan, __VA_ARGS__)
#define shmem_sum_exscan(...) \
  SHMEMI_AFTER_TEAM(SHMEMI_DISTINCT_ARITHMETIC, _sum_exscan, __VA_ARGS__)

/* Deprecated. */
#define shmem_cswap(...) shmem_atomic_compare_swap(__VA_ARGS__)
#define shmem_finc(...) shmem_atomic_fetch_inc(__VA_ARGS__)
#define shmem_inc(...) shmem_atomic_inc(__VA_ARGS__)
#define shmem_fadd(...) shmem_atomic_fetch_add(__VA_ARGS__)
#define shmem_add(...) shmem_atomic_add(__VA_ARGS__)
#define shmem_fetch(...) shmem_atomic_fetch(__VA_ARGS__)
#define shmem_set(...) shmem_atomic_set(__VA_ARGS__)
#define shmem_swap(...) shmem_atomic_swap(__VA_ARGS__)
/* clang-format on */

#endif
