// The stand-in GPU's share of the library's kernels: their own code, run in the stream's order as
// blocks of one thread each.
#define SHMEMI_LANES_EMULATED
#include "fake_kernels.h"

#include <chrono>
#include <cstdlib>
#include <thread>
#include <vector>

#include "fake_gpu.h"
#include "gpu/kernels/bodies.h"

unsigned fake_gpu_first_block_delay_us;

void shmemi_emulated_pause() { sched_yield(); }
uint32_t shmemi_emulated_shard_index() { return 0; }

bool fake_kernels_fill(shmemi_constant_t which, const void *value) {
  return shmemi_fill(which, value, nullptr);
}

template <bool scatters>
static void move_pieces(const gpu_batch_t &batch) {
  const auto *pieces = static_cast<const gpu_piece_t *>(fake_memory_reach(batch.pieces));
  for (uint32_t i = 0; i < batch.count; i++) {
    gpu_piece_t piece = pieces[i];
    char *packed = batch.payload + piece.offset;
    fake_memory_copy(scatters ? piece.address : packed, scatters ? packed : piece.address,
                     piece.size);
  }
}

static void apply(const gpu_atomic_t &args) {
  gpu_atomic_t request = args;
  request.word = fake_memory_reach(request.word);
  run_atomic(request);
}

static void keep_up(const shmemi_upkeep_t &upkeep, Grid grid) {
  if (grid.block == 0) shmemi_upkeep(upkeep, {0, 1});
}

static void call_on_stream(const gpu_stream_call_t &call, Grid) { run_stream_call(call); }

// A collective's blocks wait for each other, so the first starts a thread for each of the others.
template <gpu_kernel_t KERNEL>
static void run_together(const gpu_collective_t &launch, Grid first) {
  auto run = [&](uint32_t block) {
    Shared shared;
    run_collective<KERNEL>(launch, {block, first.blocks}, shared);
  };
  if (first.block) return;
  std::vector<std::thread> others;
  for (uint32_t block = 1; block < first.blocks; block++) others.emplace_back(run, block);
  std::this_thread::sleep_for(std::chrono::microseconds(fake_gpu_first_block_delay_us));
  run(0);
  for (std::thread &other : others) other.join();
}

// For kernels that touch device memory only as copies do.
template <typename Argument, void (*body)(const Argument &)>
static void launch_copies(const void *stream, const void *argument) {
  auto run = [](const void *kept) { body(*static_cast<const Argument *>(kept)); };
  fake_stream_call(stream, run, argument, sizeof(Argument));
}

template <typename Argument, void (*body)(const Argument &, Grid)>
static void launch(const void *stream, unsigned blocks, const void *argument) {
  struct Launch {
    Argument argument;
    unsigned blocks;
  } args = {*static_cast<const Argument *>(argument), blocks};
  auto run = [](const void *kept) {
    const auto &own = *static_cast<const Launch *>(kept);
    fake_kernel_enter();
    for (Grid grid = {0, own.blocks}; grid.block < own.blocks; grid.block++)
      body(own.argument, grid);
    fake_kernel_leave();
  };
  fake_stream_call(stream, run, &args, sizeof args);
}

void fake_kernels_launch(const void *stream, gpu_kernel_t kernel, unsigned blocks,
                         const void *argument) {
  switch (kernel) {
    case GPU_SCATTER: return launch_copies<gpu_batch_t, move_pieces<true>>(stream, argument);
    case GPU_GATHER: return launch_copies<gpu_batch_t, move_pieces<false>>(stream, argument);
    case GPU_ATOMIC: return launch_copies<gpu_atomic_t, apply>(stream, argument);
    case GPU_ON_STREAM: return launch<gpu_stream_call_t, call_on_stream>(stream, blocks, argument);
    case GPU_SMALL_COLLECTIVE:
      return launch<gpu_collective_t, run_together<GPU_SMALL_COLLECTIVE>>(stream, blocks, argument);
    case GPU_DIRECT_COLLECTIVE:
      return launch<gpu_collective_t, run_together<GPU_DIRECT_COLLECTIVE>>(stream, blocks,
                                                                           argument);
    case GPU_STAGED_COLLECTIVE:
      return launch<gpu_collective_t, run_together<GPU_STAGED_COLLECTIVE>>(stream, blocks,
                                                                           argument);
    case GPU_OFFLOAD: return launch<gpu_offload_t, run_offload>(stream, blocks, argument);
    case GPU_SLAB_UPKEEP: return launch<shmemi_upkeep_t, keep_up>(stream, blocks, argument);
    case GPU_KERNELS: abort();
  }
}
