/* Calls that take their turn on a stream, and return at once. Their buffers must stay until then,
 * in memory that the GPU reaches. A put is complete after a quiet or barrier on the stream. */
#ifndef SHMEMI_API_STREAMS_H
#define SHMEMI_API_STREAMS_H

#include "extensions.h"

#ifdef __cplusplus
extern "C" {
#endif

/* clang-format off */
#define SHMEMI_ON_STREAM(result, N, op, parameters, arguments) \
  SHMEMI_EXPORT result shmemx##N##op##_on_stream(SHMEMI_UNWRAP parameters, void *stream);
#define SHMEMI_STREAM_RMA(F, T, N, S) \
  SHMEMI_COPY(F, T, N, _put##S) SHMEMI_COPY(F, T, N, _get##S) SHMEMI_SIGNALLED(F, T, N, _put##S##_signal)
#define SHMEMI_STREAM_TYPED(F, T, N) SHMEMI_STREAM_RMA(F, T, N, ) SHMEMI_MOVES(F, T, N)
#define SHMEMI_STREAM_WAIT(F, T, N) F(void, N, _wait_until, (T *ivar, int cmp, T cmp_value), )
#define SHMEMI_STREAM_NUMBERS(F, T, N) \
  SHMEMI_NUMBER_REDUCTIONS(F, T, N) SHMEMI_ON_TEAM(F, T, N, _sum_inscan) SHMEMI_ON_TEAM(F, T, N, _sum_exscan)
#define SHMEMI_STREAM_BITWISE(F, T, N) SHMEMI_BITWISE_REDUCE(F, T, N) SHMEMI_BITWISE_SCATTER(F, T, N)
#define SHMEMI_STREAM_HALVES(F, T, N) SHMEMI_STREAM_TYPED(F, T, N) SHMEMI_NUMBER_REDUCTIONS(F, T, N)
SHMEMI_RMA_TYPES(SHMEMI_STREAM_TYPED, SHMEMI_ON_STREAM)
SHMEMI_KERNEL_TYPES(SHMEMI_STREAM_NUMBERS, SHMEMI_ON_STREAM)
SHMEMI_BITWISE_TYPES(SHMEMI_STREAM_BITWISE, SHMEMI_ON_STREAM)
SHMEMI_HALVES(SHMEMI_STREAM_HALVES, SHMEMI_ON_STREAM)
SHMEMI_MOVES_NAMED(SHMEMI_ON_STREAM, void, , mem)
SHMEMI_ALLTOALLV(SHMEMI_ON_STREAM)
SHMEMI_STREAM_RMA(SHMEMI_ON_STREAM, void, , mem)
SHMEMI_SIGNALS(SHMEMI_ON_STREAM)
SHMEMI_WAIT_TYPES(SHMEMI_STREAM_WAIT, SHMEMI_ON_STREAM)
/* clang-format on */
SHMEMI_EXPORT void shmemx_signal_wait_until_on_stream(uint64_t *sig_addr, int cmp,
                                                      uint64_t cmp_value, void *stream);
SHMEMI_EXPORT void shmemx_quiet_on_stream(void *stream);
SHMEMI_EXPORT void shmemx_barrier_all_on_stream(void *stream);
SHMEMI_EXPORT int shmemx_team_barrier_on_stream(shmem_team_t team, void *stream);
SHMEMI_EXPORT void shmemx_sync_all_on_stream(void *stream);
SHMEMI_EXPORT int shmemx_team_sync_on_stream(shmem_team_t team, void *stream);

#ifdef __cplusplus
}
#endif

/* clang-format off */
#ifdef SHMEMI_RUNTIME_HALVES
#define SHMEMI_STREAM_OVERLOAD(result, N, op, parameters, arguments) \
  SHMEMI_HALF_OVERLOAD(result, N, op##_on_stream, (SHMEMI_UNWRAP parameters, void *stream), )
extern "C++" {
SHMEMI_RUNTIME_HALVES(SHMEMI_STREAM_HALVES, SHMEMI_STREAM_OVERLOAD)
}
#endif
/* clang-format on */

#endif
