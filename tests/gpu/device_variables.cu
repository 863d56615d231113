// The host's puts to the stand-ins of __device__ variables are refused. It needs no GPU.
#include "gpu_harness.h"

static long before[1000];
__device__ long on_the_gpu[4];
static long after[10];

__global__ void keep_variable() { on_the_gpu[0] = 1; }

CASE(neighbouring_variables_stay_symmetric) {
  shmem_long_p(&before[999], me, right);
  shmem_long_p(&after[0], me, right);
  shmem_barrier_all();
  CHECK_EQ(before[999], left);
  CHECK_EQ(after[0], left);
  CHECK(!shmem_addr_accessible(on_the_gpu, right));
}

SCENARIO(put_to_a_stand_in) {
  harness_start();
  shmem_long_p(&on_the_gpu[3], 1, right);
}
