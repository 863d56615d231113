/* The calls of this layer that only CUDA has, or that it makes in its own way. */
#include <cudaTypedefs.h>
#include <shmemx.h>
#include <string.h>

#include "base/log.h"
#include "gpu/runtime/backend.h"

void *gpu_driver_entry(const char *name, void **cache) {
  void *entry = __atomic_load_n(cache, __ATOMIC_RELAXED);
  if (entry) return entry;
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion(name, &entry, 12000, cudaEnableDefault, NULL);
#else
  cudaGetDriverEntryPoint(name, &entry, cudaEnableDefault, NULL);
#endif
  __atomic_store_n(cache, entry, __ATOMIC_RELAXED);
  return entry;
}

int gpu_chosen(void) {
  int device = 0;
  CUcontext context = NULL;
  DRIVER(CtxGetCurrent)(&context);
  return context && cudaGetDevice(&device) == cudaSuccess ? device : -1;
}

int gpu_learn_runtime(gpu_t *gpu) {
  enum { HOST_NUMA_ID = 134 }; /* older headers lack the attribute's name */
  int nearest = 0;
  DRIVER(DeviceGetAttribute)(&nearest, (CUdevice_attribute)HOST_NUMA_ID, gpu->device);
  gpu->numa_node = nearest < 0 ? 0 : nearest;
  int has_rdma = 0;
  DRIVER(DeviceGetAttribute)
  (&has_rdma, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED, gpu->device);
  gpu->has_rdma = has_rdma;
  return SHMEMX_SUCCESS;
}

/* The limits of 0 halve the context's memory. An exclusive compute mode may refuse a second one. */
int gpu_open_context(const gpu_t *gpu, gpu_t *second) {
  static void *cache; /* the header's cuCtxCreate has other parameters from CUDA 13 on */
  PFN_cuCtxCreate_v11040 create =
      __extension__(PFN_cuCtxCreate_v11040) gpu_driver_entry("cuCtxCreate", &cache);
  CUcontext context = NULL;
  *second = *gpu;
  SELECT(gpu);
  int status = gpu_check_driver(create(&context, NULL, 0, 0, gpu->device), "open a second context");
  if (status == SHMEMX_ERR_NO_MEMORY) return status;
  if (status) {
    log_line(
        "CUDA",
        "warning: %s; data from other PEs now waits while the program is in cudaFree or the like",
        failure_cause());
    return SHMEMX_SUCCESS;
  }
  DRIVER(CtxSetLimit)(CU_LIMIT_STACK_SIZE, 0);
  DRIVER(CtxSetLimit)(CU_LIMIT_MALLOC_HEAP_SIZE, 0);
  DRIVER(CtxSetLimit)(CU_LIMIT_PRINTF_FIFO_SIZE, 0);
  status = gpu_check(
      cudaFuncGetAttributes(&(struct cudaFuncAttributes){0}, gpu_kernel_entry(GPU_ATOMIC)),
      "load a kernel in a second context");
  DRIVER(CtxPopCurrent)(&context);
  second->context = context;
  second->waits_for_turn = gpu_takes_turns(gpu);
  return status;
}

void gpu_close_context(gpu_t *second) {
  if (second->context) DRIVER(CtxDestroy)(second->context);
  second->context = NULL;
}

static int upload_rows(char *dest, const char *source, size_t row, size_t rows, void *stream) {
  return gpu_check(
      cudaMemcpy2DAsync(dest, row, source, row, row, rows, cudaMemcpyHostToDevice, stream), "copy");
}

static int upload_word(void *dest, const void *source, size_t size, void *stream) {
  uint64_t word = 0;
  memcpy(&word, source, size);
  return gpu_check_driver(
      size == 8 ? DRIVER(StreamWriteValue64)(stream, (CUdeviceptr)dest, word, 0)
                : DRIVER(StreamWriteValue32)(stream, (CUdeviceptr)dest, (uint32_t)word, 0),
      "copy");
}

/* CUDA gives a small plain copy to the compute engine, which a second context gets only every 2 ms
 * while a kernel of the program runs. Copies of several rows, and writes of 4 or 8 bytes, need no
 * such turn. No element is split between rows, since it may be a flag. */
int gpu_upload(const gpu_t *gpu, void *dest, const void *source, size_t size, void *stream) {
  enum { LEAST_BY_ENGINE = 32 << 10 };
  size_t bits = (uintptr_t)dest | size | 8;
  size_t element = bits & -bits;
  if (!gpu->waits_for_turn || size >= LEAST_BY_ENGINE || (size == element && size < 4))
    return gpu_copy(gpu, dest, source, size, stream);
  SELECT(gpu);
  if (size == element) return upload_word(dest, source, size, stream);
  size_t odd = size / element % 2 ? 3 * element : 0;
  int status = odd ? upload_rows(dest, source, element, 3, stream) : SHMEMX_SUCCESS;
  if (status || size == odd) return status;
  return upload_rows((char *)dest + odd, (const char *)source + odd, (size - odd) / 2, 2, stream);
}

bool gpu_has_fine_grain(void) { return false; }

bool gpu_is_open_to_cpu(int device) {
  (void)device;
  return false;
}

bool gpu_has_virtual_memory(const gpu_t *gpu, gpu_grain_t grain) {
  size_t granule;
  return grain == GRAIN_PINNED ? gpu_can_map(gpu, grain) : !gpu_granule(gpu, &granule);
}

cudaError_t gpu_malloc_with_grain(gpu_grain_t grain, size_t size, void **address) {
  (void)grain;
  return cudaMalloc(address, size);
}

bool gpu_takes_turns(const gpu_t *gpu) {
  enum { MPS_ENABLED = 133 }; /* older headers lack the attribute's name */
  int has_mps = 1;
  SELECT(gpu);
  DRIVER(DeviceGetAttribute)(&has_mps, (CUdevice_attribute)MPS_ENABLED, gpu->device);
  return !has_mps;
}
