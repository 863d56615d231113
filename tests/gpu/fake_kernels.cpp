// The stand-in GPU's share of the library's kernels: their own code, run at once by the launching
// thread, as blocks of one thread each.
#define SHMEMI_LANES_EMULATED
#include "fake_kernels.h"

#include <cstring>

#include "gpu/kernels/bodies.h"

void shmemi_emulated_pause() { sched_yield(); }
uint32_t shmemi_emulated_home() { return 0; }

bool fake_kernels_fill(const shmemi_job_t *job) { return shmemi_job_fill(job, nullptr); }

static void move_pieces(const gpu_batch_t &batch, bool scatters) {
  for (uint32_t i = 0; i < batch.count; i++) {
    gpu_piece_t piece = batch.pieces[i];
    char *packed = batch.payload + piece.offset;
    memcpy(scatters ? piece.address : packed, scatters ? packed : piece.address, piece.size);
  }
}

void fake_kernels_run(gpu_kernel_t kernel, unsigned blocks, const void *argument) {
  const auto *request = static_cast<const gpu_atomic_t *>(argument);
  if (kernel == GPU_ATOMIC) *request->result = shmemi_atomic_apply(request->word, request->atomic);
  if (kernel == GPU_SCATTER || kernel == GPU_GATHER)
    move_pieces(*static_cast<const gpu_batch_t *>(argument), kernel == GPU_SCATTER);
  if (kernel == GPU_SLAB_UPKEEP)
    shmemi_upkeep(*static_cast<const shmemi_upkeep_t *>(argument), {0, 1});
  for (Grid grid = {0, blocks}; grid.block < blocks; grid.block++) {
    if (kernel == GPU_ON_STREAM) run_stream_call(*static_cast<const gpu_stream_call_t *>(argument));
    if (kernel == GPU_COLLECTIVE)
      run_collective(*static_cast<const gpu_collective_t *>(argument), grid);
    if (kernel == GPU_OFFLOAD) run_offload(*static_cast<const gpu_offload_t *>(argument), grid);
  }
}
