// The allocators that the benchmarks of kernels compare, and what their loads share.
#ifndef BENCHMARKS_ALLOCATORS_H
#define BENCHMARKS_ALLOCATORS_H

#include <shmemx_device.h>

#include "report.h"

constexpr unsigned THREADS = 128;

using Tag = unsigned long long;

__device__ inline uint32_t scramble(uint32_t value) {
  value = (value ^ value >> 16) * 0x7feb352dU + 1;
  value = (value ^ value >> 15) * 0x846ca68bU;
  return value ^ value >> 16;
}

__device__ inline unsigned thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

struct Slab {
  shmemx_slab_t slab;
  __device__ void *take(size_t size) const { return shmemx_slab_malloc(slab, size); }
  __device__ void give(void *block) const { shmemx_slab_free(slab, block); }
  __device__ void *take_block(size_t size) const { return shmemx_slab_malloc_block(slab, size); }
  __device__ void give_block(void *block) const { shmemx_slab_free_block(slab, block); }
};

inline shmemx_heap_t device_heap() {
  shmemx_heap_t heap;
  require(!shmemx_heap_create(SHMEMX_TEAM_SELF, SHMEMX_MEM_DEVICE, "dlmalloc", 0, &heap),
          "a device heap");
  return heap;
}

// A growing slab starts with nothing, and has the size as its limit.
inline Slab make_slab(shmemx_heap_t heap, const char *strategy, size_t size, bool grows) {
  Slab made;
  require(!(grows ? shmemx_slab_create_growing(heap, strategy, 0, size, &made.slab)
                  : shmemx_slab_create(heap, strategy, size, &made.slab)),
          "a slab");
  return made;
}

inline const char *name_of_slab(bool grows) { return grows ? US " (growing)" : US; }

struct BuiltIn {
  __device__ void *take(size_t size) const { return malloc(size); }
  __device__ void give(void *block) const { free(block); }
};

// The memory that an allocator takes to serve an arena. A slab's records lie outside the arena.
template <typename Allocator>
double footprint(Allocator, double arena) {
  return arena;
}

inline double footprint(Slab ours, double) {
  return static_cast<double>(shmemx_slab_stat(ours.slab, SHMEMX_STAT_COMMITTED));
}

#endif
