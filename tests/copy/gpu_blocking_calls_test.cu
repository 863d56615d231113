// Kernels on different nodes exchange data while their hosts sit in calls that wait for them.
#include <shmemx_device.h>

#include <chrono>
#include <thread>

#include "../gpu/gpu_harness.h"

namespace {

constexpr size_t BYTES = (5 << 20) + 3;
constexpr size_t SMALL_PUTS = 80;  // one of each size, at all alignments
constexpr size_t SMALL_STRIDE = 101;

struct Shared {
  unsigned char large[BYTES], returned[BYTES], small[SMALL_PUTS * SMALL_STRIDE];
  uint64_t signal;
  long counter;
  unsigned errors;
};

__host__ __device__ unsigned char byte_at(size_t index, int pe) {
  return static_cast<unsigned char>(index % 251 + pe + 1);
}

__device__ unsigned char outside_heaps[BYTES];

// The source lies in memory that the slab maps while this runs.
__global__ void exchange(Shared *shared, shmemx_slab_t slab, const volatile int *may_start) {
  int pe = shmemx_dev_my_pe();
  int next = (pe + 1) % shmemx_dev_n_pes();
  int previous = (pe + shmemx_dev_n_pes() - 1) % shmemx_dev_n_pes();
  while (!*may_start) continue;
  auto *source = static_cast<unsigned char *>(shmemx_slab_malloc_block(slab, 16 * BYTES));
  source += 15 * BYTES;
  for (size_t i = threadIdx.x; i < BYTES; i += blockDim.x) source[i] = byte_at(i, pe);
  __syncthreads();
  for (size_t i = threadIdx.x; i < SMALL_PUTS; i += blockDim.x)
    shmemx_dev_putmem(shared->small + i * SMALL_STRIDE, source, i + 1, next);
  shmemx_dev_long_atomic_fetch_inc(&shared->counter, next);
  shmemx_dev_putmem_signal_block(shared->large, source, BYTES, &shared->signal, 1, SHMEM_SIGNAL_ADD,
                                 next);
  shmemx_dev_signal_wait_until_block(&shared->signal, SHMEM_CMP_EQ, 1);

  unsigned errors = shmemx_dev_long_g(&shared->counter, next) != blockDim.x;
  errors += shmemx_dev_uchar_g(&shared->large[threadIdx.x], next) != byte_at(threadIdx.x, pe);
  for (size_t i = threadIdx.x; i < BYTES; i += blockDim.x)
    errors += shared->large[i] != byte_at(i, previous);
  for (size_t i = threadIdx.x; i < sizeof shared->small; i += blockDim.x) {
    size_t at = i % SMALL_STRIDE;
    errors += shared->small[i] != (at <= i / SMALL_STRIDE ? byte_at(at, previous) : 0);
  }
  shmemx_dev_getmem_block(outside_heaps, shared->large, BYTES, next);
  shmemx_dev_putmem_block(shared->returned, outside_heaps, BYTES, next);
  shmemx_dev_barrier_all_block();
  for (size_t i = threadIdx.x; i < BYTES; i += blockDim.x)
    errors += shared->returned[i] != byte_at(i, previous);
  atomicAdd(&shared->errors, errors);
}

__global__ void never_launched_before(int *word) { *word = 1; }

// The kernel starts late, so that the host is most likely in its call by then.
template <typename Call>
void exchange_during(Call call) {
  require_gpu();
#ifdef __HIP__
  harness_skip("HIP has no second context");
#endif
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 512 * MIB);
  shmemx_heap_t pinned = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_PINNED, MIB);
  shmemx_slab_t slab;
  CHECK_EQ(shmemx_slab_create(heap, nullptr, 0, &slab), SHMEMX_SUCCESS);
  auto *shared = static_cast<Shared *>(shmemx_heap_calloc(heap, 1, sizeof(Shared)));
  auto *may_start = static_cast<volatile int *>(shmemx_heap_calloc(pinned, 1, sizeof(int)));
  exchange<<<1, 64>>>(shared, slab, may_start);
  std::thread starter([=] {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    *may_start = 1;
  });
  call();
  starter.join();
  GPU_CALL(DeviceSynchronize());
  CHECK_EQ(download(&shared->errors, 1)[0], 0);
  shmemx_slab_destroy(slab);
  shmemx_heap_destroy(pinned);
  shmemx_heap_destroy(heap);
}

int *device_buffer() {
  int *buffer = nullptr;
  require_gpu();
  GPU_CALL(Malloc(&buffer, 4 * MIB));
  return buffer;
}

}  // namespace

CASE(beside_a_free) {
  int *buffer = device_buffer();
  exchange_during([=] { GPU_CALL(Free(buffer)); });
}

CASE(beside_a_pageable_copy) {
  int *buffer = device_buffer();
  exchange_during([=] { download(buffer, 1); });
  GPU_CALL(Free(buffer));
}

CASE(beside_a_first_launch) {
  int *buffer = device_buffer();
  exchange_during([=] { never_launched_before<<<1, 1>>>(buffer); });
  GPU_CALL(Free(buffer));
}
