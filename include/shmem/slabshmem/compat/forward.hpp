// How the rocSHMEM and NVSHMEM headers pass a call on to the routine of SlabSHMEM that does it.
#ifndef SHMEMI_COMPAT_FORWARD_HPP
#define SHMEMI_COMPAT_FORWARD_HPP

#include "../../shmemx_device.h"
#include "entry.h"

// Some of these functions use the translation unit's own copy of the job, so all are static.
#define SHMEMI_FOR_HOST static inline __attribute__((unused))
#define SHMEMI_FOR_BOTH static inline __attribute__((always_inline, unused)) SHMEMI_ANYWHERE

// clang-format off
// A macro such as SHMEMI_HEAD_FOR_half that gives "~, value" overrides a default for one type name.
#define SHMEMI_SECOND(first, second, ...) second
#define SHMEMI_OVERRIDE_OR(...) SHMEMI_SECOND(__VA_ARGS__, ~)

// The routines of the 16-bit types are templates, so that they take the GPU runtime's types as well
// as our own without the runtime's headers. SHMEMI_HEAD comes before a function of any type name.
#define SHMEMI_ANY_HALVES(X, A) X(A, Half, _half) X(A, Half, _bfloat16)
#define SHMEMI_HEAD_FOR_half ~, template <typename Half>
#define SHMEMI_HEAD_FOR_bfloat16 ~, template <typename Half>
#define SHMEMI_HEAD(N) SHMEMI_OVERRIDE_OR(SHMEMI_HEAD_FOR##N, )

// The routine for the place where the code runs. On the host, SHMEMI_HERE names a standard routine,
// unless the type has 16 bits, and SHMEMI_HERE_X an extension.
#ifdef SHMEMI_IN_KERNEL
#define SHMEMI_HERE(N, op) shmemx_dev##N##op
#define SHMEMI_HERE_X(N, op) shmemx_dev##N##op
#else
#define SHMEMI_HERE_FOR_half(op) ~, shmemx_half##op
#define SHMEMI_HERE_FOR_bfloat16(op) ~, shmemx_bfloat16##op
#define SHMEMI_HERE(N, op) SHMEMI_OVERRIDE_OR(SHMEMI_HERE_FOR##N(op), shmem##N##op)
#define SHMEMI_HERE_X(N, op) shmemx##N##op
#endif
// clang-format on

// The flags of both libraries' init_attr.
constexpr int SHMEMI_INIT_WITH_MPI_COMM = 1 << 1, SHMEMI_INIT_WITH_SHMEM = 1 << 2,
              SHMEMI_INIT_WITH_UNIQUEID = 1 << 3;

// Raises an alignment to the least that the other library gives. A bad one stays, to be refused.
SHMEMI_FOR_HOST size_t shmemi_raise_alignment(size_t alignment, size_t least) {
  return shmemi_is_pow2(alignment) && alignment < least ? least : alignment;
}

// From a kernel too, the whole job ends.
SHMEMI_FOR_BOTH void shmemi_exit_job(const char *routine, int status) {
#ifdef SHMEMI_IN_KERNEL
  shmemi_ask(routine, shmemi_request(SHMEMI_ASK_EXIT, nullptr, 0, status));
#else
  (void)routine;
  shmem_global_exit(status);
#endif
}

// Every buffer that the GPU reaches can be the local side of a call, so registering one only checks
// the arguments. Both libraries use 1 for this error.
SHMEMI_FOR_HOST int shmemi_check_buffer(const void *address, size_t size) {
  return address && size ? 0 : 1;
}

#endif
