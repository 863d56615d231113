/* What lets one C source serve C, C++, CUDA and HIP: function qualifiers and bit operations. */
#ifndef SHMEMI_ARCH_PORTABLE_H
#define SHMEMI_ARCH_PORTABLE_H

#include "../api/integers.h"

#ifndef SHMEMI_RUN_TIME_COMPILER
#include <assert.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#if defined(__HIP__)
#include <hip/hip_runtime.h>
#endif
#endif

#ifdef __CUDACC_RTC__
#define __builtin_memcpy memcpy
#endif

#if defined(__CUDACC__) || defined(__HIP__)
#define SHMEMI_GPU_COMPILER 1
#define SHMEMI_ANYWHERE __host__ __device__
#else
#define SHMEMI_ANYWHERE
#endif

#if defined(__CUDA_ARCH__)
#define SHMEMI_ON_CUDA 1
#elif defined(__HIP_DEVICE_COMPILE__)
#define SHMEMI_ON_HIP 1
#else
#define SHMEMI_ON_CPU 1
#endif

#define SHMEMI_INLINE static inline SHMEMI_ANYWHERE
/* Always inlined. On a GPU a call adds the callee's registers to the kernel's, and code that asks
 * which lanes are here could mix those of different callers. */
#define SHMEMI_ALWAYS_INLINE __attribute__((always_inline)) SHMEMI_INLINE
/* The same, but a call on HIP, whose compiler cannot structure so many loops inside a caller's. */
#ifdef SHMEMI_ON_HIP
#define SHMEMI_LARGE_INLINE __attribute__((noinline)) SHMEMI_INLINE
#else
#define SHMEMI_LARGE_INLINE SHMEMI_ALWAYS_INLINE
#endif
/* For rare paths that need few registers. */
#if defined(__CUDACC__)
#define SHMEMI_NOINLINE static __noinline__ __attribute__((unused)) SHMEMI_ANYWHERE
#else
#define SHMEMI_NOINLINE static __attribute__((noinline, unused)) SHMEMI_ANYWHERE
#endif

/* For what stops a kernel. HIP's compiler is not told, since ROCm 5's crashes on a kernel with
 * many such exits. */
#ifdef SHMEMI_ON_HIP
#define SHMEMI_NORETURN
#define SHMEMI_UNREACHABLE() (void)0
#else
#define SHMEMI_NORETURN __attribute__((noreturn))
#define SHMEMI_UNREACHABLE() __builtin_unreachable()
#endif

/* An invariant of the library's own, never a check of the program's input. It is checked in Debug
 * builds and in the unit tests, and costs nothing elsewhere. */
#ifdef SHMEMI_DEBUG
#define SHMEMI_ASSERT(condition) ((condition) ? (void)0 : SHMEMI_ASSERT_FAILED(#condition))
#else
#define SHMEMI_ASSERT(condition) ((void)sizeof(!(condition)))
#endif
#ifdef SHMEMI_ON_CPU
#define SHMEMI_ASSERT_FAILED(text) \
  (fprintf(stderr, "slabshmem: %s:%d: invariant broken: %s\n", __FILE__, __LINE__, text), abort())
#else
#define SHMEMI_ASSERT_FAILED(text) assert(!text)
#endif

/* Unrolling a slow path would only cost registers. */
#if !defined(SHMEMI_NO_UNROLL) && defined(SHMEMI_ON_CPU)
#define SHMEMI_NO_UNROLL
#elif !defined(SHMEMI_NO_UNROLL)
#define SHMEMI_NO_UNROLL _Pragma("unroll 1")
#endif

#define SHMEMI_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define SHMEMI_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* The same value, which the compiler cannot know before this place. What slow paths compute from
 * it is then not hoisted out of their loops, where it would take registers from the whole kernel.
 */
SHMEMI_INLINE uint32_t shmemi_opaque(uint32_t value) {
#ifdef SHMEMI_ON_CUDA
  asm volatile("" : "+r"(value));
#endif
  return value;
}

/* The same, but hidden from CUDA's assembler too, which hoists as well. It takes three
 * instructions, so it is for slow paths. The mask of active lanes is never 0. */
SHMEMI_INLINE uint32_t shmemi_no_hoist(uint32_t value) {
#ifdef SHMEMI_ON_CUDA
  asm volatile(
      "{ .reg .b32 lanes; .reg .pred any; activemask.b32 lanes;"
      "setp.ne.u32 any, lanes, 0; selp.b32 %0, %0, 0, any; }"
      : "+r"(value));
#endif
  return value;
}

SHMEMI_INLINE uint64_t shmemi_no_hoist64(uint64_t value) {
  return (uint64_t)shmemi_no_hoist((uint32_t)(value >> 32)) << 32 |
         shmemi_no_hoist((uint32_t)value);
}

/* bits must not be 0 for these two. */
SHMEMI_INLINE unsigned shmemi_lowest_bit(uint64_t bits) {
#ifdef SHMEMI_ON_CUDA
  return (unsigned)__ffsll((long long)bits) - 1;
#else
  return (unsigned)__builtin_ctzll(bits);
#endif
}

SHMEMI_INLINE unsigned shmemi_highest_bit(uint64_t bits) {
#ifdef SHMEMI_ON_CUDA
  return 63 - (unsigned)__clzll((long long)bits);
#else
  return 63 - (unsigned)__builtin_clzll(bits);
#endif
}

SHMEMI_INLINE unsigned shmemi_count_bits(uint64_t bits) {
#ifdef SHMEMI_ON_CUDA
  return (unsigned)__popcll(bits);
#else
  return (unsigned)__builtin_popcountll(bits);
#endif
}

SHMEMI_INLINE uint64_t shmemi_bit(unsigned index) { return (uint64_t)1 << index; }

SHMEMI_INLINE uint64_t shmemi_low_bits(unsigned count) {
  return count >= 64 ? ~(uint64_t)0 : shmemi_bit(count) - 1;
}

SHMEMI_INLINE unsigned shmemi_highest_bit32(uint32_t bits) {
#ifdef SHMEMI_ON_CUDA
  unsigned index;
  asm("bfind.u32 %0, %1;" : "=r"(index) : "r"(bits));
  return index;
#else
  return 31 - (unsigned)__builtin_clz(bits);
#endif
}

/* Right if value is a multiple of divisor, and less than 2^20 times it. A GPU has no instruction
 * that divides integers. */
SHMEMI_INLINE uint32_t shmemi_divide_exactly(uint32_t value, uint32_t divisor) {
#ifdef SHMEMI_ON_CUDA
  /* The sum leaves the rounded quotient in the low bits, which saves a slow conversion. */
  float reciprocal;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"((float)divisor));
  return __float_as_uint(__fmaf_rn((float)value, reciprocal, 8388608.0F)) & 0x7fffff;
#else
  return value / divisor;
#endif
}

/* For estimates: it may be off by one, or by a millionth. */
SHMEMI_INLINE uint32_t shmemi_divide_roughly(uint32_t value, uint32_t divisor) {
#ifdef SHMEMI_ON_CUDA
  return __float2uint_rz(__fdividef((float)value + 0.5F, (float)divisor));
#else
  return value / divisor;
#endif
}

SHMEMI_INLINE unsigned shmemi_log2_up(uint64_t value) {
  return value <= 1 ? 0 : shmemi_highest_bit(value - 1) + 1;
}

SHMEMI_INLINE bool shmemi_is_pow2(uint64_t value) { return value && !(value & (value - 1)); }

SHMEMI_INLINE uint64_t shmemi_round_up(uint64_t value, uint64_t pow2) {
  return (value + pow2 - 1) & ~(pow2 - 1);
}

SHMEMI_INLINE uint64_t shmemi_min(uint64_t a, uint64_t b) { return a < b ? a : b; }
SHMEMI_INLINE uint64_t shmemi_max(uint64_t a, uint64_t b) { return a > b ? a : b; }
SHMEMI_INLINE uint32_t shmemi_max32(uint32_t a, uint32_t b) { return a > b ? a : b; }
SHMEMI_INLINE uint32_t shmemi_min32(uint32_t a, uint32_t b) { return a < b ? a : b; }

#endif
