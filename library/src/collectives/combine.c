/* Plain loops, for the compiler to vectorise. The build makes their integers wrap. */
#include "collectives/combine.h"

#include <pthread.h>
#include <slabshmem/arch/halves.h>

/* Wider loads keep more of the other PEs' cache lines on their way. */
#ifdef __x86_64__
#define WIDEST __attribute__((target_clones("avx2", "default")))
#else
#define WIDEST
#endif

/* clang-format off */
/* A NaN in a stays, since no comparison with it holds. */
#define IS_NAN(x) ((x) != (x))
#define OF_and(a, b) ((a) & (b))
#define OF_or(a, b) ((a) | (b))
#define OF_xor(a, b) ((a) ^ (b))
#define OF_max(a, b) ((b) > (a) || IS_NAN(b) ? (b) : (a))
#define OF_min(a, b) ((b) < (a) || IS_NAN(b) ? (b) : (a))
#define OF_sum(a, b) ((a) + (b))
#define OF_prod(a, b) ((a) * (b))

#define APPLY(op, T, N) \
  WIDEST static void apply##N##op(void *restrict total, const void *restrict more, size_t size) { \
    T *a = total; \
    const T *b = more; \
    for (size_t i = 0; i < size / sizeof(T); i++) a[i] = (T)OF##op(a[i], b[i]); \
  }
#define NUMBER(op, T, N) APPLY(op, T, N) const combine_t combine##N##op = {apply##N##op, SHMEMI_REDUCER(op, T)};
#define HOST_ONLY(op, T, N) \
  APPLY(op, T, N) const combine_t combine##N##op = {apply##N##op, {SHMEMI_OP##op, _Generic((T)0, long double: SHMEMI_LONG_DOUBLE, default: SHMEMI_COMPLEX), sizeof(T)}};
#define HALF(op, T, N) const combine_t combine##N##op = {apply_float##op, SHMEMI_REDUCER##N(op)};
#define ENTRY(op, T, N) &combine##N##op,

COMBINE_NUMBERS(NUMBER) COMBINE_HOST_ONLY(HOST_ONLY) COMBINE_HALVES(HALF)

/* No public routine has these. */
static const combine_t averages[] = {
    {apply_float_sum, SHMEMI_REDUCER(_avg, float)}, {apply_double_sum, SHMEMI_REDUCER(_avg, double)},
    {apply_float_sum, SHMEMI_REDUCER_half(_avg)}, {apply_float_sum, SHMEMI_REDUCER_bfloat16(_avg)},
    {apply_longdouble_sum, {SHMEMI_OP_avg, SHMEMI_LONG_DOUBLE, sizeof(long double)}},
    {apply_float_sum, {SHMEMI_OP_avg, SHMEMI_COMPLEX, 2 * sizeof(float)}},
    {apply_double_sum, {SHMEMI_OP_avg, SHMEMI_COMPLEX, 2 * sizeof(double)}}};

static const combine_t *const named[] = {COMBINE_NUMBERS(ENTRY) COMBINE_HOST_ONLY(ENTRY) COMBINE_HALVES(ENTRY)};

#define DIVIDE(T) for (size_t i = 0; i < size / sizeof(T); i++) ((T *)total)[i] /= (T)pes
/* clang-format on */

enum { WIDEST_ELEMENT = 16 };
static const combine_t *table[SHMEMI_OP_avg + 1][SHMEMI_COMPLEX + 1][WIDEST_ELEMENT + 1];

static void enter(const combine_t *combine) {
  table[combine->reducer.op][combine->reducer.number][combine->reducer.width] = combine;
}

static void fill_table(void) {
  for (size_t i = 0; i < sizeof named / sizeof(const combine_t *); i++) enter(named[i]);
  for (size_t i = 0; i < sizeof averages / sizeof *averages; i++) enter(&averages[i]);
}

const combine_t *combine_for(shmemi_reducer_t reducer) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, fill_table);
  bool exists = reducer.op <= SHMEMI_OP_avg && reducer.number <= SHMEMI_COMPLEX &&
                reducer.width <= WIDEST_ELEMENT;
  return exists ? table[reducer.op][reducer.number][reducer.width] : NULL;
}

void combine_divide(const combine_t *combine, void *total, size_t size, int pes) {
  size_t part = combine->reducer.width / (combine->reducer.number == SHMEMI_COMPLEX ? 2U : 1U);
  if (part <= sizeof(float))
    DIVIDE(float);
  else if (part == sizeof(double))
    DIVIDE(double);
  else
    DIVIDE(long double);
}

WIDEST static void widen(float *restrict wide, const uint16_t *restrict data, size_t count,
                         bool is_half) {
  for (size_t i = 0; is_half && i < count; i++) wide[i] = shmemi_widen_half(data[i]);
  for (size_t i = 0; !is_half && i < count; i++) wide[i] = shmemi_widen_bfloat16(data[i]);
}

WIDEST static void narrow(uint16_t *restrict data, const float *restrict wide, size_t count,
                          bool is_half) {
  for (size_t i = 0; is_half && i < count; i++) data[i] = shmemi_narrow_to_half(wide[i]);
  for (size_t i = 0; !is_half && i < count; i++) data[i] = shmemi_narrow_to_bfloat16(wide[i]);
}

void combine_widened(const combine_t *combine, float *total, const uint16_t *data, size_t count,
                     bool is_first) {
  enum { BATCH = 512 };
  float more[BATCH];
  for (size_t done = 0; done < count; done += BATCH) {
    size_t part = shmemi_min(BATCH, count - done);
    widen(is_first ? total + done : more, data + done, part,
          combine->reducer.number == SHMEMI_REAL);
    if (!is_first) combine->apply(total + done, more, part * sizeof *more);
  }
}

void combine_narrow(const combine_t *combine, uint16_t *data, const float *total, size_t count) {
  narrow(data, total, count, combine->reducer.number == SHMEMI_REAL);
}
