/* The specification's tables of types. Each list calls X(A, type, _name) for its entries.
 * Lists named DISTINCT hold no two names of one C type, as _Generic and overloading demand. */
#ifndef SHMEMI_API_TYPES_H
#define SHMEMI_API_TYPES_H

/* clang-format off */
#define SHMEMI_SIGNED_WORDS(X, A) X(A, int, _int) X(A, long, _long) X(A, long long, _longlong)
#define SHMEMI_UNSIGNED_WORDS(X, A) \
  X(A, unsigned int, _uint) X(A, unsigned long, _ulong) X(A, unsigned long long, _ulonglong)
#define SHMEMI_FLOATS(X, A) X(A, float, _float) X(A, double, _double)
#define SHMEMI_REALS(X, A) SHMEMI_FLOATS(X, A) X(A, long double, _longdouble)
#define SHMEMI_COMPLEXES(X, A) X(A, float _Complex, _complexf) X(A, double _Complex, _complexd)
#define SHMEMI_CHARS(X, A) X(A, char, _char) X(A, signed char, _schar) X(A, unsigned char, _uchar)
#define SHMEMI_SHORTS(X, A) X(A, short, _short) X(A, unsigned short, _ushort)
#define SHMEMI_EXACT_SIGNED(X, A) X(A, int32_t, _int32) X(A, int64_t, _int64)
#define SHMEMI_EXACT_UNSIGNED(X, A) X(A, uint32_t, _uint32) X(A, uint64_t, _uint64)
#define SHMEMI_NARROW_SIGNED(X, A) X(A, int8_t, _int8) X(A, int16_t, _int16)
#define SHMEMI_NARROW_UNSIGNED(X, A) X(A, uint8_t, _uint8) X(A, uint16_t, _uint16)
#define SHMEMI_WORD_ALIASES(X, A) \
  SHMEMI_EXACT_SIGNED(X, A) SHMEMI_EXACT_UNSIGNED(X, A) \
  X(A, size_t, _size) X(A, ptrdiff_t, _ptrdiff)

#define SHMEMI_DISTINCT_AMO(X, A) SHMEMI_SIGNED_WORDS(X, A) SHMEMI_UNSIGNED_WORDS(X, A)
#define SHMEMI_AMO_TYPES(X, A) SHMEMI_DISTINCT_AMO(X, A) SHMEMI_WORD_ALIASES(X, A)

#define SHMEMI_DISTINCT_EXTENDED_AMO(X, A) SHMEMI_DISTINCT_AMO(X, A) SHMEMI_FLOATS(X, A)
#define SHMEMI_EXTENDED_AMO_TYPES(X, A) SHMEMI_AMO_TYPES(X, A) SHMEMI_FLOATS(X, A)

#define SHMEMI_DISTINCT_BITWISE_AMO(X, A) SHMEMI_UNSIGNED_WORDS(X, A) SHMEMI_EXACT_SIGNED(X, A)
#define SHMEMI_BITWISE_AMO_TYPES(X, A) SHMEMI_DISTINCT_BITWISE_AMO(X, A) SHMEMI_EXACT_UNSIGNED(X, A)

#define SHMEMI_DISTINCT_WAIT(X, A) SHMEMI_DISTINCT_AMO(X, A) SHMEMI_SHORTS(X, A)
#define SHMEMI_WAIT_TYPES(X, A) SHMEMI_AMO_TYPES(X, A) SHMEMI_SHORTS(X, A)

#define SHMEMI_DISTINCT_RMA(X, A) \
  SHMEMI_DISTINCT_WAIT(X, A) SHMEMI_REALS(X, A) SHMEMI_CHARS(X, A)
#define SHMEMI_RMA_TYPES(X, A) \
  SHMEMI_DISTINCT_RMA(X, A) SHMEMI_WORD_ALIASES(X, A) \
  SHMEMI_NARROW_SIGNED(X, A) SHMEMI_NARROW_UNSIGNED(X, A)

/* GPUs have no long double. */
#define SHMEMI_KERNEL_TYPES(X, A) \
  SHMEMI_WAIT_TYPES(X, A) SHMEMI_FLOATS(X, A) SHMEMI_CHARS(X, A) \
  SHMEMI_NARROW_SIGNED(X, A) SHMEMI_NARROW_UNSIGNED(X, A)
#define SHMEMI_DISTINCT_ARITHMETIC(X, A) SHMEMI_DISTINCT_RMA(X, A) SHMEMI_COMPLEXES(X, A)
#define SHMEMI_ARITHMETIC_TYPES(X, A) SHMEMI_RMA_TYPES(X, A) SHMEMI_COMPLEXES(X, A)

#define SHMEMI_DISTINCT_BITWISE(X, A) \
  SHMEMI_DISTINCT_BITWISE_AMO(X, A) SHMEMI_NARROW_SIGNED(X, A) \
  X(A, unsigned char, _uchar) X(A, unsigned short, _ushort)
#define SHMEMI_BITWISE_TYPES(X, A) \
  SHMEMI_DISTINCT_BITWISE(X, A) SHMEMI_NARROW_UNSIGNED(X, A) SHMEMI_EXACT_UNSIGNED(X, A) \
  X(A, size_t, _size)

/* The 16-bit floating-point types of <shmemx.h>. */
#define SHMEMI_HALVES(X, A) X(A, shmemx_half_t, _half) X(A, shmemx_bfloat16_t, _bfloat16)

/* Types of the deprecated routines. */
#define SHMEMI_OLD_INTEGERS(X, A) X(A, short, _short) SHMEMI_SIGNED_WORDS(X, A)
#define SHMEMI_OLD_ORDERED(X, A) SHMEMI_OLD_INTEGERS(X, A) SHMEMI_REALS(X, A)
#define SHMEMI_OLD_ARITHMETIC(X, A) SHMEMI_OLD_ORDERED(X, A) SHMEMI_COMPLEXES(X, A)

/* The operations of reductions, as X(_op, type, _name). */
#define SHMEMI_ARITHMETIC_OPS(X, T, N) X(_max, T, N) X(_min, T, N) X(_sum, T, N) X(_prod, T, N)
#define SHMEMI_BITWISE_OPS(X, T, N) X(_and, T, N) X(_or, T, N) X(_xor, T, N)

/* Element widths in bits, as X(bits). */
#define SHMEMI_RMA_WIDTHS(X) X(8) X(16) X(32) X(64) X(128)
#define SHMEMI_OLD_WIDTHS(X) X(32) X(64)
/* clang-format on */

#endif
