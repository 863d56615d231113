// The stand-in GPU's share of the library's kernels: their own code, run at once by the launching
// thread, as blocks of one thread each.
#define SHMEMI_LANES_EMULATED
#include "fake_kernels.h"

#include "gpu/kernels/bodies.h"

void shmemi_emulated_pause() { sched_yield(); }

bool fake_kernels_fill(const shmemi_job_t *job) { return shmemi_job_fill(job, nullptr); }

void fake_kernels_run(gpu_kernel_t kernel, unsigned blocks, const void *argument) {
  for (Grid grid = {0, blocks}; grid.block < blocks; grid.block++) {
    if (kernel == GPU_ON_STREAM) run_stream_call(*static_cast<const gpu_stream_call_t *>(argument));
    if (kernel == GPU_COLLECTIVE)
      run_collective(*static_cast<const gpu_collective_t *>(argument), grid);
    if (kernel == GPU_OFFLOAD) run_offload(*static_cast<const gpu_offload_t *>(argument), grid);
  }
}
