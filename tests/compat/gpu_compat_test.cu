// Both headers on a real GPU.
#include "gpu_launch.h"
#ifdef __HIP__
#include <hip/hip_fp16.h>
#endif

constexpr unsigned THREADS_PER_BLOCK = 96;

void await_stream() { GPU_CALL(DeviceSynchronize()); }

#include "host_cases.h"

SCENARIO(rocshmem_on_gpu) {
  require_gpu();
  rocshmem::rocshmem_init();
  learn_numbers();
  void *own = nullptr;
  GPU_CALL(Malloc(&own, KIB));
  roc::run_all_cases(own);
  GPU_CALL(Free(own));
  rocshmem::rocshmem_finalize();
}

static __global__ void count_blocks(unsigned *count) {
  if (threadIdx.x == 0) nvshmem_uint_atomic_inc(count, nvshmem_my_pe());
}

static void collective_launch_starts_all_blocks_or_none() {
  const auto *kernel = reinterpret_cast<const void *>(count_blocks);
  auto *count = nv::zeros<unsigned>(1);
  void *arguments[] = {&count};
  int most = 0;
  CHECK_EQ(nvshmemx_collective_launch_query_gridsize(kernel, 1024, arguments, 0, &most), 0);
  CHECK_GT(most, 0);
  CHECK_EQ(nvshmemx_collective_launch(kernel, 2, 1024, arguments, 0, nullptr), 0);
  CHECK_EQ(nvshmemx_collective_launch(kernel, 1 << 20, 1024, arguments, 0, nullptr),
           NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED);
  CHECK_EQ(nvshmemx_uint_g_on_stream(count, me, nullptr), 2U);
  nvshmem_free(count);
}

static void stream_calls_with_kernels_of_their_own() {
  auto *words = nv::zeros<int>(6);
  auto *halves = nv::zeros<__half>(2);
  store(words, {me + 1, me + 2});
  nvshmemx_int_iput_on_stream(&words[2], words, 2, 1, 2, right, nullptr);
  nvshmemx_int_p_on_stream(&words[3], 7, right, nullptr);
  nvshmemx_int_wait_until_all_on_stream(&words[2], 3, nullptr, NVSHMEM_CMP_GT, 0, nullptr);
  nvshmemx_half_p_on_stream(halves, __float2half(1), me, nullptr);
  nvshmemx_half_sum_reduce_on_stream(NVSHMEM_TEAM_WORLD, &halves[1], halves, 1, nullptr);
  CHECK_EQ(__half2float(nvshmemx_half_g_on_stream(&halves[1], me, nullptr)), npes);
  CHECK(fetch(&words[2], 4) == std::vector<int>{left + 1, 7, left + 2, 0});
  nvshmem_free(halves);
  nvshmem_free(words);
}

SCENARIO(nvshmem_on_gpu) {
  require_gpu();
  nvshmem_init();
  learn_numbers();
  int count = 0;
  GPU_CALL(GetDeviceCount(&count));
  CHECK_EQ(nvshmemx_init_status(), NVSHMEM_STATUS_IS_BOOTSTRAPPED);
  GPU_CALL(SetDevice(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE) % count));
  void *own = nullptr;
  GPU_CALL(Malloc(&own, KIB));
  nv::run_all_cases(own);
  GPU_CALL(Free(own));
  collective_launch_starts_all_blocks_or_none();
  stream_calls_with_kernels_of_their_own();
  nvshmem_finalize();
}
