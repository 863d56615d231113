// The NVSHMEM calls that use the GPU's runtime from the program itself: the collective launch, and
// the stream calls that the library has no kernel for. <nvshmem.h> includes it last.
#ifndef SHMEMI_COMPAT_NVSHMEM_LAUNCHES_HPP
#define SHMEMI_COMPAT_NVSHMEM_LAUNCHES_HPP

#include "nvshmem_host_calls.h"

// A plain C++ compiler gets the launch too, if it finds the runtime's header.
#if defined(__HIP__) || defined(__HIP_PLATFORM_AMD__)
#include <hip/hip_runtime_api.h>
#define SHMEMI_NV_RUNTIME(name) hip##name
#define SHMEMI_NV_UNITS hipDeviceAttributeMultiprocessorCount
#elif __has_include(<cuda_runtime.h>)
#include <cuda_runtime.h>
#define SHMEMI_NV_RUNTIME(name) cuda##name
#define SHMEMI_NV_UNITS cudaDevAttrMultiProcessorCount
#endif

#ifdef SHMEMI_NV_RUNTIME
// Gives the most blocks that can run at once.
SHMEMI_FOR_HOST int nvshmemx_collective_launch_query_gridsize(const void *kernel, dim3 block,
                                                              void **, size_t shared_bytes,
                                                              int *blocks) {
  int device = 0;
  int units = 0;
  int on_each = 0;
  shmemi_nv_open_gpu(__func__);
  if (SHMEMI_NV_RUNTIME(GetDevice)(&device) ||
      SHMEMI_NV_RUNTIME(DeviceGetAttribute)(&units, SHMEMI_NV_UNITS, device) ||
      SHMEMI_NV_RUNTIME(OccupancyMaxActiveBlocksPerMultiprocessor)(
          &on_each, kernel, static_cast<int>(block.x * block.y * block.z), shared_bytes))
    return NVSHMEMX_ERROR_INTERNAL;
  *blocks = units * on_each;
  return NVSHMEMX_SUCCESS;
}

// All blocks run at once, or none starts. A grid of 0 by 0 by 0 means the largest that can.
SHMEMI_FOR_HOST int nvshmemx_collective_launch(const void *kernel, dim3 grid, dim3 block,
                                               void **arguments, size_t shared_bytes,
                                               void *stream) {
  shmemi_nv_open_gpu(__func__);
  if (!grid.x && !grid.y && !grid.z) {
    int blocks = 0;
    if (int status = nvshmemx_collective_launch_query_gridsize(kernel, block, arguments,
                                                               shared_bytes, &blocks))
      return status;
    grid = dim3(static_cast<unsigned>(blocks));
  }
  auto error = SHMEMI_NV_RUNTIME(LaunchCooperativeKernel)(
      kernel, grid, block, arguments, static_cast<unsigned>(shared_bytes),
      static_cast<SHMEMI_NV_RUNTIME(Stream_t)>(stream));
  if (!error) return NVSHMEMX_SUCCESS;
  fprintf(stderr, "slabshmem: PE %d: %s: %s\n", shmem_my_pe(), __func__,
          SHMEMI_NV_RUNTIME(GetErrorString)(SHMEMI_NV_RUNTIME(GetLastError)()));
  return NVSHMEMX_ERROR_COLLECTIVE_LAUNCH_FAILED;
}
#endif

#ifdef SHMEMI_GPU_COMPILER
// clang-format off
// A stream call that launches one block, in which `threads` threads call `target`. Both functions
// are templates, so that only the kernels which a program uses are compiled.
#define SHMEMI_NV_BY_KERNEL(threads, target, N, op, parameters, arguments) \
  template <typename Half> static __global__ void shmemi_nv_kernel##N##op parameters { target arguments; } \
  template <typename Half = void> SHMEMI_FOR_HOST void nvshmemx##N##op##_on_stream(SHMEMI_UNWRAP parameters, void *stream) { \
    shmemi_nv_kernel##N##op<Half><<<1, threads, 0, static_cast<SHMEMI_NV_RUNTIME(Stream_t)>(stream)>>> arguments; \
  }
#define SHMEMI_NV_THREAD_KERNEL(result, N, op, ...) SHMEMI_NV_BY_KERNEL(1, nvshmem##N##op, N, op, __VA_ARGS__)
#define SHMEMI_NV_BLOCK_KERNEL(result, N, op, ...) SHMEMI_NV_BY_KERNEL(256, nvshmemx##N##op##_block, N, op, __VA_ARGS__)
#define SHMEMI_NV_STRIDED_KERNELS(T, N, S) \
  SHMEMI_STRIDED(SHMEMI_NV_BLOCK_KERNEL, T, N, _iput##S) SHMEMI_STRIDED(SHMEMI_NV_BLOCK_KERNEL, T, N, _iget##S)
#define SHMEMI_NV_SIZED_KERNELS(bits) SHMEMI_NV_STRIDED_KERNELS(void, , bits)
// The form of g returns its value, so it waits for the stream.
#define SHMEMI_NV_RMA_KERNELS(unused, T, N) \
  SHMEMI_NV_STRIDED_KERNELS(T, N, ) SHMEMI_STORE(SHMEMI_NV_THREAD_KERNEL, T, N, _p) \
  SHMEMI_HEAD(N) SHMEMI_FOR_HOST T nvshmemx##N##_g_on_stream(const T *source, int pe, void *stream) { \
    if (SHMEMI_NV_RUNTIME(StreamSynchronize)(static_cast<SHMEMI_NV_RUNTIME(Stream_t)>(stream))) \
      shmemi_fail(__func__, "earlier work on the stream has failed"); \
    T value; \
    shmem_getmem(&value, source, sizeof value, pe); \
    return value; \
  }
#define SHMEMI_NV_WAIT_KERNEL(T, N, op, V) \
  SHMEMI_NV_THREAD_KERNEL(void, N, op, (T *ivars, size_t nelems, const int *status, int cmp, V value), (ivars, nelems, status, cmp, value))
#define SHMEMI_NV_WAIT_KERNELS(unused, T, N) \
  SHMEMI_NV_WAIT_KERNEL(T, N, _wait_until_all, T) SHMEMI_NV_WAIT_KERNEL(T, N, _wait_until_all_vector, const T *)

SHMEMI_KERNEL_TYPES(SHMEMI_NV_RMA_KERNELS, )
SHMEMI_ANY_HALVES(SHMEMI_NV_RMA_KERNELS, )
SHMEMI_RMA_WIDTHS(SHMEMI_NV_SIZED_KERNELS)
SHMEMI_WAIT_TYPES(SHMEMI_NV_WAIT_KERNELS, )
// clang-format on
#endif

#endif
