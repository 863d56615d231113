// Times any allocator inside kernels. An allocator has take, give, take_block and give_block.
#ifndef BENCHMARKS_KERNEL_MALLOC_H
#define BENCHMARKS_KERNEL_MALLOC_H

#include <string>
#include <vector>

#include "allocators.h"
#include "gpu_timer.h"

constexpr size_t HEAP_BYTES = size_t{8} << 30;
constexpr unsigned MANY = 1 << 20;
constexpr size_t MIXED = 0;

__device__ inline size_t size_for(size_t size, uint32_t seed) {
  return size != MIXED ? size : 16U << scramble(seed) % 9;
}

// Gives block-wide calls to an allocator that has none.
template <typename Base>
struct ByFirstThread : Base {
  __device__ void *take_block(size_t size) const {
    __shared__ void *block;
    if (threadIdx.x == 0) block = this->take(size);
    __syncthreads();
    return block;
  }
  __device__ void give_block(void *block) const {
    __syncthreads();
    if (threadIdx.x == 0) this->give(block);
  }
};

template <bool BLOCK_WIDE, typename Allocator>
__global__ void take_all(Allocator allocator, void **blocks, size_t size) {
  if (BLOCK_WIDE) {
    void *block = allocator.take_block(size);
    if (threadIdx.x == blockDim.x - 1) blocks[blockIdx.x] = block;
  } else {
    blocks[thread_index()] = allocator.take(size_for(size, thread_index()));
  }
}

template <bool BLOCK_WIDE, typename Allocator>
__global__ void give_all(Allocator allocator, void **blocks) {
  if (BLOCK_WIDE)
    allocator.give_block(blocks[blockIdx.x]);
  else
    allocator.give(blocks[thread_index()]);
}

// A warp writes, or checks, all of one block. Counts the missing blocks and the wrong words.
static __global__ void visit_all(void **blocks, size_t size, bool writes, Tag *faults) {
  unsigned index = thread_index() / 32;
  auto *words = static_cast<Tag *>(blocks[index]);
  if (!words) atomicAdd(faults, 1);
  for (size_t i = threadIdx.x % 32; words && i < size_for(size, index) / sizeof(Tag); i += 32) {
    if (writes)
      words[i] = index;
    else if (words[i] != index)
      atomicAdd(faults, 1);
  }
}

// Each thread swaps new blocks into random boxes, and frees what it finds. A block holds its box.
template <typename Allocator>
__global__ void replace_blocks(Allocator allocator, Tag *boxes, unsigned box_count, unsigned seed,
                               unsigned steps, Tag *faults) {
  for (unsigned step = 0; step < steps; step++) {
    uint32_t dice = scramble(thread_index() + (seed + step) * 0x9e3779b9U);
    uint32_t box = seed ? dice % box_count : thread_index();
    auto *block = static_cast<Tag *>(allocator.take(size_for(MIXED, dice)));
    if (block)
      *block = box;
    else
      atomicAdd(faults, 1);
    __threadfence();
    block = reinterpret_cast<Tag *>(atomicExch(&boxes[box], reinterpret_cast<Tag>(block)));
    if (!block) continue;
    if (*static_cast<volatile Tag *>(block) != box) atomicAdd(faults, 1);
    allocator.give(block);
  }
}

// The same with few boxes and no pause between kernels, so a slot is soon in new hands.
template <typename Allocator>
__global__ void pass_blocks(Allocator allocator, Tag *boxes, unsigned steps, Tag *faults) {
  uint32_t dice = thread_index();
  for (unsigned step = 0; step < steps; step++) {
    dice = dice * 1664525 + 1013904223;
    auto *words = static_cast<volatile unsigned *>(allocator.take(size_for(MIXED, dice)));
    if (!words) atomicAdd(faults, 1);
    for (int i = 0; words && i < 4; i++) words[i] = dice;
    __threadfence();
    words =
        reinterpret_cast<unsigned *>(atomicExch(&boxes[dice >> 16], reinterpret_cast<Tag>(words)));
    __threadfence();
    if (!words) continue;
    if (words[0] != words[3]) atomicAdd(faults, 1);
    words[3] = ~words[0];
    allocator.give(const_cast<unsigned *>(words));
  }
}

template <typename Allocator>
class KernelBenchmark {
 public:
  // An allocator that is not real is neither checked nor churned.
  KernelBenchmark(const char *who, Allocator allocator, int rounds, bool is_real = true)
      : who_(who), allocator_(allocator), rounds_(rounds), is_real_(is_real) {}

  void run() {
    for (size_t size : {256, 4096, 65536}) take_and_give<true>(size, 65536);
    for (size_t size : {size_t{16}, size_t{256}, size_t{4096}, MIXED})
      take_and_give<false>(size, MANY);
    if (is_real_) churn("malloc + free in one kernel, mixed", MANY / 4, 1);
  }

  template <bool BLOCK_WIDE>
  void take_and_give(size_t size, unsigned count) {
    auto **blocks = gpu_zeros<void *>(count);
    unsigned grid = BLOCK_WIDE ? count : count / THREADS;
    std::vector<double> takes;
    std::vector<double> gives;
    for (int round = 0; round < rounds_; round++) {
      takes.push_back(
          gpu_ns([&] { take_all<BLOCK_WIDE><<<grid, THREADS>>>(allocator_, blocks, size); }));
      for (bool writes : {true, false})
        if (is_real_) visit_all<<<count * 32 / THREADS, THREADS>>>(blocks, size, writes, faults_);
      gives.push_back(gpu_ns([&] { give_all<BLOCK_WIDE><<<grid, THREADS>>>(allocator_, blocks); }));
    }
    std::string what = (BLOCK_WIDE ? " block-wide, " : " per thread, ") +
                       (size == MIXED ? "mixed" : std::to_string(size) + " B");
    finish("malloc" + what, count, takes);
    finish("free" + what, count, gives);
    GPU_CALL(Free(blocks));
  }

  // Fills the boxes, and then replaces the blocks of random ones: `steps` times MANY in each round.
  void churn(const char *what, unsigned box_count, unsigned steps) {
    Tag *boxes = gpu_zeros<Tag>(box_count);
    std::vector<double> times;
    times.reserve(rounds_);
    replace_blocks<<<box_count / THREADS, THREADS>>>(allocator_, boxes, box_count, 0, 1, faults_);
    for (int round = 0; round < rounds_; round++)
      times.push_back(gpu_ns([&] {
        replace_blocks<<<MANY / THREADS, THREADS>>>(allocator_, boxes, box_count, 1 + round * steps,
                                                    steps, faults_);
      }));
    give_all<false><<<box_count / THREADS, THREADS>>>(allocator_, reinterpret_cast<void **>(boxes));
    finish(what, 1.0 * MANY * steps, times);
    GPU_CALL(Free(boxes));
  }

  void hand_over() {
    constexpr unsigned BOXES = 1 << 16, PASSERS = 1 << 18, STEPS = 64;
    Tag *boxes = gpu_zeros<Tag>(BOXES);
    std::vector<double> times(rounds_);
    for (double &time : times)
      time = gpu_ns(
          [&] { pass_blocks<<<PASSERS / THREADS, THREADS>>>(allocator_, boxes, STEPS, faults_); });
    give_all<false><<<BOXES / THREADS, THREADS>>>(allocator_, reinterpret_cast<void **>(boxes));
    finish("malloc + free, blocks handed over", 1.0 * PASSERS * STEPS, times);
    GPU_CALL(Free(boxes));
  }

 private:
  void finish(const std::string &what, double calls, std::vector<double> &times) {
    report(what.c_str(), "M/s", who_, calls * 1e3 / median(times.data(), times.size()));
    require(gpu_value(faults_) == 0, "every block is there and keeps its contents");
  }

  const char *who_;
  Allocator allocator_;
  int rounds_;
  bool is_real_;
  Tag *faults_ = gpu_zeros<Tag>(1);
};

#endif
