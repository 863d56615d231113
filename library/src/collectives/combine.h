/* The operations of reductions on the CPU, for each type: combine_long_sum and so on. */
#ifndef COLLECTIVES_COMBINE_H
#define COLLECTIVES_COMBINE_H

#include <shmem.h>
#include <slabshmem/abi/reduction.h>
#include <string.h>

/* A running total has the type of the data, but holds floats for the 16-bit floating-point types.
 */
enum { MOST_WIDENING = 2 };

typedef struct {
  /* total[i] = total[i] op more[i], over two running totals of size bytes that do not overlap. */
  void (*apply)(void *total, const void *more, size_t size);
  shmemi_reducer_t reducer; /* the same operation, for a kernel */
} combine_t;

/* clang-format off */
#define COMBINE_BITWISE(X, op) SHMEMI_BITWISE_TYPES(X, op) SHMEMI_OLD_INTEGERS(X, op)
#define COMBINE_ORDERED(X, op) SHMEMI_KERNEL_TYPES(X, op)
#define COMBINE_NUMBERS(X) \
  COMBINE_BITWISE(X, _and) COMBINE_BITWISE(X, _or) COMBINE_BITWISE(X, _xor) \
  COMBINE_ORDERED(X, _max) COMBINE_ORDERED(X, _min) COMBINE_ORDERED(X, _sum) COMBINE_ORDERED(X, _prod)
#define COMBINE_HOST_ONLY(X) \
  SHMEMI_ARITHMETIC_OPS(X, long double, _longdouble) SHMEMI_COMPLEXES(X, _sum) SHMEMI_COMPLEXES(X, _prod)
#define COMBINE_HALVES(X) SHMEMI_HALVES(X, _max) SHMEMI_HALVES(X, _min) SHMEMI_HALVES(X, _sum) SHMEMI_HALVES(X, _prod)

#define COMBINE_DECLARE(op, T, N) extern const combine_t combine##N##op;
COMBINE_NUMBERS(COMBINE_DECLARE) COMBINE_HOST_ONLY(COMBINE_DECLARE) COMBINE_HALVES(COMBINE_DECLARE)

    /* clang-format on */

    /* NULL if the type lacks the operation. */
    const combine_t *combine_for(shmemi_reducer_t reducer);

void combine_widened(const combine_t *combine, float *total, const uint16_t *data, size_t count,
                     bool is_first);
void combine_narrow(const combine_t *combine, uint16_t *data, const float *total, size_t count);

void combine_divide(const combine_t *combine, void *total, size_t size, int pes);

/* A PE's result combines the first so many ranks. */
static inline int combine_ranks(shmemi_delivery_t delivery, int rank, int size) {
  return delivery <= SHMEMI_TO_SELF ? size : rank + (delivery == SHMEMI_INCLUSIVE);
}

/* The size of the running total for this much data. */
static inline size_t combine_total_size(const combine_t *combine, size_t size) {
  return shmemi_reducer_widens(combine->reducer) ? MOST_WIDENING * size : size;
}

/* Adds size bytes of data to a running total, or starts one with them. */
static inline void combine_accumulate(const combine_t *combine, void *total, const void *data,
                                      size_t size, bool is_first) {
  if (shmemi_reducer_widens(combine->reducer))
    combine_widened(combine, total, data, size / sizeof(uint16_t), is_first);
  else if (is_first)
    memcpy(total, data, size);
  else
    combine->apply(total, data, size);
}

/* Ends a running total over so many PEs, and gives the size bytes of data that it stands for: the
 * total itself, or a copy in room. */
static inline const void *combine_result(const combine_t *combine, void *total, void *room,
                                         size_t size, int pes) {
  if (combine->reducer.op == SHMEMI_OP_avg)
    combine_divide(combine, total, combine_total_size(combine, size), pes);
  if (!shmemi_reducer_widens(combine->reducer)) return total;
  combine_narrow(combine, room, total, size / sizeof(uint16_t));
  return room;
}

#endif
