#include "lane_emulator.h"

#include <pthread.h>
#include <ucontext.h>

#include <array>
#include <memory>
#include <random>
#include <thread>
#include <vector>

#include "../gpu/fake_device.h"

// Only some programs have a stand-in for a GPU.
#pragma weak fake_kernel_enter
#pragma weak fake_kernel_leave
#pragma weak fake_stream_wait

namespace {

void set_running(bool is_running) {
  if (fake_kernel_enter) is_running ? fake_kernel_enter() : fake_kernel_leave();
}

constexpr size_t STACK_BYTES = 64 << 10;

struct BlockState {
  pthread_barrier_t barrier;
  void *word;
  std::vector<char> shared = std::vector<char>(SHARED_BYTES, 1);
};

enum class At { ACTIVE, EXCHANGE, PAUSE, BLOCK_SYNC, END };

struct Lane {
  ucontext_t context;
  std::unique_ptr<char[]> stack{new char[STACK_BYTES]};
  At at;
  uint64_t key;       // of an exchange its lanes, and else the place in the code
  const void *place;  // of an exchange
  uint64_t value;
};

class Warp {
 public:
  Warp(Thread first, shmemi_shape_t shape, BlockState &state,
       const std::function<void(Thread)> &body)
      : block(state),
        first_(first),
        shape_(shape),
        body_(body),
        random_(first.id),
        lanes_(std::min(shape.width, shape.threads - shape.thread)) {}

  void run();

  shmemi_shape_t shape() const { return {shape_.thread + current_, shape_.threads, shape_.width}; }

  uint32_t home() const { return first_.id / shape_.width * 5; }

  // Returns once the lane's meeting has taken place, with the lanes that came to it.
  uint64_t meet(At at, uint64_t key, uint64_t value, const void *place = nullptr) {
    Lane &lane = lanes_[current_];
    lane.at = at;
    lane.key = key;
    lane.value = value;
    lane.place = place;
    swapcontext(&lane.context, &scheduler_);
    return running_;
  }

  BlockState &block;
  std::array<uint64_t, 64> values = {};

 private:
  static void start_lane();

  uint64_t waiting(At at, uint64_t key) const {
    uint64_t mask = 0;
    for (size_t i = 0; i < lanes_.size(); i++)
      mask |= uint64_t{lanes_[i].at == at && lanes_[i].key == key} << i;
    return mask;
  }

  // The lanes of the first exchange that is complete. Those of others in the same place move with
  // them, as in a wavefront, which has one program counter whatever the lanes' masks say.
  uint64_t complete_exchanges(uint64_t among, bool with_others) const {
    uint64_t groups = 0;
    for (; among && (with_others || !groups); among &= (among - 1) & ~groups) {
      const Lane &lane = lanes_[shmemi_lowest_bit(among)];
      if (lane.at != At::EXCHANGE || waiting(At::EXCHANGE, lane.key) != lane.key) continue;
      if (!groups || lane.place == lanes_[shmemi_lowest_bit(groups)].place) groups |= lane.key;
    }
    return groups;
  }

  // A branch runs on as far as it can before another does, and some branches split at random.
  // Lanes that leave a loop stand still until those that spin in it have left too.
  uint64_t next_group(uint64_t all) {
    if (uint64_t spinning = waiting(At::PAUSE, 0)) {
      // Now and then the host serves a request while device memory is closed, which is slow.
      bool leaves = ++pauses_ % 8 == 1;
      if (leaves) set_running(false);
      sched_yield();
      if (leaves) set_running(true);
      return spinning;
    }
    if (uint64_t groups = complete_exchanges(running_, true)) return groups;
    if (uint64_t group = complete_exchanges(all, false)) return group;
    for (const Lane &lane : lanes_) {
      if (lane.at != At::ACTIVE) continue;
      uint64_t group = waiting(At::ACTIVE, lane.key);
      return random_() % 4 ? group : group & (random_() | (group & -group));
    }
    if (waiting(At::END, 0) == all) return 0;
    if (waiting(At::BLOCK_SYNC, 0) != all) {
      fputs("lane emulator: lanes of one warp wait for each other in different places\n", stderr);
      abort();
    }
    set_running(false);
    pthread_barrier_wait(&block.barrier);
    set_running(true);
    return all;
  }

  Thread first_;
  shmemi_shape_t shape_;
  const std::function<void(Thread)> &body_;
  std::mt19937_64 random_;
  std::vector<Lane> lanes_;
  ucontext_t scheduler_ = {};
  unsigned current_ = 0;
  unsigned pauses_ = 0;
  uint64_t running_ = 0;
};

thread_local Warp *warp;

void Warp::start_lane() {
  Thread thread = warp->first_;
  thread.id += warp->current_;
  warp->body_(thread);
  warp->meet(At::END, 0, 0);
}

void Warp::run() {
  warp = this;
  set_running(true);
  for (Lane &lane : lanes_) {
    getcontext(&lane.context);
    lane.context.uc_stack = {lane.stack.get(), 0, STACK_BYTES};
    makecontext(&lane.context, start_lane, 0);
  }
  uint64_t all = shmemi_low_bits(lanes_.size());
  for (running_ = all; running_; running_ = next_group(all)) {
    for (size_t i = 0; i < lanes_.size(); i++)
      values[i] = running_ >> i & 1 ? lanes_[i].value : ~uint64_t{0};
    for (uint64_t rest = running_; rest; rest &= rest - 1) {
      current_ = shmemi_lowest_bit(rest);
      swapcontext(&scheduler_, &lanes_[current_].context);
    }
  }
  set_running(false);
  warp = nullptr;
}

}  // namespace

shmemi_shape_t shmemi_emulated_shape() { return warp->shape(); }

shmemi_lanes_t shmemi_emulated_active() {
  return warp->meet(At::ACTIVE, reinterpret_cast<uintptr_t>(__builtin_return_address(0)), 0);
}

const uint64_t *shmemi_emulated_exchange(shmemi_lanes_t lanes, uint64_t value) {
  warp->meet(At::EXCHANGE, lanes, value, __builtin_return_address(0));
  return warp->values.data();
}

void shmemi_emulated_pause() {
  if (warp)
    warp->meet(At::PAUSE, 0, 0);
  else
    sched_yield();
}

uint32_t shmemi_emulated_shard_index() { return warp->home(); }

void shmemi_emulated_block_sync() { warp->meet(At::BLOCK_SYNC, 0, 0); }

void **shmemi_emulated_block_word() { return &warp->block.word; }

void emulate(unsigned blocks, unsigned threads, unsigned width,
             const std::function<void(Thread)> &body) {
  if (fake_stream_wait) fake_stream_wait(nullptr);
  std::vector<BlockState> states(blocks);
  std::vector<std::thread> warps;
  for (unsigned block = 0; block < blocks; block++) {
    BlockState &state = states[block];
    pthread_barrier_init(&state.barrier, nullptr, (threads + width - 1) / width);
    for (unsigned first = 0; first < threads; first += width) {
      Thread thread = {block * threads + first, blocks * threads, block, state.shared.data()};
      warps.emplace_back([=, &state, &body] {
        Warp(thread, {first, threads, width}, state, body).run();
      });
    }
  }
  for (std::thread &thread : warps) thread.join();
  for (BlockState &state : states) pthread_barrier_destroy(&state.barrier);
}
