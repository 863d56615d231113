// rocSHMEM's comparisons and signal operations. rocSHMEM counts both from 0 and <shmem.h> from 1,
// yet either library's routines take either library's constants. So the constants have types that
// tell them apart. A plain int is counted as the routine that receives it counts.
#ifndef SHMEMI_COMPAT_ROCSHMEM_CODES_HPP
#define SHMEMI_COMPAT_ROCSHMEM_CODES_HPP

#include "forward.hpp"

namespace rocshmem {

enum rocshmem_cmps {
  ROCSHMEM_CMP_EQ,
  ROCSHMEM_CMP_NE,
  ROCSHMEM_CMP_GT,
  ROCSHMEM_CMP_GE,
  ROCSHMEM_CMP_LT,
  ROCSHMEM_CMP_LE
};
enum ROCSHMEM_SIGNAL_OPS { ROCSHMEM_SIGNAL_SET, ROCSHMEM_SIGNAL_ADD };

}  // namespace rocshmem

enum shmemi_standard_code : int {};

// The same values as in <shmem.h>, with a type.
#undef SHMEM_CMP_EQ
#undef SHMEM_CMP_NE
#undef SHMEM_CMP_GT
#undef SHMEM_CMP_GE
#undef SHMEM_CMP_LT
#undef SHMEM_CMP_LE
#undef SHMEM_SIGNAL_SET
#undef SHMEM_SIGNAL_ADD
#define SHMEM_CMP_EQ static_cast<shmemi_standard_code>(1)
#define SHMEM_CMP_NE static_cast<shmemi_standard_code>(2)
#define SHMEM_CMP_GT static_cast<shmemi_standard_code>(3)
#define SHMEM_CMP_GE static_cast<shmemi_standard_code>(4)
#define SHMEM_CMP_LT static_cast<shmemi_standard_code>(5)
#define SHMEM_CMP_LE static_cast<shmemi_standard_code>(6)
#define SHMEM_SIGNAL_SET static_cast<shmemi_standard_code>(1)
#define SHMEM_SIGNAL_ADD static_cast<shmemi_standard_code>(2)

// The parameter of a rocSHMEM routine. A number that rocSHMEM does not have is passed on as it is,
// so that an error shows what the program gave.
template <int Last>
struct shmemi_rocshmem_code {
  SHMEMI_ANYWHERE shmemi_rocshmem_code(int code)
      : standard(code >= 0 && code <= Last ? code + 1 : code) {}
  SHMEMI_ANYWHERE shmemi_rocshmem_code(shmemi_standard_code code) : standard(code) {}
  int standard;
};
using shmemi_comparison = shmemi_rocshmem_code<rocshmem::ROCSHMEM_CMP_LE>;
using shmemi_signal_op = shmemi_rocshmem_code<rocshmem::ROCSHMEM_SIGNAL_ADD>;

// clang-format off
// The routines that take such a code, in the form of <slabshmem/api/routines.h>. C is the type of
// that parameter.
#define SHMEMI_CODED_ONE(F, T, N, C, result, op) \
  F(result, N, op, (T *ivar, C cmp, T value), (ivar, shmemi_comparison(cmp).standard, value))
#define SHMEMI_CODED_SET(F, T, N, C, result, op, V) \
  F(result, N, op, (T *ivars, size_t nelems, const int *status, C cmp, V value), \
    (ivars, nelems, status, shmemi_comparison(cmp).standard, value))
#define SHMEMI_CODED_SOME(F, T, N, C, op, V) \
  F(size_t, N, op, (T *ivars, size_t nelems, size_t *indices, const int *status, C cmp, V value), \
    (ivars, nelems, indices, status, shmemi_comparison(cmp).standard, value))
#define SHMEMI_CODED_FORMS(ALL, F, T, N, C, result, op) \
  SHMEMI_CODED_ONE(ALL, T, N, C, result, op) \
  SHMEMI_CODED_SET(ALL, T, N, C, result, op##_all, T) SHMEMI_CODED_SET(ALL, T, N, C, result, op##_all_vector, const T *) \
  SHMEMI_CODED_SET(F, T, N, C, size_t, op##_any, T) SHMEMI_CODED_SET(F, T, N, C, size_t, op##_any_vector, const T *) \
  SHMEMI_CODED_SOME(F, T, N, C, op##_some, T) SHMEMI_CODED_SOME(F, T, N, C, op##_some_vector, const T *)
// ALL takes the place of F for the routines that a warp or a block can call too.
#define SHMEMI_CODED_WAITS(ALL, F, T, N, C) \
  SHMEMI_CODED_FORMS(ALL, F, T, N, C, void, _wait_until) SHMEMI_CODED_FORMS(ALL, F, T, N, C, int, _test)
#define SHMEMI_CODED_PUT(F, T, N, C, op) \
  F(void, N, op, (T *dest, const T *source, size_t nelems, uint64_t *sig_addr, uint64_t signal, C sig_op, int pe), \
    (dest, source, nelems, sig_addr, signal, shmemi_signal_op(sig_op).standard, pe))
#define SHMEMI_CODED_PUTS(F, T, N, C, S) \
  SHMEMI_CODED_PUT(F, T, N, C, _put##S##_signal) SHMEMI_CODED_PUT(F, T, N, C, _put##S##_signal_nbi)

// Overloads of SlabSHMEM's own routines for rocSHMEM's constants.
#define SHMEMI_ALSO(qualifiers, result, name, parameters, arguments) \
  template <int = 0> qualifiers result name parameters { return name arguments; }
#define SHMEMI_ALSO_HOST(result, N, op, parameters, arguments) \
  SHMEMI_ALSO(inline, result, shmem##N##op, parameters, arguments)
#define SHMEMI_ALSO_WITH_CTX(result, N, op, parameters, arguments) \
  SHMEMI_ALSO_HOST(result, N, op, parameters, arguments) \
  SHMEMI_ALSO(inline, result, shmem_ctx##N##op, (shmem_ctx_t ctx, SHMEMI_UNWRAP parameters), (ctx, SHMEMI_UNWRAP arguments))
#define SHMEMI_ALSO_GENERIC(result, N, op, parameters, arguments) \
  SHMEMI_ALSO_HOST(result, N, op, parameters, arguments) \
  SHMEMI_ALSO_HOST(result, N, op, (shmem_ctx_t ctx, SHMEMI_UNWRAP parameters), (ctx, SHMEMI_UNWRAP arguments))
#define SHMEMI_ALSO_THREAD(result, N, op, parameters, arguments) \
  SHMEMI_ALSO(SHMEMI_FOR_BOTH, result, shmemx_dev##N##op, parameters, arguments)
#define SHMEMI_ALSO_SCOPED(result, N, op, ...) \
  SHMEMI_ALSO_THREAD(result, N, op, __VA_ARGS__) SHMEMI_ALSO_THREAD(result, N, op##_warp, __VA_ARGS__) \
  SHMEMI_ALSO_THREAD(result, N, op##_block, __VA_ARGS__)
#define SHMEMI_ALSO_STREAM(result, N, op, parameters, arguments) \
  SHMEMI_ALSO(inline, void, shmemx##N##op##_on_stream, (SHMEMI_UNWRAP parameters, void *stream), (SHMEMI_UNWRAP arguments, stream))
#define SHMEMI_ALSO_WAITS(F, T, N) \
  SHMEMI_CODED_WAITS(SHMEMI_ALSO_HOST, SHMEMI_ALSO_HOST, T, N, rocshmem::rocshmem_cmps) \
  SHMEMI_CODED_WAITS(SHMEMI_ALSO_SCOPED, SHMEMI_ALSO_THREAD, T, N, rocshmem::rocshmem_cmps) \
  SHMEMI_CODED_ONE(SHMEMI_ALSO_STREAM, T, N, rocshmem::rocshmem_cmps, void, _wait_until)
#define SHMEMI_ALSO_GENERIC_WAITS(F, T, N) SHMEMI_CODED_WAITS(F, F, T, , rocshmem::rocshmem_cmps)
#define SHMEMI_ALSO_PUTS(F, T, N) SHMEMI_CODED_PUTS(F, T, N, rocshmem::ROCSHMEM_SIGNAL_OPS, )
#define SHMEMI_ALSO_GENERIC_PUTS(F, T, N) SHMEMI_ALSO_PUTS(F, T, )
#define SHMEMI_ALSO_STREAM_PUT(S, T, N) SHMEMI_CODED_PUT(SHMEMI_ALSO_STREAM, T, N, rocshmem::ROCSHMEM_SIGNAL_OPS, _put##S##_signal)
#define SHMEMI_ALSO_SIZED(S) \
  SHMEMI_CODED_PUTS(SHMEMI_ALSO_WITH_CTX, void, , rocshmem::ROCSHMEM_SIGNAL_OPS, S) \
  SHMEMI_CODED_PUTS(SHMEMI_ALSO_SCOPED, void, , rocshmem::ROCSHMEM_SIGNAL_OPS, S)
#define SHMEMI_ALSO_SIGNAL_WAIT(F) SHMEMI_CODED_ONE(F, uint64_t, _signal, rocshmem::rocshmem_cmps, uint64_t, _wait_until)

SHMEMI_WAIT_TYPES(SHMEMI_ALSO_WAITS, )
SHMEMI_DISTINCT_WAIT(SHMEMI_ALSO_GENERIC_WAITS, SHMEMI_ALSO_HOST)
SHMEMI_ALSO_SIGNAL_WAIT(SHMEMI_ALSO_HOST)
SHMEMI_ALSO_SIGNAL_WAIT(SHMEMI_ALSO_SCOPED)
SHMEMI_ALSO_SIGNAL_WAIT(SHMEMI_ALSO_STREAM)
SHMEMI_RMA_TYPES(SHMEMI_ALSO_PUTS, SHMEMI_ALSO_WITH_CTX)
SHMEMI_DISTINCT_RMA(SHMEMI_ALSO_GENERIC_PUTS, SHMEMI_ALSO_GENERIC)
SHMEMI_KERNEL_TYPES(SHMEMI_ALSO_PUTS, SHMEMI_ALSO_SCOPED)
SHMEMI_RMA_TYPES(SHMEMI_ALSO_STREAM_PUT, )
SHMEMI_ALSO_STREAM_PUT(mem, void, )
SHMEMI_RMA_WIDTHS(SHMEMI_ALSO_SIZED)
SHMEMI_ALSO_SIZED(mem)
// clang-format on

#endif
