// Host calls that work beside, and in order with, running kernels.
#include <shmemx_device.h>

#include "collective_model.h"
#include "gpu_harness.h"

#ifdef __HIP__
#include <hip/hip_fp16.h>
#else
#include <cuda_fp16.h>
#endif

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

__global__ void put_large(int *dest, const int *source, int pe) {
  constexpr int IN_SHARED = 3000;
  __shared__ int shared[IN_SHARED];
  for (unsigned i = threadIdx.x; i < IN_SHARED; i += blockDim.x) shared[i] = source[i];
  shmemx_dev_int_put_block(dest, shared, IN_SHARED, pe);
  shmemx_dev_int_put_block(dest + IN_SHARED, source + IN_SHARED, COUNT - IN_SHARED, pe);
}

__global__ void sum_halves(__half *halves) {
  shmemx_dev_half_p(halves, __float2half(1), shmemx_dev_my_pe());
  shmemx_dev_half_sum_reduce(SHMEM_TEAM_WORLD, halves, halves, 1);
  halves[1] = shmemx_dev_half_g(halves, shmemx_dev_my_pe());
}

__device__ int device_variable;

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
    for (int total : download(source, COUNT)) CHECK_EQ(total, 55 * (me + 1));
    GPU_CALL(StreamDestroy(stream));
    shmemx_heap_destroy(heap);
  }
}

CASE(host_calls_work_while_a_waiting_kernel_fills_the_gpu) {
  constexpr int THREADS = 1024;
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 8 * MIB);
  shmemx_heap_t pinned = make_heap(SHMEMX_TEAM_SELF, SHMEMX_MEM_PINNED, MIB);
  auto *flag = static_cast<int *>(shmemx_heap_calloc(heap, 1, sizeof(int)));
  auto *words = static_cast<int *>(shmemx_heap_calloc(heap, (npes + 1) * COUNT, sizeof(int)));
  set_all<<<1, 256>>>(words, me + 1);
  GPU_CALL(DeviceSynchronize());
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
  shmem_int_sum_reduce(SHMEM_TEAM_WORLD, words, words, COUNT);
  shmemx_int_max_reduce_scatter(SHMEM_TEAM_WORLD, words, words, COUNT / npes);
  shmem_int_fcollect(SHMEM_TEAM_WORLD, words + COUNT, words, COUNT);
  if (me == npes - 1) shmem_int_p(flag, 1, 0);
  GPU_CALL(DeviceSynchronize());
  shmem_sync_all();
  CHECK_EQ(shmem_int_g(flag, 0), 1);
  for (int word : download(words, (npes + 1) * COUNT)) CHECK_EQ(word, npes * (npes + 1) / 2);
  shmemx_heap_destroy(pinned);
  shmemx_heap_destroy(heap);
}

// Between nodes the host cannot read the kernel's buffer while this thread waits in a copy or a
// free.
CASE(large_puts_leave_any_memory_however_the_host_waits) {
  enum { IN_SYNC, IN_COPY, IN_FREE };
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 8 * MIB);
  auto *dest = static_cast<int *>(shmemx_heap_calloc(heap, 2 * COUNT, sizeof(int)));
  int value = 0;
  for (bool is_symmetric : {true, false}) {
    for (int waits : {IN_SYNC, IN_COPY, IN_FREE}) {
      int *own;
      GPU_CALL(Malloc(&own, 4 * MIB));
      int *source = is_symmetric ? dest + COUNT : own;
      shmem_sync_all();
      set_all<<<1, 256>>>(source, ++value);
      if (me == 0) put_large<<<1, 256>>>(dest, source, right);
      if (waits == IN_SYNC) GPU_CALL(DeviceSynchronize());
      if (waits == IN_COPY) CHECK_EQ(download(source, COUNT)[0], value);
      GPU_CALL(Free(own));
      shmem_barrier_all();
      for (int word : download(dest, COUNT)) CHECK_EQ(word, left == 0 ? value : 0);
    }
  }
  shmemx_heap_destroy(heap);
}

CASE(calls_take_the_half_type_of_the_runtime) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 8 * MIB);
  auto *halves = static_cast<__half *>(shmemx_heap_calloc(heap, 2, sizeof(__half)));
  sum_halves<<<1, 1>>>(halves);
  shmemx_half_sum_reduce_on_stream(SHMEM_TEAM_WORLD, halves, halves, 2, nullptr);
  GPU_CALL(DeviceSynchronize());
  shmemx_half_sum_reduce(SHMEM_TEAM_WORLD, halves, halves, 2);
  CHECK_EQ(__half_raw(shmemx_half_g(&halves[1], right)).x,
           Number<shmemx_half_t>::narrow(static_cast<float>(npes * npes * npes)).bits);
  shmemx_heap_destroy(heap);
}

SCENARIO(put_to_a_device_variable) {
  void *address;
  harness_start();
  make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 8 * MIB);
  GPU_CALL(GetSymbolAddress(&address, device_variable));
  shmem_int_p(static_cast<int *>(address), 1, right);
}
