/* The cases of collectives_test.c that each_type.h repeats for every type. */

/* PE `pe` contributes term(pe, i) to element i, and the model combines those with `step`. */
static void TYPED(check_reduction, )(int (*reduce)(shmem_team_t, T *, const T *, size_t),
                                     T (*term)(int pe, int i), T (*step)(T, T)) {
  static T in[50];
  static T out[50];
  for (int i = 0; i < 50; i++) in[i] = term(me, i);
  for (int count = 1; count <= 50; count += 49) {
    CHECK_EQ(reduce(SHMEM_TEAM_WORLD, out, in, (size_t)count), 0);
    for (int i = 0; i < count; i++) {
      T expected = term(0, i);
      for (int pe = 1; pe < npes; pe++) expected = step(expected, term(pe, i));
      CHECK_EQ(out[i], expected);
    }
    shmem_sync(SHMEM_TEAM_WORLD);
  }
}

#define CHECK_REDUCTION(op, term) \
  TYPED(check_reduction, )(TYPED(shmem, _##op##_reduce), TYPED(term, ), TYPED(op##_of, ))

/* Real types drop the imaginary part. */
static T TYPED(summand, )(int pe, int i) { return (T)(pe + i % 4 + pe * I); }
static T TYPED(factor, )(int pe, int i) { return (T)(1 + (pe + i) % 2 + i % 3 * I); }
static T TYPED(sum_of, )(T a, T b) { return (T)(a + b); }
static T TYPED(prod_of, )(T a, T b) { return (T)(a * b); }

TYPED_CASE(sum_and_product_follow_their_definition) {
  CHECK_REDUCTION(sum, summand);
  CHECK_REDUCTION(prod, factor);
}

#if !IS_IN(COMPLEX)
static T TYPED(around_zero, )(int pe, int i) { return (T)((pe + i) % 3 - 1); }
static T TYPED(max_of, )(T a, T b) { return (T)(a > b ? a : b); }
static T TYPED(min_of, )(T a, T b) { return (T)(a < b ? a : b); }

TYPED_CASE(max_and_min_follow_their_definition) {
  CHECK_REDUCTION(max, around_zero);
  CHECK_REDUCTION(min, around_zero);
}
#endif

#if IS_IN(BITWISE_REDUCE)
static T TYPED(few_ones, )(int pe, int i) { return (T)(pe * 5L + i); }
static T TYPED(few_zeros, )(int pe, int i) { return (T)~TYPED(few_ones, )(pe, i); }
static T TYPED(and_of, )(T a, T b) { return (T)(a & b); }
static T TYPED(or_of, )(T a, T b) { return (T)(a | b); }
static T TYPED(xor_of, )(T a, T b) { return (T)(a ^ b); }

TYPED_CASE(and_or_and_xor_follow_their_definition) {
  CHECK_REDUCTION(and, few_zeros);
  CHECK_REDUCTION(or, few_ones);
  CHECK_REDUCTION(xor, few_ones);
}
#endif

#undef TYPE
