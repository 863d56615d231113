/* What decides whether running kernels of different PEs see each other: the memory's grain on AMD,
 * and MPS on NVIDIA. */
#include <shmemx.h>
#include <string.h>

#include "gpu/runtime/backend.h"
#include "gpu/runtime/gpu.h"

_Static_assert(sizeof(RUNTIME(IpcMemHandle_t)) == sizeof(gpu_handle_t), "a handle is copied whole");

#ifdef SLABSHMEM_HIP
bool gpu_has_fine_grain(void) { return true; }
bool gpu_takes_turns(const gpu_t *gpu) {
  (void)gpu;
  return false;
}

static hipError_t allocate(gpu_grain_t grain, size_t size, void **address) {
#ifdef hipDeviceMallocUncached
  if (grain == GRAIN_UNCACHED) return hipExtMallocWithFlags(address, size, hipDeviceMallocUncached);
#endif
  (void)grain;
  return hipExtMallocWithFlags(address, size, hipDeviceMallocFinegrained);
}
#else
bool gpu_has_fine_grain(void) { return false; }

bool gpu_takes_turns(const gpu_t *gpu) {
  enum { MPS_ENABLED = 133 }; /* older headers lack the attribute's name */
  int has_mps = 1;
  SELECT(gpu);
  DRIVER(DeviceGetAttribute)(&has_mps, (CUdevice_attribute)MPS_ENABLED, gpu->device);
  return !has_mps;
}

static cudaError_t allocate(gpu_grain_t grain, size_t size, void **address) {
  (void)grain;
  return cudaMalloc(address, size);
}
#endif

int gpu_alloc_fine(const gpu_t *gpu, gpu_grain_t grain, size_t size, void **address,
                   gpu_handle_t *handle) {
  RUNTIME(IpcMemHandle_t) made = {0};
  SELECT(gpu);
  int status = gpu_check(allocate(grain, size, address), "allocate fine-grained memory");
  if (!status) status = gpu_check(RUNTIME(IpcGetMemHandle)(&made, *address), "share memory");
  memcpy(handle, &made, sizeof made);
  return status;
}

int gpu_open_handle(const gpu_t *gpu, gpu_handle_t handle, void **address) {
  RUNTIME(IpcMemHandle_t) theirs;
  memcpy(&theirs, &handle, sizeof theirs);
  SELECT(gpu);
  return gpu_check(RUNTIME(IpcOpenMemHandle)(address, theirs, RUNTIME(IpcMemLazyEnablePeerAccess)),
                   "open another PE's memory");
}

void gpu_close_handle(const gpu_t *gpu, void *address) {
  SELECT(gpu);
  gpu_check(RUNTIME(IpcCloseMemHandle)(address), "close another PE's memory");
}
