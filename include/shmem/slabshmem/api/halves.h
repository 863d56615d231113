/* The 16-bit floating-point types. C only stores them; C++ may pass its GPU runtime's own. */
#ifndef SHMEMI_API_HALVES_H
#define SHMEMI_API_HALVES_H

#include "integers.h"

/* IEEE 754 binary16. */
typedef struct {
  uint16_t bits;
} shmemx_half_t;

/* The upper half of a float. */
typedef struct {
  uint16_t bits;
} shmemx_bfloat16_t;

/* The runtime's types, as a list like those of types.h. They are only declared, since their
 * headers are slow to compile. */
/* clang-format off */
#ifdef __cplusplus
struct __half;
#if defined(__HIP__) || defined(__HIP_PLATFORM_AMD__)
struct hip_bfloat16;
struct __hip_bfloat16;
#define SHMEMI_RUNTIME_HALVES(X, A) X(A, __half, _half) X(A, hip_bfloat16, _bfloat16) X(A, __hip_bfloat16, _bfloat16)
#else
struct __nv_bfloat16;
#define SHMEMI_RUNTIME_HALVES(X, A) X(A, __half, _half) X(A, __nv_bfloat16, _bfloat16)
#endif
#endif
/* clang-format on */

#endif
