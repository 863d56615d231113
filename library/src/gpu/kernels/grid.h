// A block's place in its grid, and a grid's place on its stream.
#ifndef GPU_KERNELS_GRID_H
#define GPU_KERNELS_GRID_H

#include <slabshmem/comm/scope.h>

// A call would move its object from registers to memory.
#define METHOD __attribute__((always_inline)) SHMEMI_ANYWHERE

struct Grid {
  uint32_t block, blocks;

  // The library's blocks have one dimension. On a CPU they have one thread.
#ifdef SHMEMI_ON_CPU
  SHMEMI_ALWAYS_INLINE uint32_t thread() { return 0; }
  SHMEMI_ALWAYS_INLINE uint32_t threads() { return 1; }
#else
  SHMEMI_ALWAYS_INLINE uint32_t thread() { return threadIdx.x; }
  SHMEMI_ALWAYS_INLINE uint32_t threads() { return blockDim.x; }
#endif

  METHOD shmemi_workers_t workers() const {
    return {block * threads() + thread(), blocks * threads()};
  }
};

// A kernel for which gpu_starts_early holds may start before the one ahead of it has ended. It must
// call this before it touches memory.
SHMEMI_ALWAYS_INLINE void await_earlier_kernel() {
#if defined(SHMEMI_ON_CUDA) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Lets the next such kernel start. It then takes room on the GPU until this one ends.
SHMEMI_ALWAYS_INLINE void let_next_kernel_start() {
#if defined(SHMEMI_ON_CUDA) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

#endif
