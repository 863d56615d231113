// Turns a reducer that is known only at run time into a constant. Without this, the compiler
// computes every operation on every type and selects one, which makes a reduction several times
// slower.
#ifndef GPU_KERNELS_CONSTANT_REDUCER_H
#define GPU_KERNELS_CONSTANT_REDUCER_H

#include <slabshmem/abi/reduction.h>

template <uint8_t OP, uint8_t NUMBER, typename Body>
SHMEMI_ALWAYS_INLINE void with_constant_width(uint8_t width, Body body) {
  if (width == 4)
    body({OP, NUMBER, 4});
  else if (width == 8)
    body({OP, NUMBER, 8});
  else if (width == 2 || NUMBER == SHMEMI_REAL)
    body({OP, NUMBER, 2});
  else
    body({OP, NUMBER, 1});
}

// The sign matters only to comparisons.
template <uint8_t OP, typename Body>
SHMEMI_ALWAYS_INLINE void with_constant_type(shmemi_reducer_t reducer, Body body) {
  if (reducer.number == SHMEMI_REAL)
    with_constant_width<OP, SHMEMI_REAL>(reducer.width, body);
  else if (reducer.number == SHMEMI_BFLOAT)
    body({OP, SHMEMI_BFLOAT, 2});
  else if ((OP == SHMEMI_OP_max || OP == SHMEMI_OP_min) && reducer.number == SHMEMI_SIGNED)
    with_constant_width<OP, SHMEMI_SIGNED>(reducer.width, body);
  else
    with_constant_width<OP, SHMEMI_UNSIGNED>(reducer.width, body);
}

template <typename Body>
SHMEMI_ALWAYS_INLINE void with_constant_reducer(shmemi_reducer_t reducer, Body body) {
  switch (reducer.op) {
    case SHMEMI_OP_avg:  // it differs only in the result
    case SHMEMI_OP_sum: with_constant_type<SHMEMI_OP_sum>(reducer, body); break;
    case SHMEMI_OP_max: with_constant_type<SHMEMI_OP_max>(reducer, body); break;
    case SHMEMI_OP_min: with_constant_type<SHMEMI_OP_min>(reducer, body); break;
    case SHMEMI_OP_prod: with_constant_type<SHMEMI_OP_prod>(reducer, body); break;
    default:
      body({reducer.op < SHMEMI_OP_xor ? reducer.op : uint8_t{SHMEMI_OP_xor}, SHMEMI_UNSIGNED, 8});
  }
}

#define SHMEMI_WITH_CONSTANT_REDUCER(reducer, ...) \
  with_constant_reducer(reducer, [&](shmemi_reducer_t constant) { __VA_ARGS__; })

#endif
