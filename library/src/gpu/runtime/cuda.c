/* The calls of this layer that only CUDA has, or that it makes in its own way. */
#include <cudaTypedefs.h>
#include <shmemx.h>
#include <stdlib.h>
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
  return DRIVER(CtxGetDevice)(&device) == CUDA_SUCCESS ? device : -1;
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
  DRIVER(DeviceGetAttribute)
  (&gpu->compute_units, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, gpu->device);
  /* MPS counts only the share of them that this process may use at a time. */
  const char *share = getenv("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE");
  double percent = share && !gpu_takes_turns(gpu) ? strtod(share, NULL) : 0;
  if (percent > 0 && percent < 100) gpu->compute_units = (int)(gpu->compute_units * 100 / percent);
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
  memset(second->kernels, 0, sizeof second->kernels);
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

int gpu_graph_watch(const gpu_t *gpu, void *stream, void (*on_end)(void *), void *argument) {
  static void *cache; /* the header's call has another parameter from CUDA 13 on */
  PFN_cuStreamGetCaptureInfo_v11030 describe = __extension__(PFN_cuStreamGetCaptureInfo_v11030)
      gpu_driver_entry("cuStreamGetCaptureInfo", &cache);
  CUstreamCaptureStatus state;
  CUgraph graph = NULL;
  CUuserObject object;
  SELECT(gpu);
  CUresult error = describe(stream, &state, NULL, &graph, NULL, NULL);
  if (!error)
    error =
        DRIVER(UserObjectCreate)(&object, argument, on_end, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  if (!error) error = DRIVER(GraphRetainUserObject)(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
  return gpu_check_driver(error, "watch a graph");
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

int gpu_stream_identify(const gpu_t *gpu, void *stream, gpu_stream_ids_t *ids) {
  CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
  unsigned long long id = 0;
  SELECT_DEVICE(gpu);
  CUresult error = DRIVER(StreamIsCapturing)(stream, &state);
  if (!error && !state) {
    error = DRIVER(StreamGetId)(stream, &id);
  } else if (!error) {
    static void *cache; /* the header's has other parameters from CUDA 13 on */
    PFN_cuStreamGetCaptureInfo_v11030 get_info = __extension__(PFN_cuStreamGetCaptureInfo_v11030)
        gpu_driver_entry("cuStreamGetCaptureInfo", &cache);
    cuuint64_t capture = 0;
    error = get_info(stream, &state, &capture, NULL, NULL, NULL);
    id = capture;
  }
  *ids = state ? (gpu_stream_ids_t){.capture = id + 1} : (gpu_stream_ids_t){.stream = id + 1};
  return gpu_check_driver(error, "use the stream");
}

/* An early start takes kernels that were compiled for Hopper or later, and in graphs a driver of
 * CUDA 12.3. */
int gpu_load_kernels(gpu_t *gpu) {
  struct cudaFuncAttributes attributes = {0};
  int driver = 0;
  SELECT(gpu);
  cudaError_t error = cudaDriverGetVersion(&driver);
  for (gpu_kernel_t kernel = 0; kernel < GPU_KERNELS && !error; kernel++) {
    error = cudaFuncGetAttributes(&attributes, gpu_kernel_entry(kernel));
    if (!error)
      error =
          cudaGetFuncBySymbol((cudaFunction_t *)&gpu->kernels[kernel], gpu_kernel_entry(kernel));
  }
  gpu->starts_kernels_early = attributes.ptxVersion >= 90 && driver >= 12030;
  return gpu_check(error, "load the library's kernels (see SLABSHMEM_GPU_ARCH)");
}

/* The driver launches a third of a microsecond sooner than the runtime, but its handles belong to
 * one context. */
int gpu_launch(const gpu_t *gpu, gpu_kernel_t kernel, unsigned blocks, unsigned threads,
               void *argument, void *stream) {
  SELECT_DEVICE(gpu);
  CUfunction function = gpu->kernels[kernel];
  int status = function ? SHMEMX_SUCCESS
                        : gpu_check(cudaGetFuncBySymbol(&function, gpu_kernel_entry(kernel)),
                                    "find a kernel");
  if (status) return status;
  CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                             .value.programmaticStreamSerializationAllowed = 1};
  CUlaunchConfig config = {blocks,
                           1,
                           1,
                           threads,
                           1,
                           1,
                           .hStream = stream,
                           .attrs = &early,
                           .numAttrs = gpu->starts_kernels_early && gpu_starts_early(kernel)};
  return gpu_check_driver(DRIVER(LaunchKernelEx)(&config, function, &argument, NULL),
                          "launch a kernel");
}
