/* The names that differ between HIP and CUDA. Private to this folder. */
#ifndef GPU_RUNTIME_BACKEND_H
#define GPU_RUNTIME_BACKEND_H

#include <stdint.h>

#include "gpu/runtime/gpu.h"

/* clang-format off */
#ifdef SLABSHMEM_HIP
#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>

/* HIP's releases differ on which name of a call is the deprecated one. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#define BACKEND "HIP"
#define RUNTIME(name) hip##name
#define DRIVER(name) hip##name
#define DRIVER_ERROR_TEXT(error, text) (*(text) = hipGetErrorString(error))
#define HOST_ALLOC(address, size) hipHostMalloc(address, size, hipHostMallocPortable | hipHostMallocMapped)
#define HOST_FREE hipHostFree
#define OUT_OF_MEMORY hipErrorOutOfMemory
#define MEMORY_TYPE(grain) ((grain) == GRAIN_UNCACHED ? (hipMemAllocationType)HIP_UNCACHED_MEMORY : hipMemAllocationTypePinned)
#define MEMORY_ON_DEVICE hipMemLocationTypeDevice
#define MEMORY_ON_HOST hipMemLocationTypeInvalid
#define MEMORY_READ_WRITE hipMemAccessFlagsProtReadWrite
#define MEMORY_AS_FILE hipMemHandleTypePosixFileDescriptor
#define MEMORY_GRANULE hipMemAllocationGranularityMinimum
#define HANDLE_TYPES requestedHandleType
#define FILE_HANDLE(gpu, file) ((gpu)->hip_release >= HIP_IMPORTS_BY_VALUE ? (void *)(intptr_t)(file) : &(file))
#define RESERVE_PADDING(alignment) (alignment) /* hipMemAddressReserve may ignore its alignment */
#define COPY(dest, source, size, stream) hipMemcpyAsync(dest, source, size, hipMemcpyDefault, stream)
#define COPY_BY_ENGINE(gpu) ((gpu)->copied_by_kernel ? (hipMemcpyKind)HIP_COPY_WITHOUT_KERNEL : hipMemcpyDefault)
#if HIP_VERSION_MAJOR >= 6
#define POINTER_TYPE(attributes) ((attributes).type)
#else
#define POINTER_TYPE(attributes) ((attributes).memoryType)
#endif
#define POINTER_IS_MANAGED(attributes) ((attributes).isManaged)
#define POINTER_IS_MOVED(attributes, address) ((attributes).devicePointer != (address))
typedef hipStreamCaptureMode capture_mode_t;
typedef hipStreamCaptureStatus capture_status_t;
typedef hipError_t driver_error_t;
typedef void *driver_address_t;
typedef hipPointerAttribute_t pointer_attributes_t;
typedef hipMemAllocationProp memory_properties_t;
typedef hipMemAccessDesc memory_access_t;
typedef hipMemGenericAllocationHandle_t memory_handle_t;

/* A program may run on a later release than it was built with, so the runtime is asked for its
 * own. Each of these is the first with the behaviour that it names. */
enum {
  HIP_TELLS_USED_DEVICES = 600,
  HIP_SHARES_VIRTUAL_MEMORY = 602,
  HIP_COPIES_BY_KERNEL = 604,
  HIP_COPIES_BY_ENGINE_IF_ASKED = 701,
  HIP_IMPORTS_BY_VALUE = 701,
  HIP_MAPS_UNCACHED = 702,
  HIP_MAPS_WITHOUT_WAITING = 714
};

/* hipMemcpyDeviceToDeviceNoCU and hipMemAllocationTypeUncached, which older headers lack. */
enum { HIP_COPY_WITHOUT_KERNEL = 1024, HIP_UNCACHED_MEMORY = 0x40000000 };

#else
#include <cuda.h>
#include <cuda_runtime_api.h>

/* Linking the driver would stop the library from starting without one, so its calls are looked up. */
void *gpu_driver_entry(const char *name, void **cache);

#define BACKEND "CUDA"
#define RUNTIME(name) cuda##name
#define DRIVER(name) \
  __extension__({ static void *entry; (__typeof__(&cu##name))gpu_driver_entry("cu" #name, &entry); })
#define DRIVER_ERROR_TEXT(error, text) DRIVER(GetErrorString)(error, text)
#define HOST_ALLOC(address, size) cudaHostAlloc(address, size, cudaHostAllocPortable | cudaHostAllocMapped)
#define HOST_FREE cudaFreeHost
#define OUT_OF_MEMORY cudaErrorMemoryAllocation
#define MEMORY_TYPE(grain) ((void)(grain), CU_MEM_ALLOCATION_TYPE_PINNED)
#define MEMORY_ON_DEVICE CU_MEM_LOCATION_TYPE_DEVICE
#define MEMORY_ON_HOST ((CUmemLocationType)3) /* a NUMA node, from CUDA 12.2 on */
#define MEMORY_READ_WRITE CU_MEM_ACCESS_FLAGS_PROT_READWRITE
#define MEMORY_AS_FILE CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
#define MEMORY_GRANULE CU_MEM_ALLOC_GRANULARITY_MINIMUM
#define HANDLE_TYPES requestedHandleTypes
#define FILE_HANDLE(gpu, file) ((void *)(intptr_t)(file))
#define RESERVE_PADDING(alignment) (0 * (alignment))
#define COPY(dest, source, size, stream) DRIVER(MemcpyAsync)((CUdeviceptr)(dest), (CUdeviceptr)(source), size, stream)
#define COPY_BY_ENGINE(gpu) cudaMemcpyDefault
#define POINTER_TYPE(attributes) ((attributes).type)
#define POINTER_IS_MANAGED(attributes) ((attributes).type == cudaMemoryTypeManaged)
#define POINTER_IS_MOVED(attributes, address) false
typedef enum cudaStreamCaptureMode capture_mode_t;
typedef enum cudaStreamCaptureStatus capture_status_t;
typedef CUresult driver_error_t;
typedef CUdeviceptr driver_address_t;
typedef struct cudaPointerAttributes pointer_attributes_t;
typedef CUmemAllocationProp memory_properties_t;
typedef CUmemAccessDesc memory_access_t;
typedef CUmemGenericAllocationHandle memory_handle_t;
#endif
/* clang-format on */

/* Fills in the GPU's fields that tell HIP's releases and CUDA apart. Returns a status. */
int gpu_learn_runtime(gpu_t *gpu);

/* By a trial, since the calls also need a kernel driver that has them. */
bool gpu_can_map(const gpu_t *gpu, gpu_grain_t grain);

RUNTIME(Error_t) gpu_malloc_with_grain(gpu_grain_t grain, size_t size, void **address);

/* What a thread had before the library used the runtime. */
typedef struct {
  int device; /* -1 if there is none to go back to */
  capture_mode_t capture_mode;
  bool has_relaxed_capture, has_pushed_context;
} selection_t;

selection_t gpu_select(const gpu_t *gpu, bool relaxes_capture);
void gpu_restore(selection_t *previous);

/* From here to the end of the enclosing block, the GPU's device is current, and this thread's calls
 * are allowed while the program captures a graph. */
#define SELECT(gpu) SELECT_WITH(gpu, true)
/* The first of these alone, for calls that any capture allows. */
#define SELECT_DEVICE(gpu) SELECT_WITH(gpu, false)
#define SELECT_WITH(...)                                                         \
  __attribute__((cleanup(gpu_restore), unused)) selection_t previous_selection = \
      gpu_select(__VA_ARGS__)

/* Turn a result into a status. what says what was being done. */
int gpu_check(RUNTIME(Error_t) error, const char *what);
int gpu_check_driver(driver_error_t error, const char *what);

#endif
