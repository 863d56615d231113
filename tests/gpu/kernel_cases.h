// Communication in kernels, and the other kernel cases. The file that includes this defines:
//   launch(blocks, threads, body)   runs body(block) on every thread, to the end
//   THREADS_PER_BLOCK               how many threads it gives for THREADS
//   MEMORIES                        the kinds of memory that its kernels reach, the usual one first
#ifndef TESTS_KERNEL_CASES_H
#define TESTS_KERNEL_CASES_H

#include "kernel_collective_cases.h"
#include "kernel_misuse.h"
#include "kernel_slab_cases.h"

// Each copy goes to the right and is fetched back, beside bytes that must stay zero.
CASE(copies_of_any_size_and_skew_at_every_scope) {
  constexpr size_t ROOM = 40000;
  for (shmemx_mem_t memory : MEMORIES) {
    Heap heap(memory);
    char *source = heap.zeros<char>(3 * ROOM);
    char *dest = source + ROOM;
    char *back = dest + ROOM;
    std::vector<char> bytes(ROOM);
    std::vector<char> of_left(ROOM);
    uint64_t seed = 5;
    fill(of_left.data(), ROOM, left);
    fill(bytes.data(), ROOM, me);
    shmem_putmem(source, bytes.data(), ROOM, me);
    for (int step = 0; step < 18; step++) {
      size_t size = next_random(&seed) % (step % 2 ? 60 : ROOM - 100);
      size_t skew = next_random(&seed) % 4 << step % 5;
      char *from = source + (step / 6 == 1 ? skew : step / 12 * next_random(&seed) % 16);
      std::vector<char> expected(2 * ROOM);
      shmem_putmem(dest, expected.data(), 2 * ROOM, me);
      shmem_barrier_all();
      launch(
          1, THREADS, KERNEL {
            int pe = step_from_me(1);
            if (step % 3 == 0 && thread() == 0) shmemx_dev_putmem(dest + skew, from, size, pe);
            if (step % 3 == 1 && thread() == shmemi_lane())
              shmemx_dev_char_put_warp(dest + skew, from, size, pe);
            if (step % 3 == 2) shmemx_dev_putmem_nbi_block(dest + skew, from, size, pe);
            shmemx_dev_quiet_block();
            shmemx_dev_getmem_block(back, dest + skew, size, pe);
          });
      shmem_barrier_all();
      std::copy_n(&of_left[from - source], size, &expected[skew]);
      std::copy_n(&bytes[from - source], size, &expected[ROOM]);
      check_same(fetch(dest, 2 * ROOM), expected);
    }
  }
}

CASE(words_and_strides_keep_their_types) {
  Heap heap;
  auto *reals = heap.zeros<double>(THREADS);
  auto *shorts = heap.zeros<short>(300);
  launch(
      1, THREADS, KERNEL {
        short local[10];
        shmemx_dev_double_p(&reals[thread()], -0.5 * thread() - shmemx_dev_my_pe(),
                            step_from_me(1));
        for (int i = 0; i < 10; i++) local[i] = static_cast<short>(-i);
        if (thread() == 0) shmemx_dev_short_iput(shorts, local, 3, 2, 5, step_from_me(1));
        shmemx_dev_barrier_all_block();
        HOLDS(shmemx_dev_double_g(&reals[thread()], step_from_me(1)) ==
              -0.5 * thread() - shmemx_dev_my_pe());
        shmemx_dev_short_iget_block(shorts + 100, shorts, 1, 3, 5, step_from_me(-1));
        HOLDS(shorts[100 + thread() % 5] == -2 * static_cast<int>(thread() % 5) && shorts[1] == 0);
        HOLDS(shmemx_dev_ptr(reals, shmemx_dev_my_pe()) == reals && !shmemx_dev_ptr(reals, -1));
        auto *peer = static_cast<const double *>(shmemx_dev_ptr(reals, step_from_me(1)));
        HOLDS(shmemx_dev_team_ptr(SHMEM_TEAM_WORLD, reals, step_from_me(1)) == peer);
        HOLDS(!peer || peer[0] == -shmemx_dev_my_pe());
      });
}

CASE(atomics_lose_no_update) {
  for (shmemx_mem_t memory : MEMORIES) {
    Heap heap(memory);
    auto *words = heap.zeros<long>(4);
    auto *bits = heap.zeros<unsigned>(1);
    auto *real = heap.zeros<float>(1);
    shmem_barrier_all();
    launch(
        2, THREADS, KERNEL {
          shmemx_dev_long_atomic_add(&words[0], shmemx_dev_long_atomic_fetch_inc(&words[1], 0), 0);
          shmemx_dev_long_atomic_inc_block(&words[2], 0);
          if (shmemx_dev_long_atomic_compare_swap_warp(&words[3], 0, 7, 0) == 0 &&
              shmemi_lane() == 0)
            shmemx_dev_long_atomic_add(&words[2], 1000, 0);
          if (block || thread()) return;
          shmemx_dev_uint_atomic_xor(bits, 1U << shmemx_dev_my_pe(), 0);
          shmemx_dev_float_atomic_set(real, 1.5F, step_from_me(1));
          shmemx_dev_fence();
          HOLDS(shmemx_dev_float_atomic_swap(real, 2.5F, step_from_me(1)) == 1.5F);
        });
    shmem_barrier_all();
    long count = 2L * THREADS_PER_BLOCK * npes;
    check_same(fetch(words, 4, 0), {count * (count - 1) / 2, count, 2L * npes + 1000, 7});
    CHECK_EQ(fetch(bits, 1, 0)[0], (1U << npes) - 1);
    CHECK_EQ(fetch(real, 1)[0], 2.5F);
  }
}

// A token goes round the ring, and its data must be there when its signal is.
CASE(signal_follows_its_data) {
  constexpr int COUNT = 3000;
  for (shmemx_mem_t memory : {MEMORIES[0], MEMORIES[1]}) {
    Heap heap(memory);
    auto *data = heap.zeros<int>(size_t{2} * COUNT);
    auto *signal = heap.zeros<uint64_t>(1);
    launch(
        1, THREADS, KERNEL {
          for (int lap = 1; lap <= 20; lap++) {
            bool is_first = shmemx_dev_my_pe() == 0;
            for (int turn = 0; turn < 2; turn++) {
              if ((turn == 0) == is_first) {
                for (unsigned i = thread(); i < COUNT; i += threads())
                  data[COUNT + i] = lap + static_cast<int>(i);
                shmemx_dev_int_put_signal_block(
                    data, data + COUNT, COUNT, signal, lap % 2 ? lap : 1,
                    lap % 2 ? SHMEM_SIGNAL_SET : SHMEM_SIGNAL_ADD, step_from_me(1));
              } else {
                HOLDS(shmemx_dev_signal_wait_until_block(signal, SHMEM_CMP_GE, lap) ==
                      static_cast<uint64_t>(lap));
                for (unsigned i = thread(); i < COUNT; i += threads())
                  HOLDS(data[i] == lap + static_cast<int>(i));
              }
            }
          }
        });
  }
}

CASE(waits_and_tests_on_sets) {
  Heap heap;
  auto *flags = heap.zeros<int>(64);
  launch(
      1, 1, KERNEL {
        int excluded[64] = {1};
        size_t found[64];
        size_t count = shmemx_dev_n_pes();
        for (size_t pe = 0; pe < count; pe++)
          shmemx_dev_int_p(&flags[shmemx_dev_my_pe()], -5, static_cast<int>(pe));
        HOLDS(shmemx_dev_int_wait_until_any(flags, count, nullptr, SHMEM_CMP_LT, 0) < count);
        shmemx_dev_int_wait_until_all(flags, count, nullptr, SHMEM_CMP_EQ, -5);
        HOLDS(shmemx_dev_int_test_some(flags, 64, found, excluded, SHMEM_CMP_NE, 0) == count - 1);
        HOLDS(shmemx_dev_int_wait_until_any(flags, 1, excluded, SHMEM_CMP_EQ, 9) == SIZE_MAX);
        HOLDS(!shmemx_dev_int_test(flags, SHMEM_CMP_GT, 0) &&
              shmemx_dev_int_test_all_vector(flags, 64, nullptr, SHMEM_CMP_LE, excluded));
      });
}

inline void check_collectives(const Heap &heap, shmem_team_t team) {
  constexpr int COUNT = 333;
  int size = shmem_team_n_pes(team);
  int rank = shmem_team_my_pe(team);
  auto *source = heap.zeros<int>(size_t{COUNT} * 16);
  auto *dest = heap.zeros<int>(size_t{COUNT} * 16);
  auto *reals = heap.zeros<double>(COUNT);
  launch(
      1, THREADS, KERNEL {
        if (shmemx_dev_team_barrier_block(team)) return;
        auto each = [&](int count, auto act) {
          for (int i = static_cast<int>(thread()); i < count; i += static_cast<int>(threads()))
            act(i);
          shmemi_block_sync();
        };
        HOLDS(shmemx_dev_team_my_pe(team) == rank &&
              shmemx_dev_team_translate_pe(team, rank, SHMEM_TEAM_WORLD) == shmemx_dev_my_pe());
        each(COUNT * size, [&](int i) { source[i] = i - 1000 * rank; });
        each(COUNT, [&](int i) { reals[i] = i + 0.25 * rank; });
        shmemx_dev_int_broadcast_block(team, dest, source, COUNT, size - 1);
        each(COUNT, [&](int i) { HOLDS(dest[i] == i - 1000 * (size - 1)); });
        shmemx_dev_int_fcollect_block(team, dest, source, COUNT);
        each(COUNT * size, [&](int i) { HOLDS(dest[i] == i % COUNT - 1000 * (i / COUNT)); });
        if (thread() == shmemi_lane()) shmemx_dev_int_alltoall_warp(team, dest, source, COUNT);
        shmemi_block_sync();
        each(COUNT * size,
             [&](int i) { HOLDS(dest[i] == rank * COUNT + i % COUNT - 1000 * (i / COUNT)); });
        if (thread() == 0) shmemx_dev_int_min_reduce(team, dest, source, 5);
        shmemi_block_sync();
        each(5, [&](int i) { HOLDS(dest[i] == i - 1000 * (size - 1)); });
        shmemx_dev_double_sum_reduce_block(team, reals, reals, COUNT);
        each(COUNT, [&](int i) { HOLDS(reals[i] == size * (i + 0.125 * (size - 1))); });
      });
}

// Slots of teams are used again, and their barriers must start afresh.
CASE(collectives_on_the_world_and_on_teams) {
  shmem_team_t older = shuffled_team(npes);
  Heap heap;
  check_collectives(heap, SHMEM_TEAM_WORLD);
  check_collectives(heap, older);
  shmem_team_destroy(older);
  for (int stride : {2, -1}) {
    shmem_team_t team;
    CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, stride > 0 ? 0 : npes - 1, stride,
                                      (npes - 1) / abs(stride) + 1, nullptr, 0, &team),
             0);
    check_collectives(heap, team);
    shmem_team_destroy(team);
  }
}

CASE(heap_on_a_team_lets_its_kernels_meet) {
  shmem_team_t team;
  CHECK_EQ(
      shmem_team_split_strided(SHMEM_TEAM_WORLD, npes / 2, 1, npes - npes / 2, nullptr, 0, &team),
      0);
  if (team) check_collectives(Heap(MEMORIES[0], team), team);
  shmem_team_destroy(team);
}

CASE(kernels_reach_static_data_through_the_host) {
  static long word;
  Heap heap;
  long *address = &word;
  launch(
      1, 1, KERNEL { shmemx_dev_long_p(address, shmemx_dev_my_pe() + 1, step_from_me(1)); });
  shmem_barrier_all();
  CHECK_EQ(word, left + 1);
}

#endif
