// The slab's protocol under a seeded scheduler. Threads are fibers, which may switch before every
// atomic step, and whose home on the GPU changes at random. A model says who holds each byte.
#include <gtest/gtest.h>
#include <ucontext.h>

#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

static void maybe_switch();
#define SHMEMI_LANES_EMULATED
#define SHMEMI_BEFORE_ATOMIC() maybe_switch()

#include "slab_kernels.h"

namespace {

constexpr size_t KiB = 1024;

class Scheduler {
 public:
  explicit Scheduler(uint32_t seed, bool takes_turns = false)
      : random(seed), takes_turns_(takes_turns) {}

  void run(unsigned threads, const std::function<void()> &body);

  // Long stretches matter as much as short ones: most races need one thread to fall far behind.
  void step(bool must_switch) {
    if (!fibers_[current_].steps_left--) {
      fputs("a call has taken more steps than it was allowed\n", stderr);
      abort();
    }
    if (must_switch || random() % stretch_ == 0) swapcontext(&fibers_[current_].context, &main_);
  }

  // For the running thread, from now on.
  void allow(uint64_t steps) { fibers_[current_].steps_left = steps; }

  std::minstd_rand random;

 private:
  struct Fiber {
    ucontext_t context = {};
    std::vector<char> stack = std::vector<char>(128 * KiB);
    bool has_ended = false;
    uint64_t steps_left = UINT64_MAX;
  };
  static void start_fiber();
  void prepare(Fiber &fiber);

  std::vector<Fiber> fibers_;
  ucontext_t main_ = {};
  const std::function<void()> *body_ = nullptr;
  size_t current_ = 0;
  uint32_t stretch_ = 1;
  bool takes_turns_;
};

Scheduler *running;

void Scheduler::start_fiber() {
  (*running->body_)();
  running->fibers_[running->current_].has_ended = true;
}

void Scheduler::prepare(Fiber &fiber) {
  getcontext(&fiber.context);
  fiber.context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
  fiber.context.uc_link = &main_;
  makecontext(&fiber.context, start_fiber, 0);
}

void Scheduler::run(unsigned threads, const std::function<void()> &body) {
  body_ = &body;
  fibers_ = std::vector<Fiber>(threads);
  for (Fiber &fiber : fibers_) prepare(fiber);
  running = this;
  while (threads) {
    current_ = (takes_turns_ ? current_ + 1 : random()) % fibers_.size();
    if (fibers_[current_].has_ended) continue;
    stretch_ = takes_turns_ ? 1 : 1U << random() % 4 * 2;
    swapcontext(&main_, &fibers_[current_].context);
    threads -= fibers_[current_].has_ended;
  }
  running = nullptr;
}

class Switching : public testing::TestWithParam<std::string> {
 protected:
  void TearDown() override { shmemx_slab_destroy(slab); }

  void create(size_t size) {
    shmemx_slab_destroy(slab);
    live.clear();
    ASSERT_EQ(GetParam() == "growing"
                  ? shmemx_slab_create_growing(SHMEMX_HEAP_DEFAULT, "finebins", 0, size, &slab)
                  : shmemx_slab_create(SHMEMX_HEAP_DEFAULT, GetParam().c_str(), size, &slab),
              0);
  }

  void enter(void *block, size_t size) {
    size_t start = shmemx_slab_offset(slab, block);
    auto next = live.lower_bound(start);
    EXPECT_LE(start + size, next == live.end() ? shmemi_slab_size(slab) : next->first);
    if (next != live.begin()) {
      EXPECT_LE(std::prev(next)->first + std::prev(next)->second, start);
    }
    live[start] = size;
  }

  bool take(size_t size, size_t alignment = 1) {
    void *block = alignment > 1 ? shmemx_slab_align(slab, alignment, size)
                  : size % 2    ? shmemx_slab_malloc(slab, size)
                                : shmemx_slab_malloc_block(slab, size);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(block) % alignment, 0U);
    if (block) enter(block, size);
    return block != nullptr;
  }

  // Takes any thread's block out of the model.
  Block leave(uint32_t dice) {
    if (live.empty()) return {};
    auto chosen = std::next(live.begin(), static_cast<long>(dice % live.size()));
    Block block = {slab.base + chosen->first, chosen->second};
    live.erase(chosen);
    return block;
  }

  void resize(Block block, size_t size) {
    void *moved = shmemx_slab_realloc(slab, block.address, size);
    if (moved || block.address) enter(moved ? moved : block.address, moved ? size : block.size);
  }

  void expect_valid() {
    EXPECT_TRUE(shmemi_slab_is_valid(slab, 0, 1));
    EXPECT_EQ(shmemx_slab_stat(slab, SHMEMX_STAT_BLOCKS), live.size());
  }

  void free_all(Scheduler &scheduler) {
    scheduler.run(4, [&] {
      while (!live.empty()) shmemx_slab_free(slab, leave(scheduler.random()).address);
    });
    expect_valid();
    EXPECT_EQ(shmemx_slab_stat(slab, SHMEMX_STAT_LARGEST_FREE), shmemi_slab_size(slab));
  }

  shmemx_slab_t slab = {};
  std::map<size_t, size_t> live;
};

// Few sizes make threads meet in one bin, and a small slab makes them meet at its end.
TEST_P(Switching, NoTwoThreadsHoldOneByteAndAllComesBack) {
  for (uint32_t seed = 1; seed <= 150 && !HasFailure(); seed++) {
    SCOPED_TRACE(seed);
    create(seed % 3 ? 24 * KiB : 400 * KiB);
    Scheduler scheduler(seed);
    auto some_size = [&] {
      return mixed_size(seed * 8 + scheduler.random() % (1 + seed % 7),
                        seed % 3 ? 8 * KiB : 128 * KiB);
    };
    scheduler.run(2 + seed % 5, [&] {
      for (int step = 0; step < 60; step++) {
        uint32_t dice = scheduler.random() % 16;
        if (dice < 7) shmemx_slab_free(slab, leave(scheduler.random()).address);
        if (dice == 7) resize(leave(scheduler.random()), some_size());
        if (dice > 7) take(some_size(), dice == 8 ? size_t{1} << scheduler.random() % 13 : 1);
      }
    });
    expect_valid();
    free_all(scheduler);
  }
}

TEST_P(Switching, NoThreadGetsNullWhileThereIsRoom) {
  for (uint32_t seed = 1; seed <= 100 && !HasFailure(); seed++) {
    SCOPED_TRACE(seed);
    size_t size = size_t{128} << seed % 11;
    size_t room = shmemi_max(16 * KiB / size, 8);
    create(room * size);
    Scheduler scheduler(seed);
    size_t asked = 0;
    scheduler.run(2 + seed % 7, [&] {
      while (asked++ < room) EXPECT_TRUE(take(size));
    });
    expect_valid();
    EXPECT_FALSE(take(size));
    free_all(scheduler);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Switching,
                         testing::Values("finebins", "pow2bins", "growing", "dlmalloc"),
                         [](const auto &test) { return test.param; });

using Crowd = Switching;

// The threads move in step, as a GPU's do, and each free slot is wanted by many.
TEST_P(Crowd, NoCallTakesLong) {
  constexpr uint64_t MOST_STEPS = 20000;
  for (uint32_t percent : {70, 95}) {
    create(16 * KiB);
    Scheduler scheduler(percent, true);
    size_t taken = 0;
    scheduler.run(600, [&] {
      for (int step = 0; step < 8; step++) {
        if (live.size() * 48 * 100 > 16 * KiB * percent)
          shmemx_slab_free(slab, leave(scheduler.random()).address);
        scheduler.allow(MOST_STEPS);
        taken += take(16 + scheduler.random() % 49);
      }
    });
    EXPECT_GT(taken, 1000U);
    expect_valid();
    free_all(scheduler);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Crowd, testing::Values("finebins", "growing"),
                         [](const auto &test) { return test.param; });

}  // namespace

static void maybe_switch() {
  if (running) running->step(false);
}

void shmemi_emulated_pause() {
  if (running) running->step(true);
}

uint32_t shmemi_emulated_shard_index() { return running ? running->random() % 64 : 0; }

int main(int argc, char **argv) {
  testing::InitGoogleTest(&argc, argv);
  shmem_init();
  int status = RUN_ALL_TESTS();
  shmem_finalize();
  return status;
}
