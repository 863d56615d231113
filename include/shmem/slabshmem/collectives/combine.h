/* The arithmetic of reductions, on all the elements in a word at once. In a program's kernel the
 * reducer is a constant, so only its own operation is compiled. */
#ifndef SHMEMI_COLLECTIVES_COMBINE_H
#define SHMEMI_COLLECTIVES_COMBINE_H

#include "../abi/reduction.h"
#include "../arch/halves.h"
#include "../comm/copy.h"

/* Runs a statement in which `constant` is the reducer. The library's own kernels learn theirs at
 * run time, and define this as a switch with a case for each. */
#ifndef SHMEMI_WITH_CONSTANT_REDUCER
#define SHMEMI_WITH_CONSTANT_REDUCER(reducer, ...) \
  do {                                             \
    const shmemi_reducer_t constant = (reducer);   \
    __VA_ARGS__;                                   \
  } while (0)
#endif

#define SHMEMI_ARITHMETIC(op, a, b)                   \
  ((op) == SHMEMI_OP_sum    ? (a) + (b)               \
   : (op) == SHMEMI_OP_prod ? (a) * (b)               \
   : (op) == SHMEMI_OP_max  ? ((b) > (a) ? (b) : (a)) \
                            : ((b) < (a) ? (b) : (a)))

/* A NaN wins a max or a min. Its bits show it, even where the compiler assumes that there is none.
 */
#define SHMEMI_PASS_ON_NAN(op, a, b, magnitude, infinity)                  \
  if ((op) <= SHMEMI_OP_min && ((b) & (magnitude)) > (infinity)) return b; \
  if ((op) <= SHMEMI_OP_min && ((a) & (magnitude)) > (infinity)) return a

/* With its sign bit flipped, a signed number compares as an unsigned one. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_sign_flip(shmemi_reducer_t reducer, uint32_t bits) {
  bool compares = reducer.op == SHMEMI_OP_max || reducer.op == SHMEMI_OP_min;
  return (uint64_t)(compares && reducer.number == SHMEMI_SIGNED) << (bits - 1);
}

SHMEMI_ALWAYS_INLINE uint32_t shmemi_combine_integers(shmemi_reducer_t reducer, uint32_t a,
                                                      uint32_t b, uint32_t bits) {
  uint32_t mask = (uint32_t)shmemi_low_bits(bits);
  uint32_t flip = (uint32_t)shmemi_sign_flip(reducer, bits);
  uint32_t result = 0;
  SHMEMI_UNROLL
  for (uint32_t shift = 0; shift < 32; shift += bits) {
    uint32_t x = (a >> shift & mask) ^ flip;
    uint32_t y = (b >> shift & mask) ^ flip;
    result |= ((SHMEMI_ARITHMETIC(reducer.op, x, y) ^ flip) & mask) << shift;
  }
  return result;
}

/* For elements of up to 4 bytes. Those of the 16-bit floating-point types have been widened. */
SHMEMI_ALWAYS_INLINE uint32_t shmemi_combine32(shmemi_reducer_t reducer, uint32_t a, uint32_t b) {
  if (reducer.number >= SHMEMI_REAL) {
    SHMEMI_PASS_ON_NAN(reducer.op, a, b, 0x7fffffffU, 0x7f800000U);
    return shmemi_float_bits(SHMEMI_ARITHMETIC(reducer.op, shmemi_float_of(a), shmemi_float_of(b)));
  }
  if (reducer.width == 4) return shmemi_combine_integers(reducer, a, b, 32);
  return reducer.width == 2 ? shmemi_combine_integers(reducer, a, b, 16)
                            : shmemi_combine_integers(reducer, a, b, 8);
}

SHMEMI_ALWAYS_INLINE uint64_t shmemi_combine64(shmemi_reducer_t reducer, uint64_t a, uint64_t b) {
  if (reducer.op <= SHMEMI_OP_xor)
    return reducer.op == SHMEMI_OP_and ? a & b : reducer.op == SHMEMI_OP_or ? a | b : a ^ b;
  if (reducer.width < 8)
    return shmemi_combine32(reducer, (uint32_t)a, (uint32_t)b) |
           (uint64_t)shmemi_combine32(reducer, (uint32_t)(a >> 32), (uint32_t)(b >> 32)) << 32;
  if (reducer.number == SHMEMI_REAL) {
    SHMEMI_PASS_ON_NAN(reducer.op, a, b, UINT64_MAX >> 1, (uint64_t)0x7ff << 52);
    double x;
    double y;
    __builtin_memcpy(&x, &a, sizeof x);
    __builtin_memcpy(&y, &b, sizeof y);
    x = SHMEMI_ARITHMETIC(reducer.op, x, y);
    __builtin_memcpy(&a, &x, sizeof x);
    return a;
  }
  uint64_t flip = shmemi_sign_flip(reducer, 64);
  return SHMEMI_ARITHMETIC(reducer.op, a ^ flip, b ^ flip) ^ flip;
}

SHMEMI_ALWAYS_INLINE uint64_t shmemi_widen_pair(shmemi_reducer_t reducer, uint32_t pair) {
  uint16_t low = (uint16_t)pair;
  uint16_t high = (uint16_t)(pair >> 16);
  bool is_half = reducer.number == SHMEMI_REAL;
  return shmemi_float_bits(is_half ? shmemi_widen_half(low) : shmemi_widen_bfloat16(low)) |
         (uint64_t)shmemi_float_bits(is_half ? shmemi_widen_half(high)
                                             : shmemi_widen_bfloat16(high))
             << 32;
}

SHMEMI_ALWAYS_INLINE uint32_t shmemi_narrow_pair(shmemi_reducer_t reducer, uint64_t pair) {
  float low = shmemi_float_of((uint32_t)pair);
  float high = shmemi_float_of((uint32_t)(pair >> 32));
#if defined(SHMEMI_ON_CUDA) && __CUDA_ARCH__ >= 800
  uint32_t bits;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  if (reducer.number == SHMEMI_BFLOAT) return bits;
#endif
  return reducer.number == SHMEMI_REAL
             ? shmemi_narrow_to_half(low) | (uint32_t)shmemi_narrow_to_half(high) << 16
             : shmemi_narrow_to_bfloat16(low) | (uint32_t)shmemi_narrow_to_bfloat16(high) << 16;
}

/* A running total is one unit. That stands for 16 bytes of data, or for 8 if they are widened. */
SHMEMI_ALWAYS_INLINE uint32_t shmemi_bytes_per_total(shmemi_reducer_t reducer) {
  return shmemi_reducer_widens(reducer) ? 8 : 16;
}

/* Adds data to a running total, or starts one with it. */
SHMEMI_ALWAYS_INLINE shmemi_unit_t shmemi_accumulate(shmemi_reducer_t reducer, shmemi_unit_t total,
                                                     shmemi_unit_t data, bool is_first) {
  if (shmemi_reducer_widens(reducer)) {
    data.high = shmemi_widen_pair(reducer, (uint32_t)(data.low >> 32));
    data.low = shmemi_widen_pair(reducer, (uint32_t)data.low);
  }
  if (is_first) return data;
  total.low = shmemi_combine64(reducer, total.low, data.low);
  total.high = shmemi_combine64(reducer, total.high, data.high);
  return total;
}

SHMEMI_ALWAYS_INLINE void shmemi_accumulate_all(shmemi_reducer_t reducer, shmemi_unit_t *totals,
                                                const shmemi_unit_t *data, uint32_t count,
                                                bool is_first) {
  SHMEMI_UNROLL
  for (uint32_t k = 0; k < count; k++)
    totals[k] = shmemi_accumulate(reducer, totals[k], data[k], is_first);
}

SHMEMI_ALWAYS_INLINE uint64_t shmemi_divide(shmemi_reducer_t reducer, uint64_t word, int divisor) {
  if (reducer.width == 8) {
    double value;
    __builtin_memcpy(&value, &word, sizeof value);
    value /= divisor;
    __builtin_memcpy(&word, &value, sizeof value);
    return word;
  }
  return shmemi_float_bits(shmemi_float_of((uint32_t)word) / (float)divisor) |
         (uint64_t)shmemi_float_bits(shmemi_float_of((uint32_t)(word >> 32)) / (float)divisor)
             << 32;
}

/* The data that the running total of so many PEs stands for. */
SHMEMI_ALWAYS_INLINE shmemi_unit_t shmemi_result(shmemi_reducer_t reducer, shmemi_unit_t total,
                                                 int pes) {
  if (reducer.op == SHMEMI_OP_avg) {
    total.low = shmemi_divide(reducer, total.low, pes);
    total.high = shmemi_divide(reducer, total.high, pes);
  }
  if (shmemi_reducer_widens(reducer))
    total.low = shmemi_narrow_pair(reducer, total.low) |
                (uint64_t)shmemi_narrow_pair(reducer, total.high) << 32;
  return total;
}

#endif
