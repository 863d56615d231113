/* The stand-in for HIP: copies and kernels. A stream's lowest byte is its device's number. */
#include <stdlib.h>

#include "../gpu/fake_kernels.h"
#include "machine.h"

/* NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name) */

enum { COPY_WITHOUT_KERNEL = 1024 };

static atomic_int atomics;
static atomic_uintptr_t streams;

int fake_hip_atomics(void) { return atomic_load_explicit(&atomics, memory_order_relaxed); }

static bool copies_by_kernel(kind_t to, kind_t from, size_t size, bool asks_for_engine) {
  const char *given = getenv("GPU_FORCE_BLIT_COPY_SIZE");
  size_t most_kib = fake_hip_release() < 604 ? 0 : 16;
  if (given) most_kib = strtoul(given, NULL, 10);
  if (to == PLAIN || from == PLAIN) return to != from && size <= most_kib << 10;
  if (size <= most_kib << 10) return !asks_for_engine || fake_hip_release() < 701;
  return to == DEVICE && from == DEVICE && !asks_for_engine;
}

static bool leaves_registration(range_t range, const char *address, size_t size) {
  return range.kind == REGISTERED && address + size > range.start + range.size;
}

hipError_t hipMemcpyAsync(void *dest, const void *source, size_t size, hipMemcpyKind kind,
                          hipStream_t stream) {
  range_t to = range_at(dest);
  range_t from = range_at(source);
  bool asks_for_engine = (int)kind == COPY_WITHOUT_KERNEL;
  if (leaves_registration(to, dest, size) || leaves_registration(from, source, size) ||
      (asks_for_engine && (fake_hip_release() < 601 || (to.kind == PLAIN && from.kind == PLAIN))))
    return report(hipErrorInvalidValue);
  if (copies_by_kernel(to.kind, from.kind, size, asks_for_engine))
    require_no_kernel("a copy runs as a kernel, and the GPU is full");
  fake_stream_copy(stream, dest, source, size);
  return hipSuccess;
}

hipError_t hipMemsetAsync(void *dest, int byte, size_t size, hipStream_t stream) {
  require_no_kernel("a fill runs as a kernel, and the GPU is full");
  fake_stream_fill(stream, dest, byte, size);
  return hipSuccess;
}

static void require_gpu_address(const void *address) {
  range_t range = range_at(address);
  if (range.on_gpu != range.start) end_job("a kernel gets the host's address of registered memory");
}

bool gpu_fill_own(shmemi_constant_t which, const void *value, void *stream) {
  const shmemi_job_t *job = value;
  if (which == SHMEMI_CONSTANT_JOB && job->npes) require_gpu_address(job->mailbox);
  return fake_kernels_fill(which, value);
}

const void *gpu_kernel_entry(gpu_kernel_t kernel) { return (const void *)((uintptr_t)kernel + 1); }

static void check_pieces(const void *argument) {
  const gpu_batch_t *batch = argument;
  const gpu_piece_t *pieces = fake_memory_reach(batch->pieces);
  for (uint32_t i = 0; i < batch->count; i++) require_gpu_address(pieces[i].address);
}

static void check_arguments(gpu_kernel_t kernel, const void *argument, hipStream_t stream) {
  if (kernel == GPU_ON_STREAM) require_gpu_address(((const gpu_stream_call_t *)argument)->buffer);
  if (kernel == GPU_SCATTER || kernel == GPU_GATHER)
    fake_stream_call(stream, check_pieces, argument, sizeof(gpu_batch_t));
  if (kernel != GPU_ATOMIC) return;
  atomic_fetch_add_explicit(&atomics, 1, memory_order_relaxed);
  if (!gpus_have_atomics(gpu_of_device(current_device()),
                         range_at(((const gpu_atomic_t *)argument)->word).gpu))
    end_job("an atomic crosses a link that has none");
}

hipError_t hipLaunchKernel(const void *entry, dim3 grid, dim3 block, void **arguments,
                           size_t shared_bytes, hipStream_t stream) {
  gpu_kernel_t kernel = (gpu_kernel_t)((uintptr_t)entry - 1);
  if (stream && (uint8_t)(uintptr_t)stream != current_device())
    return report(hipErrorInvalidHandle);
  require_no_kernel("a kernel is launched, and the GPU is full");
  check_arguments(kernel, arguments[0], stream);
  fake_kernels_launch(stream, kernel, grid.x, arguments[0]);
  return hipSuccess;
}

/* clang-format off */
hipError_t hipStreamCreateWithPriority(hipStream_t *stream, unsigned flags, int priority) { *stream = (hipStream_t)(++streams << 8 | (uintptr_t)current_device()); return hipSuccess; }
hipError_t hipDeviceGetStreamPriorityRange(int *lowest, int *highest) { *lowest = 1; *highest = -1; return hipSuccess; }
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status) { *status = hipStreamCaptureStatusNone; return hipSuccess; }
hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus *status, unsigned long long *id) { *id = 0; return hipStreamIsCapturing(stream, status); }
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) { fake_stream_wait_for_event(stream, event); return hipSuccess; }
hipError_t hipEventSynchronize(hipEvent_t event) { fake_event_wait(event); return hipSuccess; }
hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode) { *mode = hipStreamCaptureModeGlobal; return hipSuccess; }
hipError_t hipStreamDestroy(hipStream_t stream) { fake_stream_destroy(stream); return hipSuccess; }
hipError_t hipStreamSynchronize(hipStream_t stream) { fake_stream_wait(stream); return hipSuccess; }
hipError_t hipDeviceSynchronize(void) { fake_stream_wait_for_all(); return hipSuccess; }
hipError_t hipStreamQuery(hipStream_t stream) { return fake_stream_is_done(stream) ? hipSuccess : hipErrorNotReady; }
hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) { *event = fake_event_create(); return hipSuccess; }
hipError_t hipEventDestroy(hipEvent_t event) { fake_event_destroy(event); return hipSuccess; }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) { fake_event_record(event, stream); return hipSuccess; }
hipError_t hipEventQuery(hipEvent_t event) { return fake_event_is_reached(event) ? hipSuccess : hipErrorNotReady; }
hipError_t hipFuncGetAttributes(struct hipFuncAttributes *attributes, const void *entry) { return hipSuccess; }
hipError_t hipModuleGetGlobal(hipDeviceptr_t *address, size_t *size, hipModule_t module, const char *name) { *size = 0; return report(hipErrorNotFound); }
/* clang-format on */

/* NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name) */
