/* The calls of this layer that only CUDA has, or that it makes in its own way. */
#include <shmemx.h>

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
  return SHMEMX_SUCCESS;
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
