/* Plain loops, for the compiler to vectorise. The build makes their integers wrap. */
#include "collectives/combine.h"

/* Wider loads keep more of the other PEs' cache lines on their way. */
#ifdef __x86_64__
#define WIDEST __attribute__((target_clones("avx2", "default")))
#else
#define WIDEST
#endif

/* clang-format off */
#define OF_and(a, b) ((a) & (b))
#define OF_or(a, b) ((a) | (b))
#define OF_xor(a, b) ((a) ^ (b))
#define OF_max(a, b) ((b) > (a) ? (b) : (a))
#define OF_min(a, b) ((b) < (a) ? (b) : (a))
#define OF_sum(a, b) ((a) + (b))
#define OF_prod(a, b) ((a) * (b))

#define DEFINE(op, T, N) \
  WIDEST static void apply##N##op(void *restrict total, const void *restrict more, size_t size) { \
    T *a = total; \
    const T *b = more; \
    for (size_t i = 0; i < size / sizeof(T); i++) a[i] = (T)OF##op(a[i], b[i]); \
  } \
  const combine_t combine##N##op = {apply##N##op, #op};

COMBINE_ALL(DEFINE)
/* clang-format on */
