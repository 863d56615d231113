/* The C library's integer types, or what stands in for them in NVRTC and hipRTC, which compile
 * kernels at run time and have no system headers. */
#ifndef SHMEMI_API_INTEGERS_H
#define SHMEMI_API_INTEGERS_H

#if !defined(__CUDACC_RTC__) && !defined(__HIPCC_RTC__)
#include <stddef.h>
#include <stdint.h>
#else
#define SHMEMI_RUN_TIME_COMPILER 1

/* These match the compilers' own headers, so a kernel may include those too. */
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t;
typedef uint64_t uintptr_t;
typedef decltype((char *)0 - (char *)0) ptrdiff_t;

#ifndef NULL
#define NULL 0
#endif
#ifndef UINT32_MAX
#define UINT32_MAX 0xffffffffU
#endif
#ifndef UINT64_MAX
#define UINT64_MAX 0xffffffffffffffffULL
#endif
#ifndef SIZE_MAX
#define SIZE_MAX (~(size_t)0)
#endif
#endif

#endif
