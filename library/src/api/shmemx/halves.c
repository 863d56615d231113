/* Puts and gets of the 16-bit floating-point types. */
#include "api/entry.h"

/* clang-format off */
#define FORWARD(result, N, op, parameters, target, arguments) \
  result shmemx##N##op parameters { pshmem##target arguments; }
#define COPIES(T, N, op, target) \
  FORWARD(void, N, op, (T *dest, const T *source, size_t nelems, int pe), target, (dest, source, nelems, pe))
#define SIGNALLED(T, N, op, target) \
  FORWARD(void, N, op, (T *dest, const T *source, size_t nelems, uint64_t *sig_addr, uint64_t signal, int sig_op, int pe), \
          target, (dest, source, nelems, sig_addr, signal, sig_op, pe))
#define STRIDED(T, N, op) \
  FORWARD(void, N, op, (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe), \
          op##16, (dest, source, dst, sst, nelems, pe))
#define RMA(unused, T, N) \
  COPIES(T, N, _put, _put16) COPIES(T, N, _put_nbi, _put16_nbi) \
  COPIES(T, N, _get, _get16) COPIES(T, N, _get_nbi, _get16_nbi) \
  SIGNALLED(T, N, _put_signal, _put16_signal) SIGNALLED(T, N, _put_signal_nbi, _put16_signal_nbi) \
  STRIDED(T, N, _iput) STRIDED(T, N, _iget) \
  void shmemx##N##_p(T *dest, T value, int pe) { pshmem_uint16_p((uint16_t *)dest, value.bits, pe); } \
  T shmemx##N##_g(const T *source, int pe) { return (T){pshmem_uint16_g((const uint16_t *)source, pe)}; }

SHMEMI_HALVES(RMA, )
/* clang-format on */
