/* The program's own modules of kernels: their variables, and their loading. */
#include <shmemx.h>
#include <stdlib.h>

#include "base/log.h"
#include "gpu/runtime/backend.h"

int gpu_module_variable(const gpu_t *gpu, void *module, const char *name, void **address) {
  driver_address_t found = 0;
  size_t size = 0;
  SELECT(gpu);
  if (DRIVER(ModuleGetGlobal)(&found, &size, module, name))
    return fail_because(SHMEMX_ERR_INVALID, "the module has no variable %s on this PE's GPU", name);
  *address = (void *)(uintptr_t)found;
  return SHMEMX_SUCCESS;
}

#ifdef SLABSHMEM_HIP
/* HIP loads a module whole, at the latest when one of its variables is written. */
void gpu_load_module(const gpu_t *gpu, void *module) { (void)gpu, (void)module; }

static void load_module_of(const gpu_t *gpu, void *kernel) { (void)gpu, (void)kernel; }

int gpu_module_of_library(const gpu_t *gpu, void *library, void **module) {
  (void)gpu, (void)library, (void)module;
  return fail_because(SHMEMX_ERR_UNSUPPORTED, "under HIP, load a module in place of a library");
}
#else
/* NULL with a driver before CUDA 12.4. Older headers lack these calls' declarations. */
static void *newer_entry(const char *name) {
  void *found = NULL;
  (void)DRIVER(GetProcAddress)(name, &found, 12040, CU_GET_PROC_ADDRESS_DEFAULT, NULL);
  return found;
}

int gpu_module_of_library(const gpu_t *gpu, void *library, void **module) {
  SELECT(gpu);
  CUresult (*get)(void **, void *) = newer_entry("cuLibraryGetModule");
  if (!get) return fail_because(SHMEMX_ERR_UNSUPPORTED, "this needs a driver for CUDA 12.4");
  if (!library || get(module, library))
    return fail_because(SHMEMX_ERR_INVALID, "the library has no code for this PE's GPU");
  return SHMEMX_SUCCESS;
}

/* CUDA waits for running kernels before it enlarges the stacks of threads, too. */
static void make_room_for_stack(CUfunction kernel) {
  int needed = 0;
  size_t size = SIZE_MAX;
  (void)DRIVER(FuncGetAttribute)(&needed, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, kernel);
  (void)DRIVER(CtxGetLimit)(&size, CU_LIMIT_STACK_SIZE);
  if ((size_t)needed > size) (void)DRIVER(CtxSetLimit)(CU_LIMIT_STACK_SIZE, (size_t)needed);
}

/* And it does so for the first kernel that could call assert or printf. An empty put is one. */
static void open_output_of_kernels(const gpu_t *gpu) {
  static atomic_bool is_done;
  if (!atomic_exchange(&is_done, true) &&
      !gpu_launch(gpu, GPU_ON_STREAM, 1, 1, &(gpu_stream_call_t){STREAM_PUT}, gpu->stream))
    gpu_stream_wait(gpu, gpu->stream);
}

/* What fails here is left for the launch to report. */
void gpu_load_module(const gpu_t *gpu, void *module) {
  SELECT(gpu);
  CUresult (*count_kernels)(unsigned *, CUmodule) = newer_entry("cuModuleGetFunctionCount");
  CUresult (*list)(CUfunction *, unsigned, CUmodule) = newer_entry("cuModuleEnumerateFunctions");
  CUresult (*load)(CUfunction) = newer_entry("cuFuncLoad");
  unsigned count = 0;
  open_output_of_kernels(gpu);
  if (!count_kernels || !list || !load || count_kernels(&count, module) || !count) return;
  CUfunction *kernels = calloc(count, sizeof(CUfunction));
  if (kernels && !list(kernels, count, module))
    for (unsigned i = 0; i < count; i++)
      if (!load(kernels[i])) make_room_for_stack(kernels[i]);
  free(kernels);
}

static void load_module_of(const gpu_t *gpu, void *kernel) {
  CUmodule module;
  if (kernel && !DRIVER(FuncGetModule)(&module, kernel)) gpu_load_module(gpu, module);
}
#endif

bool gpu_fill(const gpu_t *gpu, const shmemi_listener_t *listener, shmemi_constant_t which,
              const void *value) {
  SELECT(gpu);
  if (!listener->fill(which, value, gpu->stream)) return false;
  if (which == SHMEMI_CONSTANT_JOB && ((const shmemi_job_t *)value)->npes && listener->any_kernel)
    load_module_of(gpu, listener->any_kernel());
  return true;
}
