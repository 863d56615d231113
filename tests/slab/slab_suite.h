// The tests of slabs and pools. The file that includes this defines where they run:
//   MEMORY, BLOCKS            the slab's memory, and the blocks of a launch
//   SCALE, ROUNDS             a factor for counts, and the length of a thread's loop
//   Array<T>                  a vector that kernels can reach
//   launch(shape, kernel)     runs BLOCKS blocks to their end
#ifndef TESTS_SLAB_SUITE_H
#define TESTS_SLAB_SUITE_H

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "slab_kernels.h"

constexpr size_t MiB = 1 << 20;
constexpr Shape USUAL = {128, 1, 1};

class SlabFixture : public testing::Test {
 protected:
  void TearDown() override {
    shmemx_heap_destroy(heap_);
    EXPECT_EQ(errors_[0], 0U) << "checks failed in kernels";
  }

  void create(const std::string &strategy, size_t size) {
    shmemx_heap_destroy(heap_);
    ASSERT_EQ(shmemx_heap_create(SHMEMX_TEAM_SELF, memory, "dlmalloc", size + 2 * MiB, &heap_), 0);
    ASSERT_EQ(shmemx_slab_create(heap_, strategy.c_str(), size, &slab), 0);
  }

  shmemx_slab_t create_second(const std::string &strategy) {
    shmemx_slab_t second = {};
    EXPECT_EQ(shmemx_slab_create(heap_, strategy.c_str(), MiB, &second), 0);
    return second;
  }

  void check_records() {
    uint64_t earlier = errors_[0];
    launch({32, 1, 1}, CheckRecords{kernel()});
    EXPECT_EQ(errors_[0], earlier) << "the slab's records do not agree";
  }

  void want(size_t count, size_t size, bool is_mixed = false) {
    blocks.resize(count);
    for (size_t i = 0; i < count; i++)
      blocks[i] = {nullptr, is_mixed ? mixed_size(i * 7, size) : size};
  }

  Kernel kernel() {
    return {slab, blocks.data(), static_cast<uint32_t>(blocks.size()), errors_.data()};
  }
  size_t stat(shmemx_stat_t what) const { return shmemx_slab_stat(slab, what); }

  // The model: blocks lie apart, aligned and inside the slab, and the figures say the same.
  size_t check_live() {
    check_records();
    std::vector<Block> live;
    std::copy_if(blocks.begin(), blocks.end(), std::back_inserter(live),
                 [](Block block) { return block.address; });
    std::sort(live.begin(), live.end(), [](Block a, Block b) { return a.address < b.address; });
    char *end = slab.base;
    size_t bytes = 0;
    size_t misplaced = 0;
    for (Block block : live) {
      misplaced += block.address < end || reinterpret_cast<uintptr_t>(block.address) % 16;
      end = block.address + block.size;
      bytes += block.size;
    }
    EXPECT_EQ(misplaced, 0U);
    EXPECT_LE(end, slab.base + stat(SHMEMX_STAT_SIZE));
    EXPECT_GE(stat(SHMEMX_STAT_USED), bytes);
    EXPECT_GE(stat(SHMEMX_STAT_PEAK), stat(SHMEMX_STAT_USED));
    EXPECT_EQ(stat(SHMEMX_STAT_USED) + stat(SHMEMX_STAT_AVAIL), stat(SHMEMX_STAT_SIZE));
    if (slab.strategy != SHMEMI_SLAB_SINGLE) {
      EXPECT_EQ(stat(SHMEMX_STAT_BLOCKS), live.size());
    }
    return live.size();
  }

  void expect_empty() {
    check_records();
    if (slab.strategy == SHMEMI_SLAB_SINGLE) shmemx_slab_reset(slab);
    EXPECT_EQ(stat(SHMEMX_STAT_USED), 0U);
    EXPECT_EQ(stat(SHMEMX_STAT_BLOCKS), 0U);
    EXPECT_EQ(stat(SHMEMX_STAT_LARGEST_FREE), stat(SHMEMX_STAT_SIZE));
  }

  void free_all() {
    launch(USUAL, Free{kernel(), 10});
    expect_empty();
  }

  shmemx_mem_t memory = MEMORY;
  shmemx_slab_t slab = {};
  Array<Block> blocks;

 private:
  shmemx_heap_t heap_ = nullptr;
  Array<uint64_t> errors_ = Array<uint64_t>(1);
};

class Slab : public SlabFixture, public testing::WithParamInterface<std::string> {
 protected:
  // dlmalloc serves one thread at a time.
  static size_t scale() { return GetParam() == "dlmalloc" ? 1 : SCALE; }
};

TEST_P(Slab, MixedSizesLieApartAndAreFreedByALaterKernel) {
  create(GetParam(), 64 * MiB * scale());
  for (size_t most : {size_t{256}, size_t{4096}, MiB / 8}) {
    want(2000 * scale(), most, true);
    launch(USUAL, Allocate{kernel()});
    EXPECT_EQ(check_live(), blocks.size());
    free_all();
  }
}

TEST_P(Slab, UsableSizesLieApartAndOffsetsLeadBack) {
  create(GetParam(), 32 * MiB * scale());
  want(1000 * scale(), MiB / 8, true);
  launch(USUAL, Allocate{kernel()});
  launch(USUAL, Widen{kernel()});
  EXPECT_EQ(check_live(), blocks.size());
  free_all();
}

TEST_P(Slab, LanesOfOneWarpUseDifferentSlabs) {
  create(GetParam(), MiB);
  shmemx_slab_t second = create_second(GetParam());
  launch({BLOCKS > 100 ? 4U : 128U, 1, 1}, UseTwoSlabs{kernel(), second});
  expect_empty();
  slab = second;
  expect_empty();
}

TEST_P(Slab, DivergentLanesCallocAndAlignInUsedMemory) {
  create(GetParam(), 32 * MiB * scale());
  for (int round = 0; round < 2; round++) {
    want(1500 * scale(), 4096, true);
    launch({7, 5, 3}, AllocateDivergently{kernel()});
    EXPECT_EQ(check_live(), blocks.size());
    free_all();
  }
}

TEST_P(Slab, ReallocKeepsTheContents) {
  create(GetParam(), 64 * MiB * scale());
  want(500 * scale(), 1024, true);
  launch(USUAL, Allocate{kernel()});
  for (uint32_t seed : {1U, 99U, 777U}) launch(USUAL, Reallocate{kernel(), seed, MiB / 8});
  EXPECT_EQ(check_live(), blocks.size());
  free_all();
}

TEST_P(Slab, ImpossibleRequestsGiveNullAndKeepTheBlock) {
  create(GetParam(), 8 * MiB);
  launch({32, 1, 1}, AskTheImpossible{kernel()});
  expect_empty();
}

TEST_P(Slab, WarpsAndBlocksOfAnyShapeShareOnePointer) {
  create(GetParam(), 64 * MiB);
  for (Shape shape : {Shape{1, 1, 1}, Shape{33, 1, 1}, USUAL, Shape{5, 7, 4}}) {
    for (bool by_warp : {false, true}) {
      want(size_t{BLOCKS} * 140, 0);
      launch(shape, AllocateTogether{kernel(), by_warp, true});
      expect_empty();
      launch(shape, AllocateTogether{kernel(), by_warp, false});
      EXPECT_GE(check_live(), BLOCKS);
      shmemx_slab_reset(slab);
    }
  }
}

TEST_P(Slab, SmallestSlabFillsUpAndGivesItsWholeSize) {
  create(GetParam(), MiB / 16);
  want(1000, 128);
  launch(USUAL, Allocate{kernel()});
  EXPECT_EQ(check_live(), MiB / 16 / 128);
  free_all();
  want(100, MiB / 16);
  launch(USUAL, Allocate{kernel()});
  EXPECT_EQ(check_live(), 1U);
  free_all();
}

TEST_P(Slab, OneBlockTakesAllOfIt) {
  create(GetParam(), MiB / 4);
  for (size_t size : {MiB / 4, MiB / 4 - 15, MiB / 4 - 16}) {
    want(2, size);
    launch(USUAL, AllocateDivergently{kernel()});
    EXPECT_EQ(check_live(), 1U);
    free_all();
  }
}

TEST_P(Slab, BlocksChangeHandsWhileOthersAllocate) {
  // The smaller slab is often full.
  for (size_t size : {MiB / 4 * scale(), 16 * MiB * scale()}) {
    create(GetParam(), size);
    Array<uint64_t> boxes(256 * scale());
    PassAround pass = {kernel(), boxes.data(), static_cast<uint32_t>(boxes.size()), ROUNDS, 16384};
    if (GetParam() == "dlmalloc") pass.rounds = ROUNDS / 8 + 1;
    launch(USUAL, pass);
    pass.rounds = 0;
    launch(USUAL, pass);
    expect_empty();
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Slab, testing::Values("finebins", "pow2bins", "single", "dlmalloc"),
                         [](const auto &test) { return test.param; });

using Bins = Slab;

TEST_P(Bins, FreedSlotsReturnWhileNeighboursLiveAndPagesChangeClass) {
  size_t size = SCALE > 1 ? 64 * MiB : MiB / 2;
  create(GetParam(), size);
  for (size_t block = 16; block <= size / 64; block *= 4) {
    SCOPED_TRACE(block);
    want(size / block + 50, block);
    launch(USUAL, Allocate{kernel()});
    EXPECT_EQ(check_live(), size / block);
    launch(USUAL, Free{kernel(), 9});
    EXPECT_LT(check_live(), size / block / 4);
    launch(USUAL, Allocate{kernel()});
    EXPECT_EQ(check_live(), size / block);
    free_all();
  }
  want(1, size);
  launch(USUAL, Allocate{kernel()});
  EXPECT_EQ(check_live(), 1U);
}

TEST_P(Bins, NullComesOnlyWhenNoFreeBlockIsLargeEnough) {
  create(GetParam(), MiB * SCALE);
  want(3000 * SCALE, 16384, true);
  for (int round = 0; round < 3; round++) {
    launch(USUAL, Allocate{kernel()});
    ASSERT_LT(check_live(), blocks.size());
    size_t refused = SIZE_MAX;
    for (Block block : blocks)
      if (!block.address) refused = std::min(refused, block.size);
    EXPECT_GT(refused, stat(SHMEMX_STAT_LARGEST_FREE));
    launch(USUAL, Free{kernel(), 3U + 3U * round});
  }
  free_all();
}

INSTANTIATE_TEST_SUITE_P(Each, Bins, testing::Values("finebins", "pow2bins"),
                         [](const auto &test) { return test.param; });

using FineBins = SlabFixture;

TEST_F(FineBins, AnyOneSizeFillsMostOfTheSlab) {
  size_t size = SCALE > 1 ? 1024 * MiB : 4 * MiB;
  create("finebins", size);
  // Each is just over the size of a class, or of some pages.
  for (size_t block : {257, 1025, 1100, 4097, 8193, 9217, 33793, 65537, 66560, 262145}) {
    SCOPED_TRACE(block);
    want(size / block * 2, block);
    launch(USUAL, Allocate{kernel()});
    EXPECT_GE(check_live() * block, size / 100 * 85);
    free_all();
  }
}

using Pool = SlabFixture;

TEST_F(Pool, ServesAllThreadsAndMergesWhatTheyFree) {
  create("finebins", 64 * MiB);
  for (bool falls_back : {false, true})
    for (Shape shape : {USUAL, Shape{9, 5, 1}}) launch(shape, UsePool{kernel(), falls_back});
  expect_empty();
}

#endif
