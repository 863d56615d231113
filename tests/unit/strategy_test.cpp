// One suite for every strategy, checked against a map of the live blocks.
// Arguments name other strategies to test instead, such as the path of a shared object.
#include <gtest/gtest.h>

#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

extern "C" {
#include "base/log.h"
#include "strategies/strategies.h"
#include "strategy_checkers.h"
}

namespace {

constexpr size_t UNIT = 16;
constexpr size_t PAGE = 4096;
constexpr size_t SIZE = size_t{4} << 20;

std::vector<std::string> names = {"single", "pow2bins", "dlmalloc", "pinned"};

// A strategy's state beside the model. Every answer is checked as it comes.
class Heap {
 public:
  Heap(const std::string &name, size_t size)
      : table_(*strategy_find(name.c_str())),
        state_(table_.create(size, UNIT, PAGE)),
        size_(size) {}
  Heap(const Heap &) = delete;
  Heap &operator=(const Heap &) = delete;
  ~Heap() { table_.destroy(state_); }

  bool fits(size_t size, size_t alignment = UNIT) {
    shmemx_span_t span;
    return table_.find(state_, size, alignment, &span);
  }

  std::optional<size_t> allocate(size_t size, size_t alignment = UNIT) {
    shmemx_span_t span;
    if (!table_.find(state_, size, alignment, &span)) return std::nullopt;
    EXPECT_EQ(span.offset % alignment, 0U);
    record(span, size);
    table_.take(state_, span);
    return span.offset;
  }

  bool resize(size_t offset, size_t size) {
    shmemx_span_t span = {offset, table_.find_resize(state_, offset, size)};
    if (!span.size) return false;
    live.erase(offset);
    record(span, size);
    table_.resize(state_, span);
    return true;
  }

  void free(size_t offset) {
    EXPECT_EQ(size_of(offset), live.at(offset));
    table_.free(state_, offset);
    live.erase(offset);
    EXPECT_EQ(size_of(offset), 0U);
  }

  size_t size_of(size_t offset) { return table_.size_of(state_, offset); }
  size_t largest_free() { return table_.largest_free(state_); }

  // The strategy's own checker, if it has one, must pass and count what the model counts.
  void check_records() const {
    strategy_checker_t *is_valid = strategy_checker(&table_);
    block_totals_t totals = {};
    size_t bytes = 0;
    if (!is_valid) return;
    for (auto [offset, size] : live) bytes += size;
    EXPECT_TRUE(is_valid(state_, size_, &totals));
    EXPECT_EQ(totals.bytes, bytes);
    EXPECT_EQ(totals.blocks, live.size());
    EXPECT_FALSE(is_valid(state_, size_ + PAGE, &totals));
  }

  size_t largest_gap() const {
    size_t end = 0;
    size_t largest = 0;
    for (auto [offset, size] : live) {
      largest = std::max(largest, offset - end);
      end = offset + size;
    }
    return std::max(largest, size_ - end);
  }

  std::map<size_t, size_t> live;

 private:
  void record(shmemx_span_t span, size_t wanted) {
    EXPECT_GE(span.size, wanted);
    EXPECT_EQ(span.size % UNIT, 0U);
    auto next = live.lower_bound(span.offset);
    size_t below = next == live.begin() ? 0 : std::prev(next)->first + std::prev(next)->second;
    EXPECT_GE(span.offset, below);
    EXPECT_LE(span.offset + span.size, next == live.end() ? size_ : next->first);
    live[span.offset] = span.size;
  }

  const shmemx_strategy_t &table_;
  void *state_;
  size_t size_;
};

size_t random_size(std::mt19937_64 &random) {
  size_t most = size_t{2} << random() % 12;
  return UNIT * (1 + random() % most);
}

// Mixed calls that keep the heap near full. `between` runs after each.
template <typename Between>
void run_trace(Heap &heap, unsigned seed, int steps, Between between) {
  std::mt19937_64 random(seed);
  for (int step = 0; step < steps && !testing::Test::HasFailure(); step++) {
    unsigned choice = random() % 10;
    auto victim = heap.live.lower_bound(random() % SIZE);
    if (victim == heap.live.end() && !heap.live.empty()) --victim;
    if (choice < 5 || heap.live.empty()) {
      size_t alignment = choice ? UNIT : UNIT << random() % 12;
      heap.allocate(random_size(random), alignment);
    } else if (choice < 6) {
      heap.resize(victim->first, random_size(random));
    } else {
      heap.free(victim->first);
    }
    if (step % 64 == 0) heap.check_records();
    between();
  }
}

class Strategy : public testing::TestWithParam<std::string> {
 protected:
  Heap heap{GetParam(), SIZE};
};

TEST_P(Strategy, EmptyHeapGivesItsWholeSize) {
  EXPECT_EQ(heap.largest_free(), SIZE);
  EXPECT_FALSE(heap.fits(SIZE + UNIT));
  EXPECT_EQ(heap.allocate(SIZE), 0U);
  EXPECT_FALSE(heap.fits(UNIT));
  EXPECT_EQ(heap.largest_free(), 0U);
}

TEST_P(Strategy, RandomTracesNeverOverlapAndLeaveTheHeapWhole) {
  for (unsigned seed = 1; seed <= 4; seed++) {
    run_trace(heap, seed, 20000, [] {});
    while (!heap.live.empty()) heap.free(heap.live.begin()->first);
    EXPECT_EQ(heap.largest_free(), SIZE) << "seed " << seed;
  }
}

TEST_P(Strategy, LargestFreeIsTheLargestThatFits) {
  run_trace(heap, 5, 4000, [&] {
    size_t largest = heap.largest_free();
    EXPECT_LE(largest, heap.largest_gap());
    EXPECT_TRUE(!largest || heap.fits(largest));
    EXPECT_FALSE(heap.fits(largest + UNIT));
  });
}

TEST_P(Strategy, DroppedFindsChangeNoLaterAnswer) {
  Heap twin(GetParam(), SIZE);
  std::mt19937_64 random(6);
  run_trace(heap, 7, 5000, [] {});
  run_trace(twin, 7, 5000, [&] { twin.fits(random_size(random)); });
  EXPECT_EQ(heap.live, twin.live);
}

TEST_P(Strategy, KnowsOnlyTheStartsOfLiveBlocks) {
  EXPECT_EQ(heap.size_of(0), 0U);
  size_t offset = heap.allocate(256).value();
  for (size_t wrong : {offset + 1, offset + UNIT, SIZE, SIZE_MAX})
    EXPECT_EQ(heap.size_of(wrong), 0U);
}

TEST_P(Strategy, ResizesInPlaceWhereThereIsRoom) {
  size_t offset = heap.allocate(PAGE).value();
  EXPECT_TRUE(heap.resize(offset, SIZE));
  EXPECT_FALSE(heap.resize(offset, SIZE + UNIT));
  EXPECT_TRUE(heap.resize(offset, UNIT));
  EXPECT_TRUE(heap.fits(SIZE / 2));
}

INSTANTIATE_TEST_SUITE_P(Each, Strategy, testing::ValuesIn(names));

TEST(Single, ReclaimsOnlyFromTheTop) {
  Heap heap("single", 3 * PAGE);
  for (size_t i = 0; i < 3; i++) EXPECT_EQ(heap.allocate(PAGE), i * PAGE);
  heap.free(PAGE);
  EXPECT_EQ(heap.largest_free(), 0U);
  heap.free(2 * PAGE);
  EXPECT_EQ(heap.largest_free(), 2 * PAGE);
}

TEST(Pow2bins, UsesAllOfAHeapThatIsNoPowerOfTwo) {
  Heap heap("pow2bins", 7 * PAGE);
  EXPECT_EQ(heap.largest_free(), 4 * PAGE);
  while (heap.allocate(48)) continue;
  EXPECT_EQ(heap.live.size(), 7 * PAGE / 64);
}

TEST(Dlmalloc, TakesTheSmallestGapThatFits) {
  Heap heap("dlmalloc", SIZE);
  std::mt19937_64 random(8);
  run_trace(heap, 9, 4000, [&] {
    size_t size = random_size(random);
    std::map<size_t, size_t> gaps;
    size_t best = SIZE_MAX;
    size_t end = 0;
    for (auto [offset, length] : heap.live) {
      if (offset - end >= size) best = std::min(best, gaps[end] = offset - end);
      end = offset + length;
    }
    std::optional<size_t> offset = heap.allocate(size);
    ASSERT_EQ(offset.has_value(), !gaps.empty() || SIZE - end >= size);
    if (!offset) return;
    EXPECT_TRUE(gaps.empty() ? *offset == end : gaps[*offset] == best);
    heap.free(*offset);
  });
}

TEST(Pinned, SmallBlocksShareAPageAndLargeOnesHaveTheirOwn) {
  Heap heap("pinned", SIZE);
  run_trace(heap, 10, 5000, [] {});
  for (auto [offset, size] : heap.live)
    EXPECT_TRUE(offset % PAGE + size <= PAGE || (offset | size) % PAGE == 0)
        << offset << " " << size;
}

TEST(Registry, RefusesIncompleteTablesAndTakenNames) {
  static shmemx_strategy_t table = strategy_single;
  EXPECT_EQ(strategy_register(&table), SHMEMX_ERR_INVALID);
  table.name = "mine";
  table.version++;
  EXPECT_EQ(strategy_register(&table), SHMEMX_ERR_INVALID);
  table.version--;
  EXPECT_EQ(strategy_register(&table), SHMEMX_SUCCESS);
  EXPECT_EQ(strategy_find(" MINE "), &table);
  EXPECT_EQ(strategy_find("theirs"), nullptr);
}

}  // namespace

int main(int argc, char **argv) {
  std::vector<std::string> named;
  for (int i = 1; i < argc; i++) {
    if (argv[i][0] == '-') continue;
    if (!strategy_find(argv[i])) {
      fprintf(stderr, "%s\n", failure_cause());
      return 2;
    }
    named.emplace_back(argv[i]);
  }
  if (!named.empty()) {
    names = named;
    testing::GTEST_FLAG(filter) = "Each/*";
  }
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
