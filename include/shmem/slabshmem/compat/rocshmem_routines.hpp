// rocSHMEM's puts, gets, atomics and waits, for every type and scope, with and without a context.
// <rocshmem/rocshmem.hpp> includes it after its own declarations.
#ifndef SHMEMI_COMPAT_ROCSHMEM_ROUTINES_HPP
#define SHMEMI_COMPAT_ROCSHMEM_ROUTINES_HPP

#include "number_waits.hpp"

namespace rocshmem {

// clang-format off
#define SHMEMI_ROC_FORWARD(result, N, name, parameters, target, arguments) \
  SHMEMI_HEAD(N) SHMEMI_FOR_BOTH result rocshmem##name parameters { return target arguments; }
#define SHMEMI_ROC_WITH_CTX(result, N, op, parameters, target, arguments) \
  SHMEMI_ROC_FORWARD(result, N, N##op, parameters, target, arguments) \
  SHMEMI_HEAD(N) SHMEMI_FOR_BOTH result rocshmem_ctx##N##op(rocshmem_ctx_t ctx, SHMEMI_UNWRAP parameters) { \
    pe = shmemi_ctx_pe(ctx, pe); \
    return target arguments; \
  }

// These five take the signatures of <slabshmem/api/routines.h>.
#define SHMEMI_ROC_LOCAL(result, N, op, parameters, arguments) \
  SHMEMI_ROC_FORWARD(result, N, N##op, parameters, SHMEMI_HERE(N, op), arguments)
#define SHMEMI_ROC_ON_NUMBERS(result, N, op, parameters, arguments) \
  SHMEMI_ROC_FORWARD(result, N, N##op, parameters, shmemi_number##op<shmemi_as##N>, ("rocshmem" #N #op, SHMEMI_UNWRAP arguments))
#define SHMEMI_ROC_REMOTE(result, N, op, parameters, arguments) \
  SHMEMI_ROC_WITH_CTX(result, N, op, parameters, SHMEMI_HERE(N, op), arguments)
#define SHMEMI_ROC_SCOPED(result, N, op, parameters, arguments) \
  SHMEMI_ROC_REMOTE(result, N, op, parameters, arguments) \
  SHMEMI_ROC_WITH_CTX(result, N, op##_wave, parameters, shmemx_dev##N##op##_warp, arguments) \
  SHMEMI_ROC_WITH_CTX(result, N, op##_wg, parameters, shmemx_dev##N##op##_block, arguments)
#define SHMEMI_ROC_ON_STREAM(result, N, op, parameters, arguments) \
  SHMEMI_FOR_HOST result rocshmem##N##op##_on_stream(SHMEMI_UNWRAP parameters, void *stream) { \
    return shmemx##N##op##_on_stream(SHMEMI_UNWRAP arguments, stream); \
  }

#define SHMEMI_ROC_COPIES(T, N, S) \
  SHMEMI_COPY(SHMEMI_ROC_SCOPED, T, N, _put##S) SHMEMI_COPY(SHMEMI_ROC_SCOPED, T, N, _put##S##_nbi) \
  SHMEMI_COPY(SHMEMI_ROC_SCOPED, T, N, _get##S) SHMEMI_COPY(SHMEMI_ROC_SCOPED, T, N, _get##S##_nbi) \
  SHMEMI_SIGNALLED(SHMEMI_ROC_SCOPED, T, N, _put##S##_signal) SHMEMI_SIGNALLED(SHMEMI_ROC_SCOPED, T, N, _put##S##_signal_nbi)
#define SHMEMI_ROC_RMA(F, T, N) SHMEMI_ROC_COPIES(T, N, ) SHMEMI_STORE(F, T, N, _p) SHMEMI_LOAD(F, T, N, _g)

SHMEMI_KERNEL_TYPES(SHMEMI_ROC_RMA, SHMEMI_ROC_REMOTE)
SHMEMI_ANY_HALVES(SHMEMI_ROC_RMA, SHMEMI_ROC_REMOTE)
SHMEMI_ROC_COPIES(void, , mem)
SHMEMI_AMO_TYPES(SHMEMI_AMO, SHMEMI_ROC_REMOTE)
SHMEMI_EXTENDED_AMO_TYPES(SHMEMI_EXTENDED_AMO, SHMEMI_ROC_REMOTE)
SHMEMI_BITWISE_AMO_TYPES(SHMEMI_BITWISE_AMO, SHMEMI_ROC_REMOTE)
SHMEMI_WAIT_TYPES(SHMEMI_WAITS, SHMEMI_ROC_LOCAL)
SHMEMI_NUMBER_WAIT_TYPES(SHMEMI_WAITS, SHMEMI_ROC_ON_NUMBERS)
SHMEMI_ANY_HALVES(SHMEMI_WAITS, SHMEMI_ROC_ON_NUMBERS)
SHMEMI_WAITS(SHMEMI_ROC_ON_NUMBERS, int16_t, _int16)
SHMEMI_WAITS(SHMEMI_ROC_ON_NUMBERS, uint16_t, _uint16)

// A call with a context that has no use for it.
#define SHMEMI_ROC_EITHER(result, N, op, target, arguments, ...) \
  SHMEMI_ROC_FORWARD(result, N, N##op, (__VA_ARGS__), target, arguments) \
  SHMEMI_ROC_FORWARD(result, N, _ctx##N##op, (rocshmem_ctx_t, __VA_ARGS__), target, arguments)
#define SHMEMI_ROC_BARE(name, target) \
  SHMEMI_ROC_FORWARD(void, , name, (), target, ()) SHMEMI_ROC_FORWARD(void, , _ctx##name, (rocshmem_ctx_t), target, ())

SHMEMI_ROC_BARE(_fence, SHMEMI_HERE(, _fence))
SHMEMI_ROC_BARE(_quiet, SHMEMI_HERE(, _quiet))
SHMEMI_ROC_BARE(_threadfence_system, shmemi_system_fence)
SHMEMI_ROC_EITHER(void, , _fence, SHMEMI_HERE(, _fence), (), int)
SHMEMI_ROC_EITHER(void, , _pe_quiet, SHMEMI_HERE(, _quiet), (), const int *, size_t)

SHMEMI_ROC_LOCAL(uint64_t, , _signal_fetch, (const uint64_t *word), (word))
SHMEMI_ROC_FORWARD(uint64_t, , _signal_fetch_wave, (const uint64_t *word), shmemx_dev_signal_fetch_warp, (word))
SHMEMI_ROC_FORWARD(uint64_t, , _signal_fetch_wg, (const uint64_t *word), shmemx_dev_signal_fetch_block, (word))
SHMEMI_ROC_LOCAL(uint64_t, , _signal_wait_until, (uint64_t *word, int cmp, uint64_t value), (word, cmp, value))
SHMEMI_SIGNALS(SHMEMI_ROC_REMOTE)

SHMEMI_COPY(SHMEMI_ROC_ON_STREAM, void, , _putmem)
SHMEMI_COPY(SHMEMI_ROC_ON_STREAM, void, , _getmem)
SHMEMI_SIGNALLED(SHMEMI_ROC_ON_STREAM, void, , _putmem_signal)
SHMEMI_ROC_ON_STREAM(void, , _signal_wait_until, (uint64_t *word, int cmp, uint64_t value), (word, cmp, value))
SHMEMI_SIGNALS(SHMEMI_ROC_ON_STREAM)
inline void rocshmem_quiet_on_stream(void *stream) { shmemx_quiet_on_stream(stream); }
// clang-format on

}  // namespace rocshmem

#endif
