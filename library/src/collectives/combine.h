/* The operations of reductions, for each type: combine_long_sum and so on. */
#ifndef COLLECTIVES_COMBINE_H
#define COLLECTIVES_COMBINE_H

#include <shmem.h>

typedef struct {
  /* total[i] = total[i] op more[i], over size bytes that do not overlap. */
  void (*apply)(void *total, const void *more, size_t size);
  const char *name;
} combine_t;

/* clang-format off */
#define COMBINE_BITWISE(X, op) SHMEMI_BITWISE_TYPES(X, op) SHMEMI_OLD_INTEGERS(X, op)
#define COMBINE_ALL(X) \
  COMBINE_BITWISE(X, _and) COMBINE_BITWISE(X, _or) COMBINE_BITWISE(X, _xor) \
  SHMEMI_RMA_TYPES(X, _max) SHMEMI_RMA_TYPES(X, _min) \
  SHMEMI_ARITHMETIC_TYPES(X, _sum) SHMEMI_ARITHMETIC_TYPES(X, _prod)

#define COMBINE_DECLARE(op, T, N) extern const combine_t combine##N##op;
COMBINE_ALL(COMBINE_DECLARE)
/* clang-format on */

#endif
