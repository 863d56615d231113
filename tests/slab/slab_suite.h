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
    ASSERT_EQ(make(strategy, size, &slab), 0);
  }

  shmemx_slab_t create_second(const std::string &strategy) {
    shmemx_slab_t second = {};
    EXPECT_EQ(make(strategy, MiB, &second), 0);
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
    launch(USUAL, Free{kernel(), 100});
    expect_empty();
  }

  // Returns how many calls got NULL.
  uint64_t pass_around(Shape shape, size_t box_count, uint32_t rounds, size_t most) {
    Array<uint64_t> boxes(box_count);
    Array<uint64_t> nulls(1);
    PassAround pass = {kernel(), boxes.data(), static_cast<uint32_t>(box_count),
                       rounds,   most,         nulls.data()};
    launch(shape, pass);
    pass.rounds = 0;
    launch(shape, pass);
    expect_empty();
    return nulls[0];
  }

  // Asks for more blocks of this size, and returns the bytes that it gets.
  size_t add_blocks(size_t count, size_t size) {
    size_t old = blocks.size();
    size_t bytes = 0;
    for (Block &block : blocks)
      if (!block.address) block.size = 0;
    blocks.resize(old + count, {nullptr, size});
    launch(USUAL, Allocate{kernel()});
    for (size_t i = old; i < blocks.size(); i++) bytes += blocks[i].address ? size : 0;
    check_live();
    return bytes;
  }

  shmemx_mem_t memory = MEMORY;
  shmemx_slab_t slab = {};
  Array<Block> blocks;

 private:
  // "growing" is a finebins slab that starts with nothing, and has the size as its limit.
  int make(const std::string &strategy, size_t size, shmemx_slab_t *made) {
    return strategy == "growing" ? shmemx_slab_create_growing(heap_, "finebins", 0, size, made)
                                 : shmemx_slab_create(heap_, strategy.c_str(), size, made);
  }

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
    pass_around(USUAL, 256 * scale(), GetParam() == "dlmalloc" ? ROUNDS / 8 + 1 : ROUNDS, 16384);
  }
}

TEST_P(Slab, BlocksOfThreadsCallocAndReallocTogether) {
  create(GetParam(), BLOCKS * MiB / 2);
  for (Shape shape : {Shape{33, 1, 1}, Shape{5, 7, 4}}) {
    launch(shape, ResizeTogether{kernel()});
    expect_empty();
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Slab,
                         testing::Values("finebins", "pow2bins", "growing", "single", "dlmalloc"),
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
    launch(USUAL, Free{kernel(), 90});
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
    launch(USUAL, Free{kernel(), 30U + 30U * round});
  }
  free_all();
}

// Far more threads than slots want the few that the boxes leave free.
TEST_P(Bins, EveryCallOfACrowdEnds) {
  constexpr Shape CROWD = {512, 1, 1};
  size_t size = MiB / 32 * SCALE;
  for (size_t percent : {30, 70, 150}) {
    create(GetParam(), size);
    pass_around(CROWD, size * percent / 100 / 32, std::min(ROUNDS, 200U), 64);
  }
  create(GetParam(), 4 * MiB * SCALE);
  EXPECT_EQ(pass_around(CROWD, 1000, std::min(ROUNDS, 200U), 64), 0U);
}

TEST_P(Bins, GapsBetweenSurvivorsFillWithLargerBlocks) {
  struct Phase {
    size_t small, large;
    uint32_t percent_freed;
  };
  for (Phase phase :
       {Phase{64, 128, 90}, Phase{64, 1024, 99}, Phase{256, 512, 90}, Phase{128, 1920, 99}}) {
    SCOPED_TRACE(phase.large);
    size_t size = MiB * SCALE;
    create(GetParam(), size);
    want(size / phase.small, phase.small);
    launch(USUAL, Allocate{kernel()});
    launch(USUAL, Free{kernel(), phase.percent_freed});
    EXPECT_GE(add_blocks(size / phase.large, phase.large),
              size / 100 * (slab.class_bits ? 70 : 60));
    launch(USUAL, Widen{kernel()});
    free_all();
  }
}

TEST_P(Bins, BinThatIsKeptForOneThreadLetsOthersFillTheSlab) {
  for (size_t small : {48, 3000}) {
    create(GetParam(), MiB * SCALE);
    for (size_t block : {MiB * SCALE, MiB * SCALE / 16, size_t{1024}}) {
      launch(USUAL, Repeat{kernel(), small});
      expect_empty();
      blocks.clear();
      EXPECT_EQ(add_blocks(MiB * SCALE / block, block), MiB * SCALE);
      free_all();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Bins, testing::Values("finebins", "pow2bins", "growing"),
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

class Growing : public SlabFixture {
 protected:
  void SetUp() override { create("growing", LIMIT); }
  size_t committed() const { return stat(SHMEMX_STAT_COMMITTED); }

  static constexpr size_t LIMIT = 1024 * MiB * SCALE;
  static constexpr size_t LIVE = SCALE > 1 ? 1024 * MiB : 96 * MiB;
};

TEST_F(Growing, CommitsLittleMoreThanItsPeak) {
  size_t empty = committed();
  EXPECT_EQ(stat(SHMEMX_STAT_SIZE), LIMIT);
  EXPECT_LT(empty, 16 * MiB);
  for (size_t size : {size_t{17000}, 3 * MiB / 2, LIVE / 2, LIVE}) {
    SCOPED_TRACE(size);
    blocks.clear();
    EXPECT_EQ(add_blocks(LIVE / size, size), LIVE / size * size);
    EXPECT_GE(committed(), LIVE / size * size);
    EXPECT_LE(committed(), empty + LIVE / 10 * 14 + 16 * MiB);
    free_all();
  }
}

TEST_F(Growing, TrimGivesBackWhatLiesBetweenLiveBlocks) {
  size_t empty = committed();
  for (int round = 0; round < 2; round++) {
    blocks.clear();
    EXPECT_EQ(add_blocks(LIVE / (MiB / 8), MiB / 8), LIVE);
    // The highest block and the lowest stay.
    auto ends = std::minmax_element(blocks.begin(), blocks.end(),
                                    [](Block a, Block b) { return a.address < b.address; });
    Block kept[] = {*ends.first, *ends.second};
    ends.first->address = ends.second->address = nullptr;
    launch(USUAL, Free{kernel(), 100});
    *ends.first = kept[0];
    *ends.second = kept[1];

    size_t before = committed();
    EXPECT_EQ(shmemx_slab_trim(slab, LIMIT), 0U);
    size_t freed = shmemx_slab_trim(slab, LIVE / 2);
    EXPECT_GE(committed(), LIVE / 2);
    freed += shmemx_slab_trim(slab, 0);
    EXPECT_EQ(committed(), before - freed);
    EXPECT_LT(committed(), empty + LIVE / 2);
    EXPECT_EQ(check_live(), 2U);

    EXPECT_EQ(add_blocks(LIVE / 2 / 20000, 20000), LIVE / 2 / 20000 * 20000);
    free_all();
    shmemx_slab_trim(slab, 0);
    EXPECT_EQ(committed(), empty);
  }
}

TEST_F(Growing, ReservedMemoryServesAndOutlastsAReset) {
  EXPECT_EQ(shmemx_slab_reserve(slab, LIMIT + 1), SHMEMX_ERR_NO_MEMORY);
  ASSERT_EQ(shmemx_slab_reserve(slab, LIVE), 0);
  size_t reserved = committed();
  EXPECT_GE(reserved, LIVE);
  for (int round = 0; round < 2; round++) {
    blocks.clear();
    EXPECT_EQ(add_blocks(LIVE / 65536, 65536), LIVE);
    EXPECT_LE(committed(), reserved + LIVE / 4);
    shmemx_slab_reset(slab);
    expect_empty();
    EXPECT_GE(committed(), reserved);
  }
}

TEST_F(Growing, UsesGapsBeforeItGrows) {
  EXPECT_EQ(add_blocks(LIVE / 8192, 8192), LIVE);
  size_t before = committed();
  launch(USUAL, Free{kernel(), 90});
  EXPECT_EQ(add_blocks(LIVE / 2 / 16384, 16384), LIVE / 2);
  EXPECT_LE(committed(), before + LIVE / 4);
  free_all();
}

using Pool = SlabFixture;

TEST_F(Pool, ServesAllThreadsAndMergesWhatTheyFree) {
  create("finebins", 64 * MiB);
  for (bool falls_back : {false, true})
    for (Shape shape : {USUAL, Shape{9, 5, 1}}) launch(shape, UsePool{kernel(), falls_back});
  expect_empty();
}

#endif
