// Growing slabs in a job. The file that includes this defines what kernel_cases.h names, with
// MEMORIES the kinds in which a slab can grow.
#ifndef TESTS_GROWTH_CASES_H
#define TESTS_GROWTH_CASES_H

#include "bad_frees.h"
#include "growth_fixture.h"

SHMEMI_INLINE long *first_word(shmemx_slab_t slab, Entry block) {
  return static_cast<long *>(shmemx_slab_at(slab, block.offset));
}

SHMEMI_INLINE long *last_word(shmemx_slab_t slab, Entry block) {
  return first_word(slab, block) + block.size / sizeof(long) - 1;
}

// What both ends of a block hold between the steps of a case.
SHMEMI_INLINE long mark_of(Entry block, int pe) {
  return static_cast<long>(block.offset) * 64 + pe;
}

inline void check_marks(const Bench &bench, const Blocks &blocks, int pe) {
  for (Entry block : blocks) {
    if (block.offset == NO_BLOCK) continue;
    CHECK_EQ(shmem_long_g(first_word(bench.slab, block), pe), mark_of(block, pe));
    CHECK_EQ(shmem_long_g(last_word(bench.slab, block), pe), mark_of(block, pe));
  }
}

// Marks the blocks in the right neighbour's table, in part from the host and in part from a kernel.
inline void mark_neighbour(const Bench &bench, size_t count, shmemx_mem_t memory) {
  shmemx_slab_t slab = bench.slab;
  const Entry *table = bench.table;
  shmem_barrier_all();
  for (Entry block : fetch(table, count, right)) {
    if (block.offset == NO_BLOCK) continue;
    long *first = first_word(slab, block);
    shmem_long_p(first, 5, right);
    shmem_quiet();
    auto *direct = static_cast<long *>(shmem_ptr(first, right));
    if (memory != SHMEMX_MEM_PINNED) CHECK_EQ(direct != nullptr, is_near(right));
    if (direct && memory != SHMEMX_MEM_DEVICE) CHECK_EQ(*direct, 5);
    CHECK_EQ(shmem_long_atomic_fetch_add(first, mark_of(block, right) - 6, right), 5);
  }
  launch(
      1, 4, KERNEL {
        int pe = step_from_me(1);
        for (size_t i = thread(); i < count; i += threads()) {
          Entry theirs;
          theirs.offset = shmemx_dev_size_g(&table[i].offset, pe);
          theirs.size = shmemx_dev_size_g(&table[i].size, pe);
          if (theirs.offset == NO_BLOCK) continue;
          long before = shmemx_dev_long_atomic_fetch_inc(first_word(slab, theirs), pe);
          shmemx_dev_long_p(last_word(slab, theirs), before + 1, pe);
        }
        shmemx_dev_quiet();
      });
  shmem_barrier_all();
}

inline void check_trim(const Bench &bench, size_t keep) {
  size_t before = bench.stat(SHMEMX_STAT_COMMITTED);
  size_t lent = shmemx_heap_stat(bench.heap, SHMEMX_STAT_USED);
  size_t given_back = shmemx_slab_trim(bench.slab, keep);
  CHECK_EQ(bench.stat(SHMEMX_STAT_COMMITTED), before - given_back);
  CHECK_GE(shmemx_heap_stat(bench.heap, SHMEMX_STAT_USED), std::min(keep, lent));
  CHECK_EQ(shmemx_slab_trim(bench.slab, keep), 0U);
}

// Each PE has a history of its own, and trims while the others grow.
CASE(neighbours_reach_every_block_through_growth_and_trims) {
  constexpr size_t COUNT = 16;
  uint64_t seed = 22 + me;
  for (shmemx_mem_t memory : MEMORIES) {
    Bench bench(memory);
    const char *strategy = memory == MEMORIES[0] ? "finebins" : "pow2bins";
    CHECK_EQ(shmemx_slab_create(bench.heap, strategy, 0, &bench.slab), 0);
    CHECK_EQ(bench.stat(SHMEMX_STAT_SIZE), 256 * MIB);
    size_t empty = bench.stat(SHMEMX_STAT_COMMITTED);
    CHECK_LT(empty, 16 * MIB);
    Blocks blocks(COUNT, {NO_BLOCK, 0, Call::NONE});
    for (int round = 0; round < 4; round++) {
      for (Entry &block : blocks) {
        size_t most = next_random(&seed) % 2 ? 6 * MIB : 4 * KIB;
        if (block.offset == NO_BLOCK)
          block = {NO_BLOCK, 16 + next_random(&seed) % most / 8 * 8, Call::MALLOC};
      }
      blocks = bench.run(blocks);
      CHECK_EQ(check_apart(blocks), COUNT);
      CHECK_EQ(bench.stat(SHMEMX_STAT_BLOCKS), COUNT);
      CHECK_GE(shmemx_heap_stat(bench.heap, SHMEMX_STAT_USED), bytes_in(blocks));
      mark_neighbour(bench, COUNT, memory);
      check_marks(bench, blocks, me);

      for (Entry &block : blocks)
        if (round == 2 || next_random(&seed) % 4) block.call = Call::FREE;
      blocks = bench.run(blocks);
      check_trim(bench, round == 1 ? 20 * MIB : 0);
      if (round == 2) CHECK_EQ(bench.stat(SHMEMX_STAT_COMMITTED), empty);
      shmem_barrier_all();
      check_marks(bench, fetch(bench.table, COUNT, left), left);
      shmem_barrier_all();
    }
  }
}

inline Entry team_block(const Bench &bench, size_t size) {
  shmemx_slab_t slab = bench.slab;
  Entry *table = bench.table;
  launch(
      1, THREADS, KERNEL {
        void *address = shmemx_slab_team_malloc_block(slab, size);
        if (!thread()) *table = {shmemx_slab_offset(slab, address), size, Call::NONE};
      });
  shmem_barrier_all();
  Entry block = fetch(table, 1)[0];
  CHECK_EQ(block.offset, fetch(table, 1, 0)[0].offset);
  shmem_barrier_all();
  return block;
}

CASE(team_blocks_stay_symmetric_in_slabs_of_unequal_size) {
  for (shmemx_mem_t memory : MEMORIES) {
    Bench bench(memory);
    bench.create_growing();
    Blocks shared;
    for (size_t size : {size_t{64}, 20 * MIB, 300 * KIB, 9 * MIB}) {
      Blocks all = bench.run(wanted((me + shared.size()) % 3 * 4, 3 * MIB));
      Blocks own = all;
      shared.push_back(team_block(bench, size));
      CHECK_NE(shared.back().offset, NO_BLOCK);
      mark_neighbour(bench, 1, memory);
      all.insert(all.end(), shared.begin(), shared.end());
      CHECK_EQ(check_apart(all), all.size());
      bench.free_all(own);
      check_trim(bench, 0);
      check_marks(bench, shared, me);
    }
    CHECK_EQ(team_block(bench, 250 * MIB).offset, NO_BLOCK);
    CHECK_NE(team_block(bench, MIB).offset, NO_BLOCK);
    CHECK_EQ(bench.stat(SHMEMX_STAT_BLOCKS), shared.size() + 1);
  }
}

CASE(slab_and_heap_share_the_heaps_memory) {
  for (shmemx_mem_t memory : MEMORIES) {
    Bench bench(memory, 32 * MIB);
    bench.create_growing();
    if (me == npes - 1) CHECK_EQ(shmemx_slab_reserve(bench.slab, 16 * MIB), 0);
    CHECK_EQ(shmemx_heap_stat(bench.heap, SHMEMX_STAT_AVAIL), (me == npes - 1 ? 16 : 32) * MIB);
    CHECK(!shmemx_heap_malloc(bench.heap, 24 * MIB));
    shmemx_slab_trim(bench.slab, 0);
    CHECK_EQ(shmemx_heap_stat(bench.heap, SHMEMX_STAT_PEAK), me == npes - 1 ? 16 * MIB : 0);
    void *taken = shmemx_heap_malloc(bench.heap, 24 * MIB);
    CHECK(taken);
    size_t bytes = exhaust(bench, 12, MIB, "raise the size given to shmemx_heap_create");
    CHECK(bytes >= 6 * MIB && bytes <= 8 * MIB);
    shmemx_heap_free(bench.heap, taken);
    CHECK_EQ(bytes_in(bench.run(wanted(12, MIB))), 12 * MIB);
    shmemx_slab_destroy(bench.slab);
    CHECK_EQ(shmemx_heap_stat(bench.heap, SHMEMX_STAT_USED), 0U);
  }
}

// Both pass GPU memory to the other PEs, which are already in the heap's call when the slab's
// comes.
CASE(slab_grows_while_other_pes_grow_the_heap) {
  Bench bench(MEMORIES[0]);
  bench.create_growing();
  for (int round = 0; round < 6; round++) {
    Blocks blocks = bench.run(wanted(1, round % npes == me ? 10 * MIB : 16));
    CHECK_EQ(check_apart(blocks), 1U);
    auto *words = static_cast<long *>(shmemx_heap_malloc(bench.heap, 20 * MIB));
    CHECK(words);
    shmem_long_p(&words[MIB], me, right);
    mark_neighbour(bench, 1, MEMORIES[0]);
    check_marks(bench, blocks, me);
    CHECK_EQ(shmem_long_g(&words[MIB], me), left);
    bench.free_all(blocks);
    shmemx_slab_trim(bench.slab, 0);
  }
}

CASE(limit_gives_null_and_one_line) {
  for (shmemx_mem_t memory : MEMORIES) {
    Bench bench(memory);
    bench.create_growing(8 * MIB);
    CHECK_EQ(bench.stat(SHMEMX_STAT_SIZE), 8 * MIB);
    CHECK_GE(exhaust(bench, 200, 64 * KIB, "raise the limit given to shmemx_slab_create_growing"),
             7 * MIB);
    CHECK_EQ(bytes_in(bench.run(wanted(1, 8 * MIB))), 8 * MIB);
  }
}

CASE(reset_keeps_the_memory_and_drops_the_blocks) {
  for (shmemx_mem_t memory : MEMORIES) {
    Bench bench(memory);
    CHECK_EQ(shmemx_slab_create_growing(bench.heap, nullptr, 4 * MIB, 4 * MIB, &bench.slab), 0);
    size_t committed = bench.stat(SHMEMX_STAT_COMMITTED);
    CHECK_GE(committed, 4 * MIB);
    for (int round = 0; round < 2; round++) {
      CHECK_EQ(check_apart(bench.run(wanted(40, 40000))), 40U);
      shmemx_slab_reset(bench.slab);
      CHECK_EQ(bench.stat(SHMEMX_STAT_BLOCKS), 0U);
      CHECK_EQ(bench.stat(SHMEMX_STAT_COMMITTED), committed);
    }
    if (memory == SHMEMX_MEM_PINNED) continue;  // which kernels reach only if a GPU is open
    bench.run(wanted(1, 16));
    bool is_host = memory == SHMEMX_MEM_HOST;
    CHECK_EQ(shmemx_slab_reset_on_stream(bench.slab, nullptr), is_host ? SHMEMX_ERR_INVALID : 0);
    CHECK_EQ(bench.stat(SHMEMX_STAT_BLOCKS), is_host ? 1U : 0U);
  }
}

inline void check_cannot_grow(shmemx_mem_t memory, const char *strategy) {
  Bench bench(memory, 300 * MIB);
  CHECK_EQ(shmemx_slab_create_growing(bench.heap, strategy, 0, 0, &bench.slab),
           SHMEMX_ERR_UNSUPPORTED);
  CHECK_EQ(shmemx_slab_create(bench.heap, strategy, 0, &bench.slab), 0);
  CHECK_EQ(bench.stat(SHMEMX_STAT_SIZE), 256 * MIB);
  CHECK_EQ(shmemx_slab_trim(bench.slab, 0), 0U);
  CHECK_EQ(shmemx_slab_reserve(bench.slab, 256 * MIB), 0);
  CHECK_EQ(shmemx_slab_reserve(bench.slab, 257 * MIB), SHMEMX_ERR_NO_MEMORY);
}

CASE(what_cannot_grow_is_refused_or_gets_a_fixed_size) {
  check_cannot_grow(MEMORIES[0], "single");
  check_cannot_grow(MEMORIES[0], "dlmalloc");
  if (MEMORIES[0] == SHMEMX_MEM_DEVICE) check_cannot_grow(SHMEMX_MEM_MANAGED, nullptr);
}

CASE(bad_limits_are_refused_on_every_pe) {
  Bench bench(MEMORIES[0]);
  auto create = [&](size_t initial, size_t limit) {
    return shmemx_slab_create_growing(bench.heap, nullptr, initial, limit, &bench.slab);
  };
  CHECK_EQ(create(me ? 0 : 2 * MIB, MIB), SHMEMX_ERR_INVALID);
  if (npes > 1) CHECK_EQ(create(0, me ? MIB : 2 * MIB), SHMEMX_ERR_INVALID);
  if (me == 0) {
    Printed printed;
    int status = create(257 * MIB, 0);
    printed.end_with_one_line("no room within the limit of 256 MiB");
    CHECK_EQ(status, SHMEMX_ERR_NO_MEMORY);
  } else {
    CHECK_EQ(create(2 * MIB, 0), SHMEMX_ERR_NO_MEMORY);
  }
  CHECK_EQ(shmemx_heap_stat(bench.heap, SHMEMX_STAT_USED), 0U);
  CHECK_EQ(create(0, SIZE_MAX), 0);
  CHECK_EQ(bench.stat(SHMEMX_STAT_SIZE), 256 * MIB);
}

SCENARIO(size_from_the_environment_is_fixed) {
  setenv("ROCSHMEM_SLAB_SIZE", "3M", 1);
  harness_start();
  {
    Bench bench(MEMORIES[0]);
    CHECK_EQ(shmemx_slab_create(bench.heap, nullptr, 0, &bench.slab), 0);
    CHECK_EQ(shmemx_heap_stat(bench.heap, SHMEMX_STAT_USED), 3 * MIB);
    CHECK_EQ(bytes_in(bench.run(wanted(4, MIB))), 3 * MIB);
    bench.create_growing();
    CHECK_EQ(bytes_in(bench.run(wanted(4, MIB))), 4 * MIB);
  }
  shmem_finalize();
}

// fill_gpu leaves about that much of the GPU's memory free, and returns a call that undoes it.
template <typename Fill>
void check_full_gpu(Fill fill_gpu) {
  constexpr size_t LEFT = 64 * MIB;
  Bench bench(SHMEMX_MEM_DEVICE, 1024 * MIB);
  bench.create_growing();
  bench.free_all(bench.run(wanted(1, 16)));  // loading the kernel takes memory too
  shmemx_slab_trim(bench.slab, 0);
  auto undo = fill_gpu(LEFT);
  size_t bytes = exhaust(bench, 300, MIB, "raise the memory that the program leaves free");
  CHECK(bytes >= LEFT / 2 && bytes <= 4 * LEFT);  // the driver may have more than it reports
  undo();
  CHECK_EQ(check_apart(bench.run(wanted(300, MIB))), 300U);
  mark_neighbour(bench, 8, SHMEMX_MEM_DEVICE);
  check_marks(bench, fetch(bench.table, 8), me);
}

#endif
