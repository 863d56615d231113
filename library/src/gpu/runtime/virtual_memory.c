/* Device address space that is reserved once, backed piece by piece and shared between PEs. */
#include <shmemx.h>

#include "base/log.h"
#include "base/std_fds.h"
#include "gpu/runtime/backend.h"
#include "gpu/runtime/gpu.h"

#define ADDRESS(pointer) ((driver_address_t)(uintptr_t)(pointer))

int gpu_check_driver(driver_error_t error, const char *what) {
  const char *text = "unknown error";
  if (!error) return SHMEMX_SUCCESS;
  DRIVER_ERROR_TEXT(error, &text);
#ifdef SLABSHMEM_HIP
  (void)hipGetLastError(); /* or the program would find it as its own */
#endif
  return fail_because((int)error == (int)OUT_OF_MEMORY ? SHMEMX_ERR_NO_MEMORY : SHMEMX_ERR_GPU,
                      "the GPU could not %s: %s", what, text);
}

static memory_properties_t properties(const gpu_t *gpu, gpu_grain_t grain, bool shared) {
  memory_properties_t wanted = {.type = MEMORY_TYPE(grain),
                                .location = {MEMORY_ON_DEVICE, gpu->device}};
  if (grain == GRAIN_PINNED) {
    wanted.location.type = MEMORY_ON_HOST;
    wanted.location.id = gpu->numa_node;
  }
#ifndef SLABSHMEM_HIP
  /* Programs hand heaps to NCCL or to an MPI, whose network card then uses the memory. */
  wanted.allocFlags.gpuDirectRDMACapable = gpu->has_rdma && grain != GRAIN_PINNED;
#endif
  if (shared) wanted.HANDLE_TYPES = MEMORY_AS_FILE;
  return wanted;
}

int gpu_granule(const gpu_t *gpu, size_t *size) {
  SELECT(gpu);
  memory_properties_t wanted = properties(gpu, GRAIN_COARSE, true);
  return gpu_check_driver(DRIVER(MemGetAllocationGranularity)(size, &wanted, MEMORY_GRANULE),
                          "manage virtual memory");
}

int gpu_reserve(const gpu_t *gpu, size_t size, size_t alignment, void **start) {
  driver_address_t reserved = 0;
  SELECT(gpu);
  int status = gpu_check_driver(
      DRIVER(MemAddressReserve)(&reserved, size + RESERVE_PADDING(alignment), alignment, 0, 0),
      "reserve address space");
  *start = (void *)(uintptr_t)reserved;
  return status;
}

void gpu_unreserve(const gpu_t *gpu, void *start, size_t size, size_t alignment) {
  SELECT(gpu);
  (void)DRIVER(MemAddressFree)(ADDRESS(start), size + RESERVE_PADDING(alignment));
}

/* hipMemMap may report success after a failure, and hipMemUnmap would then crash. */
static bool is_mapped(void *address) {
  memory_handle_t handle;
  if (gpu_check_driver(DRIVER(MemRetainAllocationHandle)(&handle, address), "map memory"))
    return false;
  (void)DRIVER(MemRelease)(handle);
  return true;
}

/* Gives up the handle, so that the memory lives just as long as its mappings. */
static int map_handle(const gpu_t *gpu, gpu_grain_t grain, void *address, size_t size,
                      memory_handle_t handle) {
  memory_access_t access[] = {{{MEMORY_ON_DEVICE, gpu->device}, MEMORY_READ_WRITE},
                              {{MEMORY_ON_HOST, gpu->numa_node}, MEMORY_READ_WRITE}};
  int status = gpu_check_driver(DRIVER(MemMap)(ADDRESS(address), size, 0, handle, 0), "map memory");
  (void)DRIVER(MemRelease)(handle);
  if (status) return status;
  status = gpu_check_driver(
      DRIVER(MemSetAccess)(ADDRESS(address), size, access, grain == GRAIN_PINNED ? 2 : 1),
      "reach a PE's memory");
  if (status && is_mapped(address)) gpu_unmap(gpu, address, size);
  return status;
}

int gpu_map_new(const gpu_t *gpu, gpu_grain_t grain, void *address, size_t size, int *file) {
  SELECT(gpu);
  memory_properties_t wanted = properties(gpu, grain, file != NULL);
  memory_handle_t handle;
  int status = gpu_check_driver(DRIVER(MemCreate)(&handle, size, &wanted, 0), "allocate memory");
  if (status) return status;
  std_fds_reserve();
  if (file)
    status = gpu_check_driver(DRIVER(MemExportToShareableHandle)(file, handle, MEMORY_AS_FILE, 0),
                              "share memory (see ulimit -n)");
  std_fds_release();
  if (!status) return map_handle(gpu, grain, address, size, handle);
  (void)DRIVER(MemRelease)(handle);
  return status;
}

int gpu_map_file(const gpu_t *gpu, gpu_grain_t grain, void *address, size_t size, int file) {
  memory_handle_t handle;
  SELECT(gpu);
  int status = gpu_check_driver(
      DRIVER(MemImportFromShareableHandle)(&handle, FILE_HANDLE(gpu, file), MEMORY_AS_FILE),
      "open another PE's memory");
  return status ? status : map_handle(gpu, grain, address, size, handle);
}

void gpu_unmap(const gpu_t *gpu, void *address, size_t size) {
  SELECT(gpu);
  (void)DRIVER(MemUnmap)(ADDRESS(address), size);
}

bool gpu_can_map(const gpu_t *gpu, gpu_grain_t grain) {
  size_t size = 0;
  void *start = NULL;
  if (gpu_granule(gpu, &size) || gpu_reserve(gpu, size, size, &start)) return false;
  char *address = (char *)start + (-(uintptr_t)start & (size - 1));
  bool can = !gpu_map_new(gpu, grain, address, size, NULL);
  if (can) gpu_unmap(gpu, address, size);
  gpu_unreserve(gpu, start, size, size);
  return can;
}
