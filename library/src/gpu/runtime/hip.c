/* The calls of this layer that HIP makes in its own way, which differs between its releases. */
#include <dlfcn.h>
#include <shmemx.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/system/os.h"
#include "gpu/runtime/backend.h"
#include "process/executable.h"

#define KERNEL_COPY_VARIABLE "GPU_FORCE_BLIT_COPY_SIZE"

static int hip_release(void) {
  int version = 0;
  (void)hipRuntimeGetVersion(&version);
  return version / 100000;
}

/* A small copy that runs as a kernel never reaches a waiting kernel that fills the GPU. In some
 * releases only this variable prevents that, and the runtime reads it as it starts. */
__attribute__((constructor(101))) static void forbid_kernel_copies(void) {
  if (HIP_VERSION / 100000 < HIP_COPIES_BY_ENGINE_IF_ASKED && executable()->links_library)
    setenv(KERNEL_COPY_VARIABLE, "0", 0);
}

static void learn_copies(gpu_t *gpu) {
  enum { USUAL_KIB = 16 };
  const char *given = getenv(KERNEL_COPY_VARIABLE);
  size_t size = (given ? strtoul(given, NULL, 10) : USUAL_KIB) << 10;
  if (gpu->hip_release >= HIP_COPIES_BY_ENGINE_IF_ASKED)
    gpu->copied_by_kernel = size;
  else if (gpu->hip_release >= HIP_COPIES_BY_KERNEL && size)
    log_line("HIP",
             "warning: this release runs small copies as kernels, so a put cannot reach a kernel "
             "that fills the GPU; set " KERNEL_COPY_VARIABLE "=0");
}

/* It depends on the driver and on HSA_USE_SVM, so only a trial tells. */
static int learn_registration(gpu_t *gpu) {
  void *on_gpu = NULL;
  void *page = os_map_private(os_page_size());
  if (!page) return SHMEMX_ERR_NO_MEMORY;
  int status = gpu_register(gpu, page, os_page_size());
  if (!status) {
    status = gpu_registered_address(gpu, page, &on_gpu);
    gpu_unregister(gpu, page);
  }
  gpu->moves_registered = on_gpu != page;
  os_unmap(page, os_page_size());
  return status;
}

int gpu_learn_runtime(gpu_t *gpu) {
  gpu->hip_release = hip_release();
  gpu->mapping_waits = gpu->hip_release < HIP_MAPS_WITHOUT_WAITING;
  gpu->unmapping_waits = true;
  (void)hipDeviceGetAttribute(&gpu->compute_units, hipDeviceAttributeMultiprocessorCount,
                              gpu->device);
  learn_copies(gpu);
  return learn_registration(gpu);
}

int gpu_chosen(void) {
  int device = 0;
  int is_used = 0;
  unsigned flags = 0;
  if (hipGetDevice(&device) != hipSuccess) return -1;
  if (!device && hip_release() >= HIP_TELLS_USED_DEVICES)
    (void)hipDevicePrimaryCtxGetState(0, &flags, &is_used);
  return device || is_used ? device : -1;
}

int gpu_open_context(const gpu_t *gpu, gpu_t *second) {
  *second = *gpu;
  return SHMEMX_SUCCESS;
}

void gpu_close_context(gpu_t *second) { (void)second; }

int gpu_upload(const gpu_t *gpu, void *dest, const void *source, size_t size, void *stream) {
  return gpu_copy_by_engine(gpu, dest, source, size, stream);
}

/* The oldest releases that the library supports have no user objects. */
int gpu_graph_watch(const gpu_t *gpu, void *stream, void (*on_end)(void *), void *argument) {
  (void)gpu, (void)stream, (void)on_end, (void)argument;
  return SHMEMX_SUCCESS;
}

bool gpu_has_fine_grain(void) { return true; }

bool gpu_is_open_to_cpu(int device) {
  int has_large_bar = 0;
  gpu_check(hipDeviceGetAttribute(&has_large_bar, hipDeviceAttributeIsLargeBar, device),
            "tell its BAR");
  return has_large_bar;
}

bool gpu_has_virtual_memory(const gpu_t *gpu, gpu_grain_t grain) {
  int needed = grain == GRAIN_UNCACHED ? HIP_MAPS_UNCACHED : HIP_SHARES_VIRTUAL_MEMORY;
  return grain != GRAIN_FINE && grain != GRAIN_PINNED && gpu->hip_release >= needed &&
         gpu_can_map(gpu, grain);
}

hipError_t gpu_malloc_with_grain(gpu_grain_t grain, size_t size, void **address) {
  if (grain == GRAIN_COARSE) return hipMalloc(address, size);
#ifdef hipDeviceMallocUncached
  if (grain == GRAIN_UNCACHED) return hipExtMallocWithFlags(address, size, hipDeviceMallocUncached);
#endif
  return hipExtMallocWithFlags(address, size, hipDeviceMallocFinegrained);
}

bool gpu_takes_turns(const gpu_t *gpu) {
  (void)gpu;
  return false;
}

/* Each module calls this for its variables. See <slabshmem/api/device_variables.h>. */
SHMEMI_EXPORT void __hipRegisterVar(void **module, void *address, char *name, char *symbol,
                                    int is_external, size_t size, int is_constant, int is_global) {
  __typeof__(__hipRegisterVar) *next;
  void *found = dlsym(RTLD_NEXT, "__hipRegisterVar");
  memcpy(&next, &found, sizeof found);
  shmemi_note_device_variable(address, size, name);
  next(module, address, name, symbol, is_external, size, is_constant, is_global);
}

int gpu_stream_identify(const gpu_t *gpu, void *stream, gpu_stream_ids_t *ids) {
  capture_status_t state = hipStreamCaptureStatusNone;
  unsigned long long id = 0;
  SELECT_DEVICE(gpu);
  hipError_t error = stream ? hipStreamGetCaptureInfo(stream, &state, &id) : hipSuccess;
  *ids = (gpu_stream_ids_t){.capture = state ? id + 1 : 0};
  return gpu_check(error, "use the stream");
}

int gpu_load_kernels(gpu_t *gpu) {
  struct hipFuncAttributes attributes;
  hipError_t error = hipSuccess;
  SELECT(gpu);
  for (gpu_kernel_t kernel = 0; kernel < GPU_KERNELS && !error; kernel++)
    error = hipFuncGetAttributes(&attributes, gpu_kernel_entry(kernel));
  return gpu_check(error, "load the library's kernels (see SLABSHMEM_GPU_ARCH)");
}

int gpu_launch(const gpu_t *gpu, gpu_kernel_t kernel, unsigned blocks, unsigned threads,
               void *argument, void *stream) {
  dim3 grid = {blocks, 1, 1};
  dim3 block = {threads, 1, 1};
  SELECT_DEVICE(gpu);
  return gpu_check(hipLaunchKernel(gpu_kernel_entry(kernel), grid, block, &argument, 0, stream),
                   "launch a kernel");
}
