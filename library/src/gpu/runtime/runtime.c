/* Devices, plain allocations, streams and launches, through the GPU's runtime. */
#include <shmemx.h>

#include "base/log.h"
#include "base/std_fds.h"
#include "gpu/runtime/backend.h"
#include "gpu/runtime/gpu.h"

#define CALL(what, call)   \
  __extension__({          \
    SELECT(gpu);           \
    gpu_check(call, what); \
  })

const char *gpu_backend(void) { return BACKEND; }

int gpu_check(RUNTIME(Error_t) error, const char *what) {
  if (error == RUNTIME(Success)) return SHMEMX_SUCCESS;
  (void)RUNTIME(GetLastError)(); /* or the program would find it as its own */
  return fail_because(error == OUT_OF_MEMORY ? SHMEMX_ERR_NO_MEMORY : SHMEMX_ERR_GPU,
                      "the GPU could not %s: %s", what, RUNTIME(GetErrorString)(error));
}

int gpu_count(void) {
  int count = 0;
  std_fds_reserve(); /* the first call starts the runtime, which opens files */
  RUNTIME(Error_t) error = RUNTIME(GetDeviceCount)(&count);
  std_fds_release();
  if (error == RUNTIME(Success) && count > 0) return count;
  (void)RUNTIME(GetLastError)();
  return fail_because(0, "there is no GPU (%s says: %s)", BACKEND, RUNTIME(GetErrorString)(error));
}

gpu_bus_id_t gpu_bus_id(int device) {
  gpu_bus_id_t id = {""};
  gpu_check(RUNTIME(DeviceGetPCIBusId)(id.text, sizeof id.text, device), "tell its address");
  return id;
}

gpu_link_t gpu_link(const gpu_t *gpu, int other_device) {
  int has_access = 0;
  int has_atomics = 0;
  CALL("tell its peers", RUNTIME(DeviceCanAccessPeer)(&has_access, gpu->device, other_device));
  if (!has_access) return LINK_NONE;
  CALL("tell its peers",
       RUNTIME(DeviceGetP2PAttribute)(&has_atomics, RUNTIME(DevP2PAttrNativeAtomicSupported),
                                      gpu->device, other_device));
  return has_atomics ? LINK_FULL : LINK_WITHOUT_ATOMICS;
}

int gpu_open(gpu_t *gpu, int device) {
  int status = gpu_check(RUNTIME(SetDevice)(device), "be selected");
  if (status) return status;
  gpu->device = device;
  status = gpu_learn_runtime(gpu);
  atomic_store_explicit(&gpu->is_open, !status, memory_order_release);
  return status;
}

/* A thread with no device keeps ours: going back to device 0 would make CUDA open that one. */
selection_t gpu_select(const gpu_t *gpu, bool relaxes_capture) {
  selection_t previous = {-1, RUNTIME(StreamCaptureModeRelaxed), relaxes_capture};
#ifdef SLABSHMEM_HIP
  (void)hipGetDevice(&previous.device);
#else
  previous.has_pushed_context = gpu->context && !DRIVER(CtxPushCurrent)(gpu->context);
  previous.device = previous.has_pushed_context ? gpu->device : gpu_chosen();
#endif
  if (previous.device == gpu->device)
    previous.device = -1;
  else
    (void)RUNTIME(SetDevice)(gpu->device);
  if (relaxes_capture) (void)RUNTIME(ThreadExchangeStreamCaptureMode)(&previous.capture_mode);
  return previous;
}

void gpu_restore(selection_t *previous) {
  if (previous->has_relaxed_capture)
    (void)RUNTIME(ThreadExchangeStreamCaptureMode)(&previous->capture_mode);
  if (previous->device >= 0) (void)RUNTIME(SetDevice)(previous->device);
#ifndef SLABSHMEM_HIP
  if (previous->has_pushed_context) DRIVER(CtxPopCurrent)(&(CUcontext){NULL});
#endif
}

int gpu_memory_size(const gpu_t *gpu, size_t *unused, size_t *total) {
  return CALL("tell its memory size", RUNTIME(MemGetInfo)(unused, total));
}

/* Plain memory gives an error on HIP, which must not replace the cause of an earlier failure. */
gpu_memory_t gpu_memory_kind(const gpu_t *gpu, const void *address) {
  pointer_attributes_t attributes;
  SELECT(gpu);
  if (RUNTIME(PointerGetAttributes)(&attributes, address) != RUNTIME(Success)) {
    (void)RUNTIME(GetLastError)();
    return GPU_UNKNOWN;
  }
  if (POINTER_IS_MANAGED(attributes)) return GPU_MANAGED;
  if (POINTER_TYPE(attributes) == RUNTIME(MemoryTypeDevice)) return GPU_DEVICE;
  /* Memory that kernels know by another address is of no more use to them than plain memory. */
  return POINTER_TYPE(attributes) == RUNTIME(MemoryTypeHost) &&
                 !POINTER_IS_MOVED(attributes, address)
             ? GPU_PINNED
             : GPU_UNKNOWN;
}

int gpu_alloc(const gpu_t *gpu, gpu_memory_t kind, size_t size, void **address) {
  if (kind == GPU_PINNED) return CALL("allocate pinned memory", HOST_ALLOC(address, size));
  if (kind == GPU_DEVICE) return CALL("allocate memory", RUNTIME(Malloc)(address, size));
  return CALL("allocate managed memory",
              RUNTIME(MallocManaged)(address, size, RUNTIME(MemAttachGlobal)));
}

void gpu_free(const gpu_t *gpu, gpu_memory_t kind, void *address) {
  if (address)
    CALL("free memory", kind == GPU_PINNED ? HOST_FREE(address) : RUNTIME(Free)(address));
}

int gpu_register(const gpu_t *gpu, void *address, size_t size) {
  unsigned flags = RUNTIME(HostRegisterPortable) | RUNTIME(HostRegisterMapped);
  return CALL("register pinned memory", RUNTIME(HostRegister)(address, size, flags));
}

void gpu_unregister(const gpu_t *gpu, void *address) {
  CALL("unregister memory", RUNTIME(HostUnregister)(address));
}

int gpu_registered_address(const gpu_t *gpu, void *address, void **on_gpu) {
  return CALL("find registered memory", RUNTIME(HostGetDevicePointer)(on_gpu, address, 0));
}

int gpu_stream_create(const gpu_t *gpu, void **stream) {
  RUNTIME(Stream_t) created = NULL;
  int lowest = 0;
  int highest = 0;
  int status = CALL("create a stream", RUNTIME(DeviceGetStreamPriorityRange)(&lowest, &highest));
  if (!status)
    status = CALL("create a stream",
                  RUNTIME(StreamCreateWithPriority)(&created, RUNTIME(StreamNonBlocking), highest));
  *stream = created;
  return status;
}

void gpu_stream_destroy(const gpu_t *gpu, void *stream) {
  if (stream && !gpu_stream_wait(gpu, stream))
    CALL("destroy a stream", RUNTIME(StreamDestroy)(stream));
}

int gpu_stream_wait(const gpu_t *gpu, void *stream) {
  return CALL("finish the stream's work", RUNTIME(StreamSynchronize)(stream));
}

int gpu_wait(const gpu_t *gpu) { return CALL("finish its work", RUNTIME(DeviceSynchronize)()); }

bool gpu_stream_is_idle(const gpu_t *gpu, void *stream) {
  SELECT(gpu);
  if (RUNTIME(StreamQuery)(stream) == RUNTIME(Success)) return true;
  (void)RUNTIME(GetLastError)();
  return false;
}

int gpu_stream_check(const gpu_t *gpu, void *stream) {
  SELECT(gpu);
  RUNTIME(Error_t) error = RUNTIME(StreamQuery)(stream);
  return error == RUNTIME(ErrorNotReady) ? SHMEMX_SUCCESS
                                         : gpu_check(error, "finish the stream's work");
}

/* The default stream gives an error while a stream that it waits for is being captured. */
bool gpu_stream_is_captured(const gpu_t *gpu, void *stream) {
  capture_status_t status = RUNTIME(StreamCaptureStatusNone);
  SELECT(gpu);
  RUNTIME(Error_t) error = RUNTIME(StreamIsCapturing)(stream, &status);
  if (error != RUNTIME(Success)) (void)RUNTIME(GetLastError)();
  return error == RUNTIME(ErrorStreamCaptureImplicit) || status != RUNTIME(StreamCaptureStatusNone);
}

int gpu_stream_wait_for_event(const gpu_t *gpu, void *stream, gpu_event_t event) {
  return CALL("order two streams", RUNTIME(StreamWaitEvent)(stream, event, 0));
}

int gpu_copy(const gpu_t *gpu, void *dest, const void *source, size_t size, void *stream) {
  SELECT_DEVICE(gpu);
  return gpu_check_driver(COPY(dest, source, size, stream), "copy");
}

int gpu_copy_by_engine(const gpu_t *gpu, void *dest, const void *source, size_t size,
                       void *stream) {
  return CALL("copy", RUNTIME(MemcpyAsync)(dest, source, size, COPY_BY_ENGINE(gpu), stream));
}

int gpu_zero(const gpu_t *gpu, void *dest, size_t size, void *stream) {
  return CALL("clear memory", RUNTIME(MemsetAsync)(dest, 0, size, stream));
}

int gpu_event_create(const gpu_t *gpu, gpu_event_t *event) {
  RUNTIME(Event_t) created = NULL;
  int status =
      CALL("create an event", RUNTIME(EventCreateWithFlags)(&created, RUNTIME(EventDisableTiming)));
  *event = created;
  return status;
}

void gpu_event_destroy(const gpu_t *gpu, gpu_event_t event) {
  if (event) CALL("destroy an event", RUNTIME(EventDestroy)(event));
}

int gpu_event_record(const gpu_t *gpu, gpu_event_t event, void *stream) {
  SELECT_DEVICE(gpu);
  return gpu_check_driver(DRIVER(EventRecord)(event, stream), "record an event");
}

int gpu_event_wait(const gpu_t *gpu, gpu_event_t event) {
  return CALL("finish the stream's work", RUNTIME(EventSynchronize)(event));
}

int gpu_event_query(const gpu_t *gpu, gpu_event_t event, bool *reached) {
  SELECT(gpu);
  RUNTIME(Error_t) error = RUNTIME(EventQuery)(event);
  *reached = error != RUNTIME(ErrorNotReady);
  return *reached ? gpu_check(error, "finish the stream's work") : SHMEMX_SUCCESS;
}
