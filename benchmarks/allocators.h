// The allocators that the benchmarks of kernels compare.
#ifndef BENCHMARKS_ALLOCATORS_H
#define BENCHMARKS_ALLOCATORS_H

#include <shmemx_device.h>

struct Slab {
  shmemx_slab_t slab;
  __device__ void *take(size_t size) const { return shmemx_slab_malloc(slab, size); }
  __device__ void give(void *block) const { shmemx_slab_free(slab, block); }
  __device__ void *take_block(size_t size) const { return shmemx_slab_malloc_block(slab, size); }
  __device__ void give_block(void *block) const { shmemx_slab_free_block(slab, block); }
};

struct BuiltIn {
  __device__ void *take(size_t size) const { return malloc(size); }
  __device__ void give(void *block) const { free(block); }
};

#endif
