// Host calls that work beside, and in order with, running kernels.
#include <shmemx_device.h>

#include "gpu_harness.h"

namespace {

constexpr size_t COUNT = 50000;

__global__ void set_all(int *words, int value) {
  for (size_t i = threadIdx.x; i < COUNT; i += blockDim.x) words[i] = value;
}

__global__ void add_all(int *totals, const int *words) {
  for (size_t i = threadIdx.x; i < COUNT; i += blockDim.x) totals[i] += words[i];
}

__global__ void await_flag(int *flag, volatile int *started) {
  if (threadIdx.x == 0) started[blockIdx.x] = 1;
  shmemx_dev_int_wait_until_block(flag, SHMEM_CMP_EQ, 1);
}

}  // namespace

CASE(stream_calls_take_their_turn) {
  require_gpu();
  for (shmemx_mem_t memory : {SHMEMX_MEM_DEVICE, SHMEMX_MEM_PINNED}) {
    shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, memory, 8 * MIB);
    auto *source = static_cast<int *>(shmemx_heap_calloc(heap, 3 * COUNT, sizeof(int)));
    auto *signal = static_cast<uint64_t *>(shmemx_heap_calloc(heap, 1, sizeof(uint64_t)));
    int *dest = source + COUNT;
    int *totals = dest + COUNT;
    GPU(Stream_t) stream;
    GPU_CALL(StreamCreate(&stream));
    for (int round = 1; round <= 10; round++) {
      set_all<<<1, 256, 0, stream>>>(source, round * (me + 1));
      shmemx_int_put_signal_on_stream(dest, source, COUNT, signal, round, SHMEM_SIGNAL_SET, right,
                                      stream);
      shmemx_signal_wait_until_on_stream(signal, SHMEM_CMP_EQ, round, stream);
      add_all<<<1, 256, 0, stream>>>(totals, dest);
      shmemx_barrier_all_on_stream(stream);
    }
    shmemx_getmem_on_stream(source, totals, COUNT * sizeof(int), right, stream);
    shmemx_quiet_on_stream(stream);
    GPU_CALL(StreamSynchronize(stream));
    CHECK(download(source, COUNT) == std::vector<int>(COUNT, 55 * (me + 1)));
    GPU_CALL(StreamDestroy(stream));
    shmemx_heap_destroy(heap);
  }
}

CASE(host_put_arrives_while_a_waiting_kernel_fills_the_gpu) {
  constexpr int THREADS = 1024;
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 8 * MIB);
  shmemx_heap_t pinned = make_heap(SHMEMX_TEAM_SELF, SHMEMX_MEM_PINNED, MIB);
  auto *flag = static_cast<int *>(shmemx_heap_calloc(heap, 1, sizeof(int)));
  int units = gpu_compute_units();
  int per_unit;
  GPU_CALL(OccupancyMaxActiveBlocksPerMultiprocessor(&per_unit, await_flag, THREADS, 0));
  int blocks = per_unit * units;
  auto *started = static_cast<int *>(shmemx_heap_calloc(pinned, blocks, sizeof(int)));
  if (me == 0) {
    await_flag<<<blocks, THREADS>>>(flag, started);
    shmem_int_wait_until_all(started, blocks, nullptr, SHMEM_CMP_EQ, 1);
  }
  shmem_sync_all();
  if (me == npes - 1) shmem_int_p(flag, 1, 0);
  GPU_CALL(DeviceSynchronize());
  shmem_sync_all();
  CHECK(shmem_int_g(flag, 0) == 1);
  shmemx_heap_destroy(pinned);
  shmemx_heap_destroy(heap);
}
