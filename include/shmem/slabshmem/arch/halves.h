/* Conversions between float and the 16-bit floating-point types. They round to the nearest value,
 * and to the even one on a tie, so that the CPU and every GPU give the same bits for a number. */
#ifndef SHMEMI_ARCH_HALVES_H
#define SHMEMI_ARCH_HALVES_H

#include "portable.h"

SHMEMI_ALWAYS_INLINE float shmemi_float_of(uint32_t bits) {
  float value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

SHMEMI_ALWAYS_INLINE uint32_t shmemi_float_bits(float value) {
  uint32_t bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return bits;
}

/* Every NaN narrows to this one, as on NVIDIA's GPUs. */
enum { SHMEMI_NARROW_NAN = 0x7fff };

SHMEMI_ALWAYS_INLINE float shmemi_widen_bfloat16(uint16_t bits) {
  return shmemi_float_of((uint32_t)bits << 16);
}

SHMEMI_ALWAYS_INLINE uint16_t shmemi_narrow_to_bfloat16(float value) {
  uint32_t bits = shmemi_float_bits(value);
  if ((bits & 0x7fffffffU) > 0x7f800000U) return SHMEMI_NARROW_NAN;
  return (uint16_t)((bits + 0x7fffU + (bits >> 16 & 1)) >> 16);
}

SHMEMI_ALWAYS_INLINE float shmemi_widen_half(uint16_t bits) {
#ifdef SHMEMI_ON_CUDA
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
#else
  uint32_t magnitude = bits & 0x7fffU;
  uint32_t wide = magnitude < 0x400    ? shmemi_float_bits((float)magnitude / (1 << 24))
                  : magnitude < 0x7c00 ? (magnitude << 13) + ((127 - 15) << 23)
                                       : magnitude << 13 | 0x7f800000U;
  return shmemi_float_of(wide | (uint32_t)(bits & 0x8000U) << 16);
#endif
}

SHMEMI_ALWAYS_INLINE uint16_t shmemi_narrow_to_half(float value) {
#ifdef SHMEMI_ON_CUDA
  uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
#else
  uint32_t sign = shmemi_float_bits(value) >> 16 & 0x8000U;
  uint32_t wide = shmemi_float_bits(value) & 0x7fffffffU;
  if (wide > 0x7f800000U) return SHMEMI_NARROW_NAN;
  /* Below the least normal half. The last bit of a float near 0.5 is worth 2^-24, like that of such
   * a half, so the addition does the rounding. */
  if (wide < (127 - 14) << 23)
    return (uint16_t)(sign | (shmemi_float_bits(shmemi_float_of(wide) + 0.5F) & 0x7ffU));
  uint32_t rounded = (wide - ((127 - 15) << 23) + 0xfffU + (wide >> 13 & 1)) >> 13;
  return (uint16_t)(sign | shmemi_min32(rounded, 0x7c00));
#endif
}

#endif
