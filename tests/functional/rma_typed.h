/* The cases of rma_test.c that each_type.h repeats for every type. */

/* Puts in every shape to the right neighbour, which leaves gaps, and gets the values back. */
static void TYPED(exchange, )(T *remote) {
  static uint64_t signal;
  T local[COUNT];
  T back[COUNT] = {0};
  shmem_ctx_t ctx;
  CHECK_EQ(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx), 0);
  shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, &(shmem_ctx_session_config_t){100},
                          SHMEM_CTX_SESSION_TOTAL_OPS);
  for (int i = 0, value = me * 25 + 1; i < COUNT; i++, value++) local[i] = (T)value;
  memset(remote, 0, sizeof local);
  signal = 0;
  shmem_barrier_all();

  TYPED(shmem, _put)(remote, local, 2, right);
  shmem_put_nbi(ctx, remote + 2, local + 2, 2, right);
  shmem_p(remote + 4, local[4], right);
  TYPED(shmem, _iput)(remote + 5, local + 5, 2, 2, 2, right);
  TYPED(shmem_ctx, _ibput)(ctx, remote + 10, local + 10, 4, 4, 2, 2, right);
  shmem_ctx_fence(ctx);
  shmem_fence();
  TYPED(shmem, _put_signal)(remote + 20, local + 20, 1, &signal, 5, SHMEM_SIGNAL_SET, right);
  shmem_fence();
  shmem_put_signal_nbi(remote + 21, local + 21, 1, &signal, 2, SHMEM_SIGNAL_ADD, right);
  shmem_ctx_quiet(ctx);
  CHECK_EQ(shmem_signal_wait_until(&signal, SHMEM_CMP_GT, 5), 7);
  shmem_barrier_all();
  const char *written = "xxxxxx.x..xx..xx....xx..";
  for (int i = 0; i < COUNT; i++)
    CHECK_EQ(remote[i], (T)(written[i] == 'x' ? left * 25 + i + 1 : 0));

  shmem_get(back, remote, 2, right);
  TYPED(shmem_ctx, _get_nbi)(ctx, back + 2, remote + 2, 1, right);
  shmem_iget(back + 3, remote + 5, 1, 2, 2, right);
  shmem_ibget(ctx, back + 5, remote + 10, 2, 4, 2, 2, right);
  shmem_ctx_quiet(ctx);
  back[9] = TYPED(shmem, _g)(remote + 21, right);
  const int from[] = {0, 1, 2, 5, 7, 10, 11, 14, 15, 21};
  for (int i = 0; i < 10; i++) CHECK_EQ(back[i], local[from[i]]);
  CHECK_EQ(back[10], 0);

  shmem_ctx_session_stop(ctx);
  shmem_ctx_destroy(ctx);
  shmem_barrier_all();
}

TYPED_CASE(every_shape_moves_on_the_heap) {
  T *memory = shmem_malloc(COUNT * sizeof *memory);
  TYPED(exchange, )(memory);
  shmem_free(memory);
}

TYPED_CASE(every_shape_moves_in_static_data) {
  static T memory[COUNT];
  TYPED(exchange, )(memory);
}

#if IS_IN(WAIT)
TYPED_CASE(comparisons_follow_the_types_own_order) {
  static T words[4] = {(T)-1, 0, 1, 2};
  const T same[4] = {(T)-1, 0, 1, 3};
  const int first_out[4] = {1, 0, 0, 0};
  const int all_out[4] = {1, 1, 1, 1};
  size_t found[4];
  CHECK_EQ(TYPED(shmem, _test)(words, SHMEM_CMP_LT, 1), words[0] < words[2]);
  CHECK_EQ(TYPED(shmem, _test)(words, SHMEM_CMP_GE, 1), words[0] >= words[2]);
  CHECK(shmem_test_all(words, 4, first_out, SHMEM_CMP_LE, 2));
  CHECK(!shmem_test_all(words, 4, NULL, SHMEM_CMP_NE, 2));
  CHECK_EQ(shmem_test_any(words, 4, first_out, SHMEM_CMP_GT, 1), 3);
  CHECK_EQ(shmem_test_any_vector(words, 3, NULL, SHMEM_CMP_NE, same), SIZE_MAX);
  CHECK_EQ(shmem_test_some_vector(words, 4, found, first_out, SHMEM_CMP_EQ, same), 2);
  CHECK_EQ(found[0], 1);
  CHECK_EQ(found[1], 2);
  CHECK_EQ(TYPED(shmem, _wait_until_any)(words, 4, all_out, SHMEM_CMP_EQ, 9), SIZE_MAX);
  CHECK_EQ(TYPED(shmem, _wait_until_some)(NULL, 0, NULL, NULL, SHMEM_CMP_EQ, 9), 0);
  shmem_wait_until_all_vector(words, 3, NULL, SHMEM_CMP_EQ, same);
}
#endif

#undef TYPE
