// A kernel in NVSHMEM's names, for a module that is loaded at run time.
#include <nvshmem.h>
#include <nvshmemx.h>

extern "C" __global__ void ring(int *words) {
  int me = nvshmem_my_pe();
  if (threadIdx.x == 0) nvshmem_int_p(&words[0], me + 1, (me + 1) % nvshmem_n_pes());
  nvshmemx_barrier_all_block();
  nvshmemx_int_sum_reduce_block(NVSHMEMX_TEAM_SAME_MYPE_NODE, &words[1], &words[0], 1);
}
