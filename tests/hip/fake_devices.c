/* The stand-in for HIP: its devices, their links, and errors. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "machine.h"

/* NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name) */

atomic_bool fake_hip_kernel_waits;

static _Thread_local int current;
static _Thread_local hipError_t last_error;
static atomic_uint used_devices;

static int setting(const char *name, int usual) {
  const char *text = getenv(name);
  return text ? (int)strtol(text, NULL, 10) : usual;
}

int fake_hip_release(void) { return setting("FAKE_HIP_RELEASE", 603); }
int fake_hip_gpus(void) { return setting("FAKE_HIP_GPUS", 1); }
int fake_hip_rank(void) { return setting("OMPI_COMM_WORLD_RANK", setting("PMI_RANK", 0)); }

bool fake_hip_links_are(const char *kind) {
  const char *links = getenv("FAKE_HIP_LINKS");
  return strcmp(links ? links : "full", kind) == 0;
}

static int device_count(void) { return fake_hip_links_are("hidden") ? 1 : fake_hip_gpus(); }

int gpu_of_device(int device) {
  return fake_hip_links_are("hidden") ? fake_hip_rank() % fake_hip_gpus() : device;
}

int current_device(void) { return current; }

void mark_device_used(void) {
  atomic_fetch_or_explicit(&used_devices, 1U << current, memory_order_relaxed);
}

bool gpus_have_access(int gpu, int other) {
  if (fake_hip_links_are("pairs")) return gpu / 2 == other / 2;
  return gpu == other || !fake_hip_links_are("hidden");
}

bool gpus_have_atomics(int gpu, int other) {
  return gpu == other || (gpus_have_access(gpu, other) && !fake_hip_links_are("pcie"));
}

hipError_t report(hipError_t error) {
  if (error != hipSuccess) last_error = error;
  return error;
}

void end_job(const char *cause) {
  fprintf(stderr, "the stand-in for HIP, on rank %d: %s\n", fake_hip_rank(), cause);
  abort();
}

void require_no_kernel(const char *cause) {
  if (atomic_load_explicit(&fake_hip_kernel_waits, memory_order_relaxed)) end_job(cause);
}

void wait_for_device(const char *cause) {
  require_no_kernel(cause);
  fake_stream_wait_for_all();
}

hipError_t hipGetLastError(void) {
  hipError_t error = last_error;
  last_error = hipSuccess;
  return error;
}

const char *hipGetErrorString(hipError_t error) {
  return error == hipErrorOutOfMemory ? "out of memory" : "an error of the stand-in";
}

hipError_t hipRuntimeGetVersion(int *version) {
  *version = fake_hip_release() * 100000 + 42134;
  return hipSuccess;
}

hipError_t hipGetDeviceCount(int *count) {
  *count = device_count();
  return hipSuccess;
}

hipError_t hipGetDevice(int *device) {
  *device = current;
  return hipSuccess;
}

/* Only late releases count the choice of a device as its use. */
hipError_t hipSetDevice(int device) {
  if (device < 0 || device >= device_count()) return report(hipErrorInvalidDevice);
  current = device;
  if (fake_hip_release() >= 711) mark_device_used();
  return hipSuccess;
}

hipError_t hipDevicePrimaryCtxGetState(hipDevice_t device, unsigned *flags, int *is_active) {
  *flags = 0;
  *is_active = (int)(atomic_load_explicit(&used_devices, memory_order_relaxed) >> device & 1);
  return hipSuccess;
}

hipError_t hipDeviceGetPCIBusId(char *text, int capacity, int device) {
  snprintf(text, (size_t)capacity, "ffff:%02x:00.0", gpu_of_device(device));
  return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t what, int device) {
  *value = getenv("FAKE_HIP_LARGE_BAR") != NULL;
  if (what == hipDeviceAttributeMultiprocessorCount) return *value = 12, hipSuccess;
  return what == hipDeviceAttributeIsLargeBar ? hipSuccess : report(hipErrorInvalidValue);
}

hipError_t hipDeviceCanAccessPeer(int *can, int device, int other) {
  *can = device != other && gpus_have_access(gpu_of_device(device), gpu_of_device(other));
  return hipSuccess;
}

hipError_t hipDeviceGetP2PAttribute(int *value, hipDeviceP2PAttr what, int device, int other) {
  if (device == other) return report(hipErrorInvalidDevice);
  if (what != hipDevP2PAttrNativeAtomicSupported) return report(hipErrorInvalidValue);
  *value = gpus_have_atomics(gpu_of_device(device), gpu_of_device(other));
  return hipSuccess;
}

hipError_t hipMemGetInfo(size_t *unused, size_t *total) {
  *unused = *total = FAKE_HIP_GPU_BYTES;
  return hipSuccess;
}

/* NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name) */
