/* The C11 generic routines for C++, as overloads. */
#ifndef SHMEMI_API_OVERLOADS_H
#define SHMEMI_API_OVERLOADS_H

/* clang-format off */
/* Makes an overload a template, which yields to a C routine that matches equally well. */
#if __cplusplus >= 201103L
#define SHMEMI_FALLBACK template <int = 0>
#else
#define SHMEMI_FALLBACK
#endif

#define SHMEMI_OVERLOAD(result, N, op, parameters, arguments) \
  SHMEMI_FALLBACK inline result shmem##op parameters { return shmem##N##op arguments; }
#define SHMEMI_CTX_OVERLOAD(result, N, op, parameters, arguments) \
  SHMEMI_OVERLOAD(result, N, op, parameters, arguments) \
  inline result shmem##op(shmem_ctx_t ctx, SHMEMI_UNWRAP parameters) { \
    return shmem_ctx##N##op(ctx, SHMEMI_UNWRAP arguments); \
  }

#if __cplusplus >= 201103L
extern "C++" {
SHMEMI_DISTINCT_RMA(SHMEMI_RMA, SHMEMI_CTX_OVERLOAD)
SHMEMI_SIGNALS(SHMEMI_CTX_OVERLOAD)
SHMEMI_DISTINCT_AMO(SHMEMI_AMO, SHMEMI_CTX_OVERLOAD)
SHMEMI_DISTINCT_EXTENDED_AMO(SHMEMI_EXTENDED_AMO, SHMEMI_CTX_OVERLOAD)
SHMEMI_DISTINCT_BITWISE_AMO(SHMEMI_BITWISE_AMO, SHMEMI_CTX_OVERLOAD)
SHMEMI_DISTINCT_AMO(SHMEMI_OLD_AMO, SHMEMI_OVERLOAD)
SHMEMI_DISTINCT_EXTENDED_AMO(SHMEMI_OLD_EXCHANGES, SHMEMI_OVERLOAD)
SHMEMI_DISTINCT_WAIT(SHMEMI_WAITS, SHMEMI_OVERLOAD)
SHMEMI_DISTINCT_RMA(SHMEMI_MOVES, SHMEMI_OVERLOAD)
SHMEMI_DISTINCT_BITWISE(SHMEMI_BITWISE_REDUCE, SHMEMI_OVERLOAD)
SHMEMI_DISTINCT_RMA(SHMEMI_ORDERED_REDUCE, SHMEMI_OVERLOAD)
SHMEMI_DISTINCT_ARITHMETIC(SHMEMI_ARITHMETIC_REDUCE, SHMEMI_OVERLOAD)
inline int shmem_sync(shmem_team_t team) { return shmem_team_sync(team); }
}
#endif
/* clang-format on */

#endif
