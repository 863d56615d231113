// rocSHMEM's names in a real kernel.
#include "gpu_harness.h"

template <typename Body>
__global__ void run(Body body) {
  body();
}

template <typename Body>
void launch(Body body) {
  require_gpu();
  run<<<1, 128>>>(body);
  GPU_CALL(DeviceSynchronize());
}

#include "rocshmem_cases.h"
