// The kernel cases on a GPU.
#include "gpu_harness.h"

constexpr shmemx_mem_t MEMORIES[] = {SHMEMX_MEM_DEVICE, SHMEMX_MEM_PINNED, SHMEMX_MEM_MANAGED};
constexpr unsigned THREADS_PER_BLOCK = 96;

template <typename Body>
__global__ void run(Body body) {
  body(blockIdx.x);
}

template <typename Body>
void launch(unsigned blocks, unsigned threads, Body body) {
  run<<<blocks, threads>>>(body);
  GPU_CALL(GetLastError());
  GPU_CALL(DeviceSynchronize());
}

#include "kernel_cases.h"
