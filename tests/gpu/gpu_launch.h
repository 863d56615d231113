// The `launch` of the kernel cases, on a GPU.
#ifndef TESTS_GPU_LAUNCH_H
#define TESTS_GPU_LAUNCH_H

#include "gpu_harness.h"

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

#endif
