// A kernel for run-time compilers. The Python tests run it through CuPy.
#include <shmemx_device.h>

// Each thread passes a value through a block of its own to the right neighbour. Then all PEs sum.
extern "C" __global__ void ring(shmemx_slab_t slab, long *received, long *total) {
  int me = shmemx_dev_my_pe();
  auto *block = static_cast<long *>(shmemx_slab_malloc(slab, sizeof(long)));
  *block = 1000L * me + threadIdx.x;
  shmemx_dev_long_put(&received[threadIdx.x], block, 1, (me + 1) % shmemx_dev_n_pes());
  shmemx_dev_barrier_all_block();
  shmemx_slab_free(slab, block);
  shmemx_dev_long_sum_reduce_block(SHMEM_TEAM_WORLD, total, received, blockDim.x);
}
