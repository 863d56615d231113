/* One PE's share of a reduction or scan, which a kernel or the host carries out. */
#ifndef SHMEMI_ABI_REDUCTION_H
#define SHMEMI_ABI_REDUCTION_H

#include "members.h"

/* In lower case, so that macros can paste the name of a routine's operation. */
enum {
  SHMEMI_OP_and,
  SHMEMI_OP_or,
  SHMEMI_OP_xor,
  SHMEMI_OP_max,
  SHMEMI_OP_min,
  SHMEMI_OP_sum,
  SHMEMI_OP_prod,
  SHMEMI_OP_avg /* a floating-point sum, divided by the number of PEs before it is rounded */
};

/* SHMEMI_REAL is IEEE 754 of 2, 4 or 8 bytes. Only the host combines the last two. */
enum {
  SHMEMI_UNSIGNED,
  SHMEMI_SIGNED,
  SHMEMI_REAL,
  SHMEMI_BFLOAT,
  SHMEMI_LONG_DOUBLE,
  SHMEMI_COMPLEX
};

/* An operation on a type of element. */
typedef struct {
  uint8_t op, number, width;
} shmemi_reducer_t;

SHMEMI_ABI_SIZE(shmemi_reducer_t, 3);
SHMEMI_ABI_OFFSET(shmemi_reducer_t, op, 0);
SHMEMI_ABI_OFFSET(shmemi_reducer_t, number, 1);
SHMEMI_ABI_OFFSET(shmemi_reducer_t, width, 2);

/* These two are for C's integer types, float and double. The second is an initializer. */
#define SHMEMI_NUMBER_OF(T) \
  ((T)1 / 2 > 0 ? SHMEMI_REAL : (T)-1 < (T)1 ? SHMEMI_SIGNED : SHMEMI_UNSIGNED)
#define SHMEMI_REDUCER(op, T) \
  { SHMEMI_OP##op, SHMEMI_NUMBER_OF(T), sizeof(T) }

enum { SHMEMI_NUMBER_half = SHMEMI_REAL, SHMEMI_NUMBER_bfloat16 = SHMEMI_BFLOAT };
#define SHMEMI_REDUCER_half(op) \
  { SHMEMI_OP##op, SHMEMI_NUMBER_half, 2 }
#define SHMEMI_REDUCER_bfloat16(op) \
  { SHMEMI_OP##op, SHMEMI_NUMBER_bfloat16, 2 }

/* The 16-bit floating-point types are combined as floats, and rounded once at the end. */
SHMEMI_INLINE bool shmemi_reducer_widens(shmemi_reducer_t reducer) {
  return reducer.number >= SHMEMI_REAL && reducer.width == 2;
}

/* PEs may mix reducers with the same signature, such as sums of int and unsigned: they give the
 * same bits. */
SHMEMI_ALWAYS_INLINE uint32_t shmemi_reducer_signature(shmemi_reducer_t reducer) {
  if (reducer.op <= SHMEMI_OP_xor) return reducer.op;
  if (reducer.op >= SHMEMI_OP_sum && reducer.number == SHMEMI_SIGNED)
    reducer.number = SHMEMI_UNSIGNED;
  if (reducer.op != SHMEMI_OP_prod && reducer.number == SHMEMI_COMPLEX) {
    reducer.number = SHMEMI_REAL;
    reducer.width /= 2;
  }
  return reducer.op | (uint32_t)reducer.number << 3 | (uint32_t)reducer.width << 6;
}

/* Who gets which result. */
typedef enum {
  SHMEMI_TO_ALL,    /* every PE gets the total */
  SHMEMI_TO_SELF,   /* only this PE does */
  SHMEMI_INCLUSIVE, /* each PE gets the total of the ranks up to its own */
  SHMEMI_EXCLUSIVE, /* each PE gets the total of the ranks before its own */
  SHMEMI_AS_TOTALS  /* the host gets running totals to go on with, which hold floats if the type
                       widens */
} shmemi_delivery_t;

/* Combines size bytes at source of all members, in the order of their ranks. No other PE touches
 * these bytes of anyone's buffers meanwhile, so dest may be source. */
typedef struct {
  char *dest;
  const char *source;
  uint64_t size;
  shmemi_members_t members;
  shmemi_delivery_t delivery;
  shmemi_reducer_t reducer;
} shmemi_reduction_t;

SHMEMI_ABI_SIZE(shmemi_reduction_t, 48);
SHMEMI_ABI_OFFSET(shmemi_reduction_t, dest, 0);
SHMEMI_ABI_OFFSET(shmemi_reduction_t, source, 8);
SHMEMI_ABI_OFFSET(shmemi_reduction_t, size, 16);
SHMEMI_ABI_OFFSET(shmemi_reduction_t, members, 24);
SHMEMI_ABI_OFFSET(shmemi_reduction_t, delivery, 36);
SHMEMI_ABI_OFFSET(shmemi_reduction_t, reducer, 40);

SHMEMI_ALWAYS_INLINE bool shmemi_overlap(const void *a, size_t a_size, const void *b,
                                         size_t b_size) {
  return a_size && b_size &&
         ((uintptr_t)a - (uintptr_t)b < b_size || (uintptr_t)b - (uintptr_t)a < a_size);
}

/* Whether PEs can carry out their shares side by side. given is the size of the source. */
SHMEMI_ALWAYS_INLINE bool shmemi_overlap_is_usual(shmemi_reduction_t whole, size_t given,
                                                  int rank) {
  size_t distance = (uintptr_t)whole.dest - (uintptr_t)whole.source;
  return !distance || (whole.delivery == SHMEMI_TO_SELF && distance == (size_t)rank * whole.size) ||
         !shmemi_overlap(whole.dest, whole.size, whole.source, given);
}

/* The share that a rank carries out, of a whole call. A reduce-scatter gives the size of one PE's
 * result. In place, that result first replaces the PE's own part of source, since the others are
 * still reading the rest. */
SHMEMI_ALWAYS_INLINE shmemi_reduction_t shmemi_share_of(shmemi_reduction_t whole, int rank) {
  enum { LINE = 64 }; /* holds whole elements of every type */
  if (whole.delivery == SHMEMI_TO_SELF) {
    if (whole.dest == whole.source) whole.dest += (size_t)rank * whole.size;
    whole.source += (size_t)rank * whole.size;
    return whole;
  }
  /* A division of 64 bits would cost a kernel a call. This slice is larger by 1% at most. */
  uint32_t part = (uint32_t)0x80000000U / (uint32_t)whole.members.size + 1;
  uint64_t slice = (whole.size >> 31) * part + ((whole.size & 0x7fffffffU) * part >> 31);
  if (slice * (uint64_t)whole.members.size < whole.size) slice++;
  slice = shmemi_round_up(slice, LINE);
  uint64_t start = shmemi_min(slice * (uint64_t)rank, whole.size);
  whole.dest += start;
  whole.source += start;
  whole.size = shmemi_min(slice, whole.size - start);
  return whole;
}

#endif
