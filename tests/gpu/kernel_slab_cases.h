// Team allocation in kernels, and slab blocks as targets.
#ifndef TESTS_KERNEL_SLAB_CASES_H
#define TESTS_KERNEL_SLAB_CASES_H

#include "kernel_fixture.h"

// Block 0 makes team calls while block 1 allocates privately, and each PE's slab starts out
// different.
CASE(team_blocks_are_symmetric_and_apart_from_private_ones) {
  constexpr int CALLS = 12;
  constexpr size_t HELD = 600 * KIB;
  for (const char *strategy : {"finebins", "pow2bins", "dlmalloc", "single"}) {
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
          // There is room for red zones too.
          void *filler = shmemx_slab_malloc(
              slab, (can_free ? 4 * MIB - HELD : HELD) - 50 * KIB * shmemx_dev_my_pe() - 1040);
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
  for (const char *strategy : {"finebins", "pow2bins", "dlmalloc", "single"}) {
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
        *offset = static_cast<long>(shmemx_slab_offset(slab, own));
        shmemx_dev_barrier_all();
        shmemx_dev_char_p(
            static_cast<char *>(shmemx_slab_at(slab, shmemx_dev_long_g(offset, step_from_me(1)))),
            'x', step_from_me(1));
        shmemx_dev_barrier_all();
        HOLDS(*own == 'x');
      });
}

#endif
