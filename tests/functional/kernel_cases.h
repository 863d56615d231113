// Communication and team allocation in kernels. The file that includes this defines:
//   launch(blocks, threads, body)   runs body(block) on every thread, to the end
//   THREADS_PER_BLOCK               how many threads it gives for THREADS
//   MEMORIES                        the kinds of memory that its kernels reach, the usual one first
#ifndef TESTS_KERNEL_CASES_H
#define TESTS_KERNEL_CASES_H

#include <shmemx_device.h>

#include <algorithm>
#include <vector>

#include "make_heap.h"

#define KERNEL [=] SHMEMI_ANYWHERE([[maybe_unused]] unsigned block)
#define HOLDS(...) ((__VA_ARGS__) ? (void)0 : shmemi_fault("a test's kernel", #__VA_ARGS__))

constexpr unsigned THREADS = 96;

SHMEMI_INLINE unsigned thread() { return shmemi_shape().thread; }
SHMEMI_INLINE unsigned threads() { return shmemi_shape().threads; }
SHMEMI_INLINE int step_from_me(int step) {
  return (shmemx_dev_my_pe() + shmemx_dev_n_pes() + step) % shmemx_dev_n_pes();
}

struct Heap {
  explicit Heap(shmemx_mem_t memory = MEMORIES[0], shmem_team_t team = SHMEM_TEAM_WORLD)
      : handle(make_heap(team, memory, 64 * MIB)) {}
  Heap(const Heap &) = delete;
  ~Heap() { shmemx_heap_destroy(handle); }

  template <typename T>
  T *zeros(size_t count) const {
    void *items = shmemx_heap_calloc(handle, count, sizeof(T));
    CHECK(items);
    return static_cast<T *>(items);
  }

  shmemx_slab_t slab(const char *strategy, size_t size) const {
    shmemx_slab_t made;
    CHECK(shmemx_slab_create(handle, strategy, size, &made) == 0);
    return made;
  }

  shmemx_heap_t handle;
};

template <typename T>
std::vector<T> fetch(const T *items, size_t count, int pe = me) {
  std::vector<T> copy(count);
  shmem_getmem(copy.data(), items, count * sizeof(T), pe);
  return copy;
}

// Each copy goes to the right and is fetched back, beside bytes that must stay zero.
CASE(copies_of_any_size_and_skew_at_every_scope) {
  constexpr size_t ROOM = 40000;
  for (shmemx_mem_t memory : MEMORIES) {
    Heap heap(memory);
    char *source = heap.zeros<char>(3 * ROOM);
    char *dest = source + ROOM;
    char *back = dest + ROOM;
    std::vector<char> bytes(ROOM);
    uint64_t seed = 5;
    fill(bytes.data(), ROOM, me);
    shmem_putmem(source, bytes.data(), ROOM, me);
    for (int step = 0; step < 18; step++) {
      size_t size = next_random(&seed) % (step % 2 ? 60 : ROOM - 100);
      size_t skew = next_random(&seed) % 4 << step % 5;
      std::vector<char> expected(2 * ROOM);
      shmem_putmem(dest, expected.data(), 2 * ROOM, me);
      shmem_barrier_all();
      launch(
          1, THREADS, KERNEL {
            int pe = step_from_me(1);
            if (step % 3 == 0 && thread() == 0) shmemx_dev_putmem(dest + skew, source, size, pe);
            if (step % 3 == 1 && thread() == shmemi_lane())
              shmemx_dev_char_put_warp(dest + skew, source, size, pe);
            if (step % 3 == 2) shmemx_dev_putmem_nbi_block(dest + skew, source, size, pe);
            shmemx_dev_quiet_block();
            shmemx_dev_getmem_block(back, dest + skew, size, pe);
          });
      shmem_barrier_all();
      fill(&expected[skew], size, left);
      fill(&expected[ROOM], size, me);
      CHECK(fetch(dest, 2 * ROOM) == expected);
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
    CHECK(fetch(words, 4, 0) ==
          std::vector<long>({count * (count - 1) / 2, count, 2L * npes + 1000, 7}));
    CHECK(fetch(bits, 1, 0)[0] == (1U << npes) - 1 && fetch(real, 1)[0] == 2.5F);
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
  shmem_team_t older;
  CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, npes - 1, -1, npes, nullptr, 0, &older) == 0);
  Heap heap;
  check_collectives(heap, SHMEM_TEAM_WORLD);
  check_collectives(heap, older);
  shmem_team_destroy(older);
  for (int stride : {2, 1}) {
    shmem_team_t team;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, stride, (npes - 1) / stride + 1, nullptr, 0,
                                   &team) == 0);
    check_collectives(heap, team);
    shmem_team_destroy(team);
  }
}

CASE(heap_on_a_team_lets_its_kernels_meet) {
  shmem_team_t team;
  CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, npes / 2, 1, npes - npes / 2, nullptr, 0,
                                 &team) == 0);
  if (team) check_collectives(Heap(MEMORIES[0], team), team);
  shmem_team_destroy(team);
}

// Block 0 makes team calls while block 1 allocates privately, and each PE's slab starts out
// different.
CASE(team_blocks_are_symmetric_and_apart_from_private_ones) {
  constexpr int CALLS = 12;
  constexpr size_t HELD = 600 * KIB;
  for (const char *strategy : {"pow2bins", "dlmalloc", "single"}) {
    Heap heap;
    shmemx_slab_t slab = heap.slab(strategy, 4 * MIB);
    auto *spans = heap.zeros<size_t>(size_t{2} * (CALLS + 1 + THREADS));
    bool can_free = strcmp(strategy, "single") != 0;
    auto note = [=] SHMEMI_ANYWHERE(unsigned index, const void *start, size_t size) {
      HOLDS(start);
      spans[2 * index] = static_cast<const char *>(start) - slab.base;
      spans[2 * index + 1] = size;
    };
    launch(
        1, 1, KERNEL {
          // This leaves a private block near the end, where team calls look first.
          void *filler = shmemx_slab_malloc(
              slab, (can_free ? 4 * MIB - HELD : HELD) - 50 * KIB * shmemx_dev_my_pe() - 16);
          note(CALLS, shmemx_slab_malloc(slab, HELD), HELD);
          shmemx_slab_free(slab, filler);
        });
    launch(
        2, THREADS, KERNEL {
          if (block == 1) {
            size_t size = 100 + 37 * thread() * (shmemx_dev_my_pe() + 1) % 3000;
            for (int i = 0; i < 3; i++) shmemx_slab_free(slab, shmemx_slab_malloc(slab, size));
            note(CALLS + 1 + thread(), shmemx_slab_malloc(slab, size), size);
            return;
          }
          for (int call = 0; call < CALLS; call++) {
            size_t size = threads() * sizeof(int) + size_t{3000} * call;
            shmemx_slab_team_free_block(slab, shmemx_slab_team_malloc_block(slab, 5000));
            auto *words = static_cast<int *>(shmemx_slab_team_malloc_block(slab, size));
            note(call, words, size);
            shmemx_dev_int_p(&words[thread()], call + shmemx_dev_my_pe(), step_from_me(1));
            shmemx_dev_barrier_all_block();
            HOLDS(words[thread()] == call + step_from_me(-1));
          }
        });
    shmem_barrier_all();
    CHECK(fetch(spans, size_t{2} * CALLS) == fetch(spans, size_t{2} * CALLS, 0));
    auto live =
        fetch(reinterpret_cast<std::pair<size_t, size_t> *>(spans), CALLS + 1 + THREADS_PER_BLOCK);
    std::sort(live.begin(), live.end());
    for (size_t i = 1; i < live.size(); i++)
      CHECK(live[i - 1].first + live[i - 1].second <= live[i].first);
    CHECK(!can_free || shmemx_slab_stat(slab, SHMEMX_STAT_BLOCKS) == live.size());
  }
}

CASE(team_malloc_gives_null_on_all_and_keeps_the_slab) {
  for (const char *strategy : {"pow2bins", "dlmalloc", "single"}) {
    Heap heap;
    shmemx_slab_t slab = heap.slab(strategy, MIB);
    launch(
        1, THREADS, KERNEL {
          bool is_last = shmemx_dev_my_pe() == shmemx_dev_n_pes() - 1;
          HOLDS(!shmemx_slab_team_malloc_block(slab, 0) &&
                !shmemx_slab_team_malloc_block(slab, SIZE_MAX));
          HOLDS(shmemx_dev_n_pes() == 1 || !shmemx_slab_team_malloc_block(slab, is_last ? 65 : 64));
          HOLDS(!is_last || shmemx_slab_malloc_block(slab, MIB / 2));
          HOLDS(!shmemx_slab_team_malloc_block(slab, MIB / 2 + 16));
          HOLDS(shmemx_slab_team_malloc_block(slab, MIB / 4));
          shmemx_slab_team_free_block(slab, nullptr);
        });
    CHECK(shmemx_slab_stat(slab, SHMEMX_STAT_BLOCKS) == (me == npes - 1 ? 2U : 1U));
  }
}

CASE(private_block_is_a_target_on_its_own_pe) {
  Heap heap;
  shmemx_slab_t slab = heap.slab(nullptr, MIB);
  auto *offset = heap.zeros<long>(1);
  launch(
      1, 1, KERNEL {
        auto *own = static_cast<char *>(shmemx_slab_calloc(slab, 1, 16 << shmemx_dev_my_pe()));
        *offset = own - slab.base;
        shmemx_dev_barrier_all();
        shmemx_dev_char_p(slab.base + shmemx_dev_long_g(offset, step_from_me(1)), 'x',
                          step_from_me(1));
        shmemx_dev_barrier_all();
        HOLDS(*own == 'x');
      });
}

CASE(kernels_reach_static_data_through_the_host) {
  static long word;
  Heap heap;
  long *address = &word;
  launch(
      1, 1, KERNEL { shmemx_dev_long_p(address, shmemx_dev_my_pe() + 1, step_from_me(1)); });
  shmem_barrier_all();
  CHECK(word == left + 1);
}

template <typename Body>
void misuse(const char *strategy, Body body) {
  harness_start();
  Heap heap;
  shmemx_slab_t slab = heap.slab(strategy, MIB);
  long *words = heap.zeros<long>(4);
  launch(
      1, 1, KERNEL { body(slab, words); });
}

#define KERNEL_MISUSE(name, strategy, ...)                                               \
  SCENARIO(name) {                                                                       \
    misuse(strategy, [] SHMEMI_ANYWHERE([[maybe_unused]] shmemx_slab_t slab,             \
                                        [[maybe_unused]] long *words) { __VA_ARGS__; }); \
  }
#define FREE_TWICE                            \
  shmemx_slab_malloc(slab, 64);               \
  void *taken = shmemx_slab_malloc(slab, 64); \
  shmemx_slab_free(slab, taken);              \
  shmemx_slab_free(slab, taken)

// clang-format off
KERNEL_MISUSE(bad_pe, nullptr, shmemx_dev_long_p(words, 1, 7))
KERNEL_MISUSE(bad_address, nullptr, shmemx_dev_long_atomic_inc(reinterpret_cast<long *>(4096), step_from_me(1)))
KERNEL_MISUSE(overrun, nullptr, shmemx_dev_putmem(words, slab.base, 40, step_from_me(1)))
KERNEL_MISUSE(foreign_free, nullptr, shmemx_slab_free(slab, words))
KERNEL_MISUSE(double_free_pow2bins, "pow2bins", FREE_TWICE)
KERNEL_MISUSE(double_free_single, "single", FREE_TWICE)
KERNEL_MISUSE(double_free_dlmalloc, "dlmalloc", FREE_TWICE)
KERNEL_MISUSE(long_wait, nullptr, for (int i = 0; shmemx_dev_my_pe() && i < 200000; i++) shmemi_pause(); shmemx_dev_barrier_all())
// clang-format on

#endif
