// Collectives in kernels, against the model. kernel_cases.h says what this needs.
#ifndef TESTS_KERNEL_COLLECTIVE_CASES_H
#define TESTS_KERNEL_COLLECTIVE_CASES_H

#include "collective_model.h"
#include "kernel_fixture.h"

// Each reducer is compiled on its own, so kernels try one of each shape. Streams try them all.
// clang-format off
#define ONE_REDUCER(X) X(_sum, float, _float)
#define SOME_REDUCERS(X) \
  ONE_REDUCER(X) X(_min, int8_t, _int8) X(_sum, shmemx_half_t, _half) X(_prod, long, _long)

// A kernel for each call compiles far sooner than one for all.
#define IN_KERNEL(takes_part, ...) \
  (launch(1, THREADS, KERNEL { \
     if (!(takes_part)) return; \
     int returned = __VA_ARGS__; \
     if (thread() == 0) *status = returned; \
   }), shmem_int_g(status, me))
#define BY_THREAD(name, ...) IN_KERNEL(thread() == 0, shmemx_dev##name(__VA_ARGS__))
#define BY_WARP(name, ...) IN_KERNEL(thread() == shmemi_lane(), shmemx_dev##name##_warp(__VA_ARGS__))
#define BY_BLOCK(name, ...) IN_KERNEL(true, shmemx_dev##name##_block(__VA_ARGS__))
#define REDUCE(BY, op, T, N) \
  if (call.reducer == index++) \
    return call.kind == Kind::REDUCE ? BY(N##op##_reduce, TYPED_ARGUMENTS(T)) : BY(N##op##_reduce_scatter, TYPED_ARGUMENTS(T));
#define REDUCE_BY_THREAD(op, T, N) REDUCE(BY_THREAD, op, T, N)
#define REDUCE_BY_WARP(op, T, N) REDUCE(BY_WARP, op, T, N)
#define REDUCE_BY_BLOCK(op, T, N) REDUCE(BY_BLOCK, op, T, N)
#define DISPATCH(BY, REDUCERS) \
  int index = 0; \
  switch (call.kind) { MOVE_CASES(BY, BY); default: REDUCERS(REDUCE_##BY) } \
  return -1

inline int call_by_thread(Call call, int *status) { DISPATCH(BY_THREAD, ONE_REDUCER); }
inline int call_by_warp(Call call, int *status) { DISPATCH(BY_WARP, ONE_REDUCER); }
inline int call_by_block(Call call, int *status) { DISPATCH(BY_BLOCK, SOME_REDUCERS); }
// clang-format on

inline void check_against_model(shmemx_mem_t memory, std::vector<Reducer> reducers,
                                shmemi_scope_t scope, int rounds) {
  Heap heap(memory);
  int *status = heap.zeros<int>(1);
  int (*const calls[])(Call, int *) = {call_by_thread, call_by_warp, call_by_block};
  Runner runner = {Kind::REDUCE_SCATTER, std::move(reducers),
                   [&](const Call &call) { return calls[scope](call, status); }};
  runner.takes_own_buffers = true;
  Model(heap.handle, 20 * KIB).check(runner, rounds);
}

CASE(collectives_by_a_block_match_the_model) {
  check_against_model(MEMORIES[0], {SOME_REDUCERS(REDUCER_ENTRY)}, SHMEMI_BY_BLOCK, 3);
}

CASE(collectives_match_the_model_whatever_scope_each_pe_uses) {
  for (int turn = 0; turn < 2; turn++)
    check_against_model(MEMORIES[turn], {ONE_REDUCER(REDUCER_ENTRY)},
                        static_cast<shmemi_scope_t>((me + turn) % 3), 2 - turn);
}

// Nothing but the calls themselves keeps a quick PE from overwriting what a slow one has yet to
// read.
inline void run_back_to_back(const Heap &heap, int calls) {
  constexpr int MOST = 200;
  auto *source = heap.zeros<int>(MOST);
  auto *dest = heap.zeros<int>(MOST);
  launch(
      1, THREADS, KERNEL {
        int pe = shmemx_dev_my_pe();
        int pes = shmemx_dev_n_pes();
        for (int call = 0; call < calls; call++) {
          int count = call % 7 == 6 ? MOST : call * 5 % 23 + 1;
          int root = call / 8 % pes;
          bool sums = call % 4 == 3;
          for (int i = static_cast<int>(thread()); i < count; i += static_cast<int>(threads()))
            source[i] = call * 1000 + i + pe;
          for (int i = 0; thread() == 0 && pe == call / 5 % pes && i < 100; i++) shmemi_pause();
          if (sums)
            shmemx_dev_int_sum_reduce_block(SHMEM_TEAM_WORLD, dest, source, count);
          else
            shmemx_dev_int_broadcast_block(SHMEM_TEAM_WORLD, dest, source, count, root);
          for (int i = static_cast<int>(thread()); i < count; i += static_cast<int>(threads()))
            HOLDS(dest[i] ==
                  (sums ? (call * 1000 + i) * pes + pes * (pes - 1) / 2 : call * 1000 + i + root));
          shmemi_block_sync();
        }
      });
}

CASE(collectives_back_to_back_with_a_pe_that_lags) { run_back_to_back(Heap(), 60); }

// Makes the world look as if it had made this many calls with packets.
inline void set_small_calls(uint32_t count) {
  launch(
      1, 1, KERNEL {
#ifdef SHMEMI_IN_KERNEL
        if (shmemi_world.words) shmemi_world.words[SHMEMI_TEAM_SMALL_CALLS] = count;
#endif
        (void)count;
      });
  shmem_barrier_all();
}

CASE(old_packets_do_not_pass_for_new_when_tags_come_round) {
  constexpr int COUNT = 32;
  Heap heap;
  int *words = heap.zeros<int>(COUNT);
  auto broadcast = [&](int calls, int count, int value) {
    launch(
        1, THREADS, KERNEL {
          bool is_root = shmemx_dev_my_pe() == 0;
          for (int i = 0; thread() == 0 && is_root && i < 2000; i++) shmemi_pause();
          for (int i = 0; thread() == 0 && i < count; i++) words[i] = is_root ? value : 0;
          for (int call = 0; call < calls; call++)
            shmemx_dev_int_broadcast_block(SHMEM_TEAM_WORLD, words, words, count, 0);
          HOLDS(words[count - 1] == value);
        });
  };
  set_small_calls(4);
  broadcast(1, COUNT, 1);
  set_small_calls(INT32_MAX - 2);
  broadcast(7, 1, 2);
  broadcast(1, COUNT, 3);
}

CASE(kernels_reduce_static_data_through_the_host) {
  static long numbers[300];
  Heap heap;
  long *address = numbers;
  for (int count : {3, 300}) {
    for (int i = 0; i < count; i++) numbers[i] = i + me;
    launch(
        1, THREADS,
        KERNEL { shmemx_dev_long_sum_reduce_block(SHMEM_TEAM_WORLD, address, address, count); });
    for (int i = 0; i < count; i++) CHECK_EQ(numbers[i], i * npes + npes * (npes - 1) / 2);
  }
}

#endif
