// How the rocSHMEM and NVSHMEM headers pass a call on to the routine of SlabSHMEM that does it.
#ifndef SHMEMI_COMPAT_FORWARD_H
#define SHMEMI_COMPAT_FORWARD_H

#include "../../shmemx_device.h"
#ifndef SHMEMI_RUN_TIME_COMPILER
#include "entry.h"
#endif

// Some of these functions use the translation unit's own copy of the job, so all are static.
#define SHMEMI_FOR_HOST static inline __attribute__((unused))
#define SHMEMI_FOR_BOTH static inline __attribute__((always_inline, unused)) SHMEMI_ANYWHERE

// clang-format off
// A macro such as SHMEMI_HEAD_FOR_half that gives "~, value" overrides a default for one type name.
#define SHMEMI_NEXT_ONE(first, second, ...) second
#define SHMEMI_OVERRIDE_OR(...) SHMEMI_NEXT_ONE(__VA_ARGS__, ~)

// The routines of the 16-bit types are templates, so that they take the GPU runtime's types as well
// as our own without the runtime's headers. SHMEMI_HEAD comes before a function of any type name.
#ifdef __cplusplus
#define SHMEMI_ANY_HALVES(X, A) X(A, Half, _half) X(A, Half, _bfloat16)
#else
#define SHMEMI_ANY_HALVES(X, A)
#endif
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
#define SHMEMI_INIT_WITH_MPI_COMM (1 << 1)
#define SHMEMI_INIT_WITH_SHMEM (1 << 2)
#define SHMEMI_INIT_WITH_UNIQUEID (1 << 3)

// Raises an alignment to the least that the other library gives. A bad one stays, to be refused.
SHMEMI_FOR_BOTH size_t shmemi_raise_alignment(size_t alignment, size_t least) {
  return shmemi_is_pow2(alignment) && alignment < least ? least : alignment;
}

// From a kernel too, the whole job ends.
SHMEMI_FOR_BOTH void shmemi_exit_job(const char *routine, int status) {
#ifdef SHMEMI_IN_KERNEL
  shmemi_ask(routine, shmemi_request(SHMEMI_ASK_EXIT, NULL, 0, status));
#else
  (void)routine;
  shmem_global_exit(status);
#endif
}

// Every buffer that the GPU reaches can be the local side of a call, so registering one only checks
// the arguments. Both libraries use 1 for this error.
SHMEMI_FOR_BOTH int shmemi_check_buffer(const void *address, size_t size) {
  return address && size ? 0 : 1;
}

#endif
