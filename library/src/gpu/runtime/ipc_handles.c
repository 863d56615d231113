/* Device memory that is allocated whole, and shared between PEs by a handle. */
#include <shmemx.h>
#include <string.h>

#include "gpu/runtime/backend.h"
#include "gpu/runtime/gpu.h"

_Static_assert(sizeof(RUNTIME(IpcMemHandle_t)) == sizeof(gpu_handle_t), "a handle is copied whole");

int gpu_alloc_shared(const gpu_t *gpu, gpu_grain_t grain, size_t size, void **address,
                     gpu_handle_t *handle) {
  RUNTIME(IpcMemHandle_t) made = {0};
  SELECT(gpu);
  int status = gpu_check(gpu_malloc_with_grain(grain, size, address), "allocate memory");
  if (status || !handle) return status;
  status = gpu_check(RUNTIME(IpcGetMemHandle)(&made, *address), "share memory");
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
