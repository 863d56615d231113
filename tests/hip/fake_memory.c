/* The stand-in for HIP: its memory. Device memory is a file, so that other processes can map it. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "machine.h"

/* NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name) */

enum { MOST_RANGES = 1 << 14, PAGE = 4096, UNCACHED_TYPE = 0x40000000 };

/* The first page of a file of device memory. */
typedef struct {
  size_t size;
  int gpu;
  bool is_coherent;
} label_t;

typedef struct {
  int process, file;
} ipc_handle_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static range_t ranges[MOST_RANGES];
static int range_count;

/* Reservations are looked up apart from the memory within them. */
static int find(const void *address, size_t size, bool is_reservation) {
  int i = range_count - 1;
  while (i >= 0 && !((ranges[i].kind == RESERVED) == is_reservation &&
                     ranges[i].start < (const char *)address + size &&
                     (const char *)address < ranges[i].start + ranges[i].size))
    i--;
  return i;
}

static range_t look_up(const void *address, size_t size, bool is_reservation) {
  pthread_mutex_lock(&lock);
  int i = find(address, size, is_reservation);
  range_t range = i < 0 ? (range_t){.kind = PLAIN} : ranges[i];
  pthread_mutex_unlock(&lock);
  return range;
}

range_t range_at(const void *address) { return look_up(address, 1, false); }

static void *add(range_t range) {
  if (range.start == MAP_FAILED) end_job("a mapping failed");
  if (!range.on_gpu) range.on_gpu = range.start;
  pthread_mutex_lock(&lock);
  if (range_count == MOST_RANGES) end_job("too many ranges");
  ranges[range_count++] = range;
  pthread_mutex_unlock(&lock);
  return range.start;
}

static range_t take(const void *start, bool is_reservation) {
  if (!is_reservation) fake_memory_unguard(start);
  pthread_mutex_lock(&lock);
  int i = find(start, 1, is_reservation);
  if (i < 0 || ranges[i].start != start) end_job("memory is given back that was not taken");
  range_t range = ranges[i];
  ranges[i] = ranges[--range_count];
  pthread_mutex_unlock(&lock);
  return range;
}

int fake_hip_holdings(void) { return range_count; }
bool fake_hip_is_coherent(const void *address) { return range_at(address).is_coherent; }

int fake_hip_gpu_of(const void *address) {
  range_t range = range_at(address);
  return range.kind == DEVICE ? range.gpu : -1;
}

static char *map_anonymous(void *address, size_t size, int protection) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
  return mmap(address, size, protection, flags, -1, 0);
}

static int make_file(label_t label) {
  int file = memfd_create("fake HIP", MFD_CLOEXEC);
  if (ftruncate(file, (off_t)(PAGE + label.size)) || pwrite(file, &label, sizeof label, 0) < 0)
    end_job("a file could not be made");
  return file;
}

static label_t label_of(int file) {
  label_t label;
  if (pread(file, &label, sizeof label, 0) != sizeof label) end_job("this is no file of memory");
  return label;
}

static bool is_in_reach(int file) {
  return gpus_have_access(gpu_of_device(current_device()), label_of(file).gpu);
}

static void *map_file(void *address, int file, bool keeps_file) {
  label_t label = label_of(file);
  char *start = mmap(address, label.size, PROT_READ | PROT_WRITE,
                     MAP_SHARED | (address ? MAP_FIXED : 0), file, PAGE);
  if (start != MAP_FAILED && !getenv("FAKE_HIP_LARGE_BAR")) fake_memory_guard(start, label.size);
  return add((range_t){start, label.size, NULL, DEVICE, label.gpu, label.is_coherent,
                       keeps_file ? file : -1});
}

hipError_t hipExtMallocWithFlags(void **address, size_t size, unsigned flags) {
  if (size > FAKE_HIP_GPU_BYTES) return report(hipErrorOutOfMemory);
  mark_device_used();
  *address =
      map_file(NULL, make_file((label_t){size, gpu_of_device(current_device()), flags != 0}), true);
  return hipSuccess;
}

hipError_t hipMalloc(void **address, size_t size) {
  return hipExtMallocWithFlags(address, size, 0);
}

static hipError_t allocate_on_host(void **address, size_t size, kind_t kind) {
  *address = add(
      (range_t){map_anonymous(NULL, size, PROT_READ | PROT_WRITE), size, .kind = kind, .file = -1});
  return hipSuccess;
}

hipError_t hipHostMalloc(void **address, size_t size, unsigned flags) {
  return allocate_on_host(address, size, PINNED);
}
hipError_t hipMallocManaged(void **address, size_t size, unsigned flags) {
  return allocate_on_host(address, size, MANAGED);
}

hipError_t hipFree(void *address) {
  wait_for_device("a free waits for a kernel that waits");
  range_t range = take(address, false);
  munmap(range.start, range.size);
  if (range.file >= 0) close(range.file);
  return hipSuccess;
}

hipError_t hipHostFree(void *address) { return hipFree(address); }
hipError_t hipIpcCloseMemHandle(void *address) { return hipFree(address); }

hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t *handle, void *address) {
  ipc_handle_t own = {getpid(), range_at(address).file};
  if (range_at(address).start != address || own.file < 0) return report(hipErrorInvalidValue);
  memcpy(handle, &own, sizeof own);
  return hipSuccess;
}

hipError_t hipIpcOpenMemHandle(void **address, hipIpcMemHandle_t handle, unsigned flags) {
  ipc_handle_t theirs;
  char path[64];
  memcpy(&theirs, &handle, sizeof theirs);
  snprintf(path, sizeof path, "/proc/%d/fd/%d", theirs.process, theirs.file);
  int file = open(path, O_RDWR | O_CLOEXEC);
  bool can = is_in_reach(file);
  if (can) *address = map_file(NULL, file, false);
  close(file);
  return can ? hipSuccess : report(hipErrorInvalidValue);
}

/* Only shared pages can have a second address, so private ones become shared first. */
static char *map_again(void *address, size_t size) {
  char *second = mremap(address, 0, size, MREMAP_MAYMOVE);
  if (second != MAP_FAILED) return second;
  second = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  memcpy(second, address, size);
  if (mremap(second, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, address) != address)
    end_job("a mapping failed");
  return second;
}

hipError_t hipHostRegister(void *address, size_t size, unsigned flags) {
  if (look_up(address, size, false).kind != PLAIN)
    return report(hipErrorHostMemoryAlreadyRegistered);
  add((range_t){address, size, getenv("FAKE_HIP_NO_SVM") ? map_again(address, size) : NULL,
                REGISTERED});
  return hipSuccess;
}

hipError_t hipHostUnregister(void *address) {
  wait_for_device("hipHostUnregister waits for a kernel that waits");
  range_t range = take(address, false);
  if (range.on_gpu != range.start) munmap(range.on_gpu, range.size);
  return hipSuccess;
}

hipError_t hipHostGetDevicePointer(void **on_gpu, void *address, unsigned flags) {
  range_t range = range_at(address);
  if (range.kind == PLAIN) return report(hipErrorInvalidValue);
  *on_gpu = range.on_gpu + ((char *)address - range.start);
  return hipSuccess;
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *address) {
  range_t range = range_at(address);
  *attributes =
      (hipPointerAttribute_t){range.kind == DEVICE ? hipMemoryTypeDevice : hipMemoryTypeHost,
                              .isManaged = range.kind == MANAGED};
  return hipHostGetDevicePointer(&attributes->devicePointer, (void *)address, 0);
}

hipError_t hipMemGetAllocationGranularity(size_t *size, const hipMemAllocationProp *properties,
                                          hipMemAllocationGranularity_flags option) {
  *size = PAGE;
  return hipSuccess;
}

/* The start is never aligned to more than a page. */
hipError_t hipMemAddressReserve(void **start, size_t size, size_t alignment, void *hint,
                                unsigned long long flags) {
  if (fake_hip_release() < 601) return report(hipErrorOutOfMemory);
  char *space = map_anonymous(NULL, size + PAGE, PROT_NONE);
  bool skips = (uintptr_t)space / PAGE % 2 == 0;
  munmap(skips ? space : space + size, PAGE);
  *start = add((range_t){skips ? space + PAGE : space, size, .kind = RESERVED});
  return hipSuccess;
}

hipError_t hipMemAddressFree(void *start, size_t size) {
  if (take(start, true).size != size || look_up(start, size, false).kind != PLAIN)
    end_job("a reservation is freed with another size, or with memory in it");
  munmap(start, size);
  return hipSuccess;
}

/* A handle is a file's descriptor. */
static int file_of(hipMemGenericAllocationHandle_t handle) { return (int)(intptr_t)handle; }
static hipMemGenericAllocationHandle_t handle_of(int file) {
  return (hipMemGenericAllocationHandle_t)(intptr_t)file;
}

hipError_t hipMemCreate(hipMemGenericAllocationHandle_t *handle, size_t size,
                        const hipMemAllocationProp *properties, unsigned long long flags) {
  bool is_uncached = (int)properties->type == UNCACHED_TYPE;
  if (is_uncached && fake_hip_release() < 702) return report(hipErrorInvalidValue);
  /* Like the real one, it takes the current device, whatever the properties name. */
  *handle = handle_of(make_file((label_t){size, gpu_of_device(current_device()), is_uncached}));
  return hipSuccess;
}

hipError_t hipMemRelease(hipMemGenericAllocationHandle_t handle) {
  close(file_of(handle));
  return hipSuccess;
}

hipError_t hipMemExportToShareableHandle(void *file, hipMemGenericAllocationHandle_t handle,
                                         hipMemAllocationHandleType type,
                                         unsigned long long flags) {
  *(int *)file = dup(file_of(handle));
  return hipSuccess;
}

hipError_t hipMemImportFromShareableHandle(hipMemGenericAllocationHandle_t *handle, void *given,
                                           hipMemAllocationHandleType type) {
  if (fake_hip_release() < 602) return report(hipErrorNotSupported);
  int file = fake_hip_release() < 701 ? *(int *)given : (int)(intptr_t)given;
  if (!is_in_reach(file)) return report(hipErrorInvalidValue);
  *handle = handle_of(dup(file));
  return hipSuccess;
}

hipError_t hipMemMap(void *address, size_t size, size_t offset,
                     hipMemGenericAllocationHandle_t handle, unsigned long long flags) {
  range_t space = look_up(address, 1, true);
  if (getenv("FAKE_HIP_NO_VMM")) return hipSuccess; /* as the real one does */
  if (space.kind == PLAIN || (char *)address + size > space.start + space.size ||
      look_up(address, size, false).kind != PLAIN)
    end_job("memory is mapped outside a reservation, or over other memory");
  if (fake_hip_release() < 714) wait_for_device("hipMemMap waits for a kernel that waits");
  map_file(address, file_of(handle), false);
  return hipSuccess;
}

hipError_t hipMemSetAccess(void *address, size_t size, const hipMemAccessDesc *access,
                           size_t count) {
  range_t range = range_at(address);
  bool can =
      range.kind == DEVICE && gpus_have_access(gpu_of_device(access->location.id), range.gpu);
  return can ? hipSuccess : report(hipErrorInvalidValue);
}

hipError_t hipMemRetainAllocationHandle(hipMemGenericAllocationHandle_t *handle, void *address) {
  *handle = handle_of(-1);
  return range_at(address).kind == DEVICE ? hipSuccess : report(hipErrorInvalidValue);
}

hipError_t hipMemUnmap(void *address, size_t size) {
  wait_for_device("hipMemUnmap waits for a kernel that waits");
  if (take(address, false).size != size) end_job("memory is unmapped in part");
  map_anonymous(address, size, PROT_NONE);
  return hipSuccess;
}

/* NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name) */
