/* The cases of atomics_test.c that each_type.h repeats for every type. Each works on the middle one
 * of three words on the right neighbour, and must leave the outer two as they are. */

#if IS_IN(EXTENDED_AMO)
static void TYPED(check_final_value, )(const T *words, T expected) {
  shmem_barrier_all();
  CHECK_EQ(words[0], 9);
  CHECK_EQ(words[1], expected);
  CHECK_EQ(words[2], 9);
}

TYPED_CASE(fetch_set_and_swap_change_one_word) {
  static T words[3] = {9, 1, 9};
  T *word = &words[1];
  T fetched[2] = {0};
  CHECK_EQ(TYPED(shmem, _atomic_fetch)(word, right), 1);
  shmem_atomic_set(word, (T)2.5, right);
  shmem_fence();
  CHECK_EQ(TYPED(shmem, _atomic_swap)(word, (T)-3, right), (T)2.5);
  shmem_atomic_fetch_nbi(&fetched[0], word, right);
  shmem_quiet();
  CHECK_EQ(fetched[0], (T)-3);
  TYPED(shmem, _atomic_swap_nbi)(&fetched[1], word, (T)4.5, right);
  shmem_quiet();
  CHECK_EQ(fetched[1], (T)-3);
  TYPED(check_final_value, )(words, (T)4.5);
}
#endif

#if IS_IN(AMO)
TYPED_CASE(add_and_compare_swap_change_one_word) {
  static T words[3] = {9, (T)-1, 9};
  T *word = &words[1];
  T fetched = 0;
  CHECK_EQ(TYPED(shmem, _atomic_fetch_inc)(word, right), (T)-1);
  shmem_atomic_inc(word, right);
  TYPED(shmem_ctx, _atomic_add)(SHMEM_CTX_DEFAULT, word, 4, right);
  shmem_fence();
  CHECK_EQ(shmem_atomic_fetch_add(word, (T)-2, right), 5);
  CHECK_EQ(TYPED(shmem, _atomic_compare_swap)(word, 4, 7, right), 3);
  CHECK_EQ(TYPED(shmem, _atomic_compare_swap)(word, 3, 8, right), 3);
  shmem_atomic_fetch_inc_nbi(&fetched, word, right);
  shmem_quiet();
  CHECK_EQ(fetched, 8);
  TYPED(shmem, _atomic_fetch_add_nbi)(&fetched, word, 1, right);
  shmem_quiet();
  CHECK_EQ(fetched, 9);
  TYPED(shmem, _atomic_compare_swap_nbi)(&fetched, word, 10, 40, right);
  shmem_quiet();
  CHECK_EQ(fetched, 10);
  TYPED(check_final_value, )(words, 40);
}

TYPED_CASE(deprecated_names_change_one_word) {
  static T words[3] = {9, 1, 9};
  T *word = &words[1];
  CHECK_EQ(TYPED(shmem, _finc)(word, right), 1);
  CHECK_EQ(TYPED(shmem, _fadd)(word, 3, right), 2);
  CHECK_EQ(TYPED(shmem, _cswap)(word, 5, 6, right), 5);
  CHECK_EQ(shmem_swap(word, 7, right), 6);
  CHECK_EQ(TYPED(shmem, _fetch)(word, right), 7);
  TYPED(shmem, _set)(word, 10, right);
  shmem_fence();
  TYPED(shmem, _add)(word, 9, right);
  TYPED(shmem, _inc)(word, right);
  TYPED(check_final_value, )(words, 20);
}
#endif

#if IS_IN(BITWISE_AMO)
TYPED_CASE(and_or_and_xor_change_one_word) {
  static T words[3] = {9, 0xf0, 9};
  T *word = &words[1];
  T fetched = 0;
  CHECK_EQ(TYPED(shmem, _atomic_fetch_and)(word, 0x3c, right), 0xf0);
  CHECK_EQ(shmem_atomic_fetch_or(word, 0x11, right), 0x30);
  TYPED(shmem, _atomic_fetch_xor_nbi)(&fetched, word, 0x0f, right);
  shmem_quiet();
  CHECK_EQ(fetched, 0x31);
  TYPED(shmem, _atomic_xor)(word, 0x20, right);
  TYPED(check_final_value, )(words, 0x1e);
}
#endif

#undef TYPE
