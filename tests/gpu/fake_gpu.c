#include "fake_gpu.h"

#include <pthread.h>
#include <shmemx.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"
#include "fake_kernels.h"
#include "gpu/runtime/gpu.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

enum { MOST_RANGES = 1 << 16, GRANULE = 2 << 20 };

typedef struct {
  char *start;
  size_t size;
  gpu_memory_t kind;
} range_t;

_Atomic long fake_gpu_countdown;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static range_t ranges[MOST_RANGES];
static int range_count;

#define MAY_FAIL()                                         \
  if (fake_gpu_countdown > 0 && --fake_gpu_countdown == 0) \
  return fail_because(SHMEMX_ERR_GPU, "the GPU was told to fail")

int fake_gpu_holdings(void) { return range_count; }

/* As with a real driver, ranges must not overlap, and go only as they came. */
static int add_range(void *start, size_t size, gpu_memory_t kind) {
  pthread_mutex_lock(&lock);
  for (int i = 0; i < range_count; i++)
    if (ranges[i].start < (char *)start + size && (char *)start < ranges[i].start + ranges[i].size)
      abort();
  ranges[range_count++] = (range_t){start, size, kind};
  pthread_mutex_unlock(&lock);
  return SHMEMX_SUCCESS;
}

static size_t remove_range(const void *start) {
  int i = 0;
  pthread_mutex_lock(&lock);
  while (i < range_count && ranges[i].start != start) i++;
  if (i == range_count) abort();
  size_t size = ranges[i].size;
  ranges[i] = ranges[--range_count];
  pthread_mutex_unlock(&lock);
  return size;
}

gpu_memory_t gpu_memory_kind(const gpu_t *gpu, const void *address) {
  gpu_memory_t kind = GPU_UNKNOWN;
  pthread_mutex_lock(&lock);
  for (int i = 0; i < range_count; i++)
    if ((uintptr_t)address - (uintptr_t)ranges[i].start < ranges[i].size) kind = ranges[i].kind;
  pthread_mutex_unlock(&lock);
  return kind;
}

static void *map_fresh(void *address, size_t size, int protection) {
  return mmap(address, size, protection,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0), -1, 0);
}

int gpu_alloc(const gpu_t *gpu, gpu_memory_t kind, size_t size, void **address) {
  MAY_FAIL();
  *address = map_fresh(NULL, size, PROT_READ | PROT_WRITE);
  return add_range(*address, size, kind);
}

void *fake_gpu_malloc(size_t size) {
  void *address = NULL;
  gpu_alloc(NULL, GPU_DEVICE, size, &address);
  return address;
}

void gpu_free(const gpu_t *gpu, gpu_memory_t kind, void *address) {
  if (address) munmap(address, remove_range(address));
}

int gpu_register(const gpu_t *gpu, void *address, size_t size) {
  MAY_FAIL();
  return add_range(address, size, GPU_PINNED);
}

void gpu_unregister(const gpu_t *gpu, void *address) { remove_range(address); }

int gpu_reserve(const gpu_t *gpu, size_t size, size_t alignment, void **start) {
  MAY_FAIL();
  char *space = map_fresh(NULL, size + alignment, PROT_NONE);
  size_t skip = -(uintptr_t)space % alignment;
  if (skip) munmap(space, skip);
  munmap(space + skip + size, alignment - skip);
  *start = space + skip;
  return SHMEMX_SUCCESS;
}

void gpu_unreserve(const gpu_t *gpu, void *start, size_t size, size_t alignment) {
  munmap(start, size);
}

int gpu_map_file(const gpu_t *gpu, gpu_grain_t grain, void *address, size_t size, int file) {
  MAY_FAIL();
  if (mmap(address, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) != address)
    abort();
  return add_range(address, size, grain == GRAIN_PINNED ? GPU_PINNED : GPU_DEVICE);
}

static _Atomic size_t room = SIZE_MAX;

void fake_gpu_set_room(size_t bytes) { room = bytes; }

int gpu_map_new(const gpu_t *gpu, gpu_grain_t grain, void *address, size_t size, int *file) {
  if (size > room) return fail_because(SHMEMX_ERR_NO_MEMORY, "the GPU is out of memory");
  room -= size;
  int made = memfd_create("fake GPU", MFD_CLOEXEC);
  if (ftruncate(made, (off_t)size) != 0) abort();
  int status = gpu_map_file(gpu, grain, address, size, made);
  if (!status) memset(address, 0xa5, shmemi_min(size, GRANULE)); /* no driver promises zeros */
  if (file && !status)
    *file = made;
  else
    close(made);
  return status;
}

void gpu_unmap(const gpu_t *gpu, void *address, size_t size) {
  map_fresh(address, remove_range(address), PROT_NONE);
}

int gpu_copy(const gpu_t *gpu, void *dest, const void *source, size_t size, void *stream) {
  atomic_thread_fence(memory_order_seq_cst);
  if (size == sizeof(uint64_t))
    memcpy(dest, source, sizeof(uint64_t)); /* in one store, since it may be a flag */
  else
    memmove(dest, source, size);
  return SHMEMX_SUCCESS;
}

int gpu_zero(const gpu_t *gpu, void *dest, size_t size, void *stream) {
  MAY_FAIL();
  memset(dest, 0, size);
  return SHMEMX_SUCCESS;
}

static bool is_full;
static gpu_offload_t queued;
static unsigned queued_blocks;
static int offloads;

bool fake_gpu_is_capturing;

int fake_gpu_offloads(void) { return offloads; }

void fake_gpu_set_full(bool is_now_full) {
  is_full = is_now_full;
  fake_kernels_run(GPU_OFFLOAD, queued_blocks, &queued);
  queued_blocks = 0;
}

int gpu_launch(const gpu_t *gpu, gpu_kernel_t kernel, unsigned blocks, unsigned threads,
               void *argument, void *stream) {
  if (kernel == GPU_OFFLOAD && is_full) {
    queued = *(const gpu_offload_t *)argument;
    queued_blocks = blocks;
    return SHMEMX_SUCCESS;
  }
  offloads += kernel == GPU_OFFLOAD;
  fake_kernels_run(kernel, blocks, argument);
  return SHMEMX_SUCCESS;
}

int gpu_module_variable(const gpu_t *gpu, void *module, const char *name, void **address) {
  fake_gpu_module_t *own = module;
  *address = strcmp(name, "shmemi_job") == 0 ? own->job : own->layout;
  return *address ? SHMEMX_SUCCESS : fail_because(SHMEMX_ERR_INVALID, "there is no %s", name);
}

/* clang-format off */
static int succeed_or_not(void) { MAY_FAIL(); return SHMEMX_SUCCESS; }
const char *gpu_backend(void) { return "a stand-in"; }
int gpu_count(void) { return 1; }
gpu_bus_id_t gpu_bus_id(int device) { return (gpu_bus_id_t){"0000:00:00.0"}; }
int gpu_chosen(void) { return -1; }
int gpu_open(gpu_t *gpu, int device) { MAY_FAIL(); gpu->device = device; gpu->is_open = true; return SHMEMX_SUCCESS; }
int gpu_memory_size(const gpu_t *gpu, size_t *unused, size_t *total) { *unused = *total = (size_t)4 << 30; return succeed_or_not(); }
int gpu_granule(const gpu_t *gpu, size_t *size) { *size = GRANULE; return succeed_or_not(); }
bool gpu_has_fine_grain(void) { return false; }
bool gpu_is_open_to_cpu(int device) { return false; }
bool gpu_has_virtual_memory(const gpu_t *gpu, gpu_grain_t grain) { return true; }
gpu_link_t gpu_link(const gpu_t *gpu, int other_device) { abort(); }
int gpu_registered_address(const gpu_t *gpu, void *address, void **on_gpu) { *on_gpu = address; return succeed_or_not(); }
int gpu_copy_by_engine(const gpu_t *gpu, void *dest, const void *source, size_t size, void *stream) { return gpu_copy(gpu, dest, source, size, stream); }
int gpu_alloc_shared(const gpu_t *gpu, gpu_grain_t grain, size_t size, void **address, gpu_handle_t *handle) { abort(); }
int gpu_open_handle(const gpu_t *gpu, gpu_handle_t handle, void **address) { abort(); }
void gpu_close_handle(const gpu_t *gpu, void *address) { abort(); }
bool gpu_takes_turns(const gpu_t *gpu) { return getenv("FAKE_GPU_TAKES_TURNS") != NULL; }
bool gpu_fill_job(const shmemi_job_t *job, void *stream) { return !succeed_or_not() && fake_kernels_fill(job); }
bool gpu_fill(const gpu_t *gpu, const shmemi_listener_t *listener, const shmemi_job_t *job) { return listener->fill(job, NULL); }
bool gpu_stream_is_captured(const gpu_t *gpu, void *stream) { return fake_gpu_is_capturing; }
int gpu_stream_create(const gpu_t *gpu, void **stream) { *stream = stream; return succeed_or_not(); }
int gpu_stream_wait(const gpu_t *gpu, void *stream) { return SHMEMX_SUCCESS; }
int gpu_wait(const gpu_t *gpu) { return SHMEMX_SUCCESS; }
int gpu_stream_check(const gpu_t *gpu, void *stream) { return SHMEMX_SUCCESS; }
int gpu_event_create(const gpu_t *gpu, gpu_event_t *event) { return succeed_or_not(); }
void gpu_event_destroy(const gpu_t *gpu, gpu_event_t event) {}
int gpu_event_record(const gpu_t *gpu, gpu_event_t event, void *stream) { return SHMEMX_SUCCESS; }
int gpu_event_query(const gpu_t *gpu, gpu_event_t event, bool *reached) { *reached = true; return SHMEMX_SUCCESS; }
int gpu_load_kernels(const gpu_t *gpu) { return succeed_or_not(); }
/* clang-format on */
/* NOLINTEND(misc-unused-parameters) */
