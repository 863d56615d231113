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
  bool is_mapped; /* so it belongs to no context */
} range_t;

_Atomic long fake_gpu_countdown;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static range_t ranges[MOST_RANGES];
static int range_count;

#define MAY_FAIL()                                         \
  if (fake_gpu_countdown > 0 && --fake_gpu_countdown == 0) \
  return fail_because(SHMEMX_ERR_GPU, "the GPU was told to fail")

static pthread_cond_t has_changed = PTHREAD_COND_INITIALIZER;
static bool is_held, is_full;
static _Atomic int held_calls;

static void set_switch(bool *which, bool is_on) {
  pthread_mutex_lock(&lock);
  *which = is_on;
  pthread_cond_broadcast(&has_changed);
  pthread_mutex_unlock(&lock);
}

void fake_gpu_set_held(bool is_now_held) { set_switch(&is_held, is_now_held); }
int fake_gpu_held_calls(void) { return held_calls; }

/* For calls in the program's context. */
static void wait_while_held(void) {
  pthread_mutex_lock(&lock);
  for (; is_held; held_calls--) {
    held_calls++;
    pthread_cond_wait(&has_changed, &lock);
  }
  pthread_mutex_unlock(&lock);
}

int fake_gpu_holdings(void) { return range_count; }

/* As with a real driver, ranges must not overlap, and go only as they came. */
static int add_range(void *start, size_t size, gpu_memory_t kind, bool is_mapped) {
  pthread_mutex_lock(&lock);
  for (int i = 0; i < range_count; i++)
    if (ranges[i].start < (char *)start + size && (char *)start < ranges[i].start + ranges[i].size)
      abort();
  ranges[range_count++] = (range_t){start, size, kind, is_mapped};
  pthread_mutex_unlock(&lock);
  if (kind == GPU_DEVICE) fake_memory_guard(start, size);
  return SHMEMX_SUCCESS;
}

static size_t remove_range(const void *start) {
  int i = 0;
  fake_memory_unguard(start);
  pthread_mutex_lock(&lock);
  while (i < range_count && ranges[i].start != start) i++;
  if (i == range_count) abort();
  size_t size = ranges[i].size;
  ranges[i] = ranges[--range_count];
  pthread_mutex_unlock(&lock);
  return size;
}

static range_t range_at(const void *address) {
  range_t found = {0};
  pthread_mutex_lock(&lock);
  for (int i = 0; i < range_count; i++)
    if ((uintptr_t)address - (uintptr_t)ranges[i].start < ranges[i].size) found = ranges[i];
  pthread_mutex_unlock(&lock);
  return found;
}

gpu_memory_t gpu_memory_kind(const gpu_t *gpu, const void *address) {
  return range_at(address).kind;
}

static bool belongs_to_program(const void *address) {
  range_t range = range_at(address);
  return range.kind >= GPU_MANAGED && !range.is_mapped;
}

static _Atomic int second_contexts;

int fake_gpu_second_contexts(void) { return second_contexts; }

int gpu_open_context(const gpu_t *gpu, gpu_t *second) {
  MAY_FAIL();
  *second = *gpu;
  second->context = second;
  second->waits_for_turn = gpu_takes_turns(gpu);
  second_contexts++;
  return SHMEMX_SUCCESS;
}

void gpu_close_context(gpu_t *second) {
  if (second->context) second_contexts--;
  second->context = NULL;
}

static void *map_fresh(void *address, size_t size, int protection) {
  int sharing = protection ? MAP_SHARED : MAP_PRIVATE; /* only shared pages can be guarded */
  return mmap(address, size, protection,
              sharing | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0), -1, 0);
}

int gpu_alloc(const gpu_t *gpu, gpu_memory_t kind, size_t size, void **address) {
  MAY_FAIL();
  wait_while_held();
  *address = map_fresh(NULL, size, PROT_READ | PROT_WRITE);
  return add_range(*address, size, kind, false);
}

void *fake_gpu_malloc(size_t size) {
  void *address = NULL;
  gpu_alloc(NULL, GPU_DEVICE, size, &address);
  return address;
}

void gpu_free(const gpu_t *gpu, gpu_memory_t kind, void *address) {
  if (!address) return;
  wait_while_held();
  fake_stream_wait_for_all();
  munmap(address, remove_range(address));
}

int gpu_register(const gpu_t *gpu, void *address, size_t size) {
  MAY_FAIL();
  return add_range(address, size, GPU_PINNED, false);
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
  return add_range(address, size, grain == GRAIN_PINNED ? GPU_PINNED : GPU_DEVICE, true);
}

static _Atomic size_t room = SIZE_MAX;

void fake_gpu_set_room(size_t bytes) { room = bytes; }

int gpu_map_new(const gpu_t *gpu, gpu_grain_t grain, void *address, size_t size, int *file) {
  if (size > room) return fail_because(SHMEMX_ERR_NO_MEMORY, "the GPU is out of memory");
  room -= size;
  int made = memfd_create("fake GPU", MFD_CLOEXEC);
  if (ftruncate(made, (off_t)size) != 0) abort();
  int status = gpu_map_file(gpu, grain, address, size, made);
  /* No driver promises zeros. */
  if (!status) fake_memory_fill(address, 0xa5, shmemi_min(size, GRANULE));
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
  if (!gpu->context || belongs_to_program(dest) || belongs_to_program(source)) wait_while_held();
  fake_stream_copy(stream, dest, source, size);
  return SHMEMX_SUCCESS;
}

int gpu_zero(const gpu_t *gpu, void *dest, size_t size, void *stream) {
  MAY_FAIL();
  wait_while_held();
  fake_stream_fill(stream, dest, 0, size);
  return SHMEMX_SUCCESS;
}

static void *_Atomic offload_stream;
static _Atomic int offloads;

bool fake_gpu_is_capturing;

int fake_gpu_offloads(void) { return offloads; }

void fake_gpu_set_full(bool is_now_full) {
  set_switch(&is_full, is_now_full);
  if (!is_now_full && offload_stream) fake_stream_wait(offload_stream);
}

static void wait_for_room(const void *unused) {
  pthread_mutex_lock(&lock);
  while (is_full) pthread_cond_wait(&has_changed, &lock);
  pthread_mutex_unlock(&lock);
}

int gpu_launch(const gpu_t *gpu, gpu_kernel_t kernel, unsigned blocks, unsigned threads,
               void *argument, void *stream) {
  if (!gpu->context) wait_while_held();
  if (kernel == GPU_ATOMIC) fake_stream_call(stream, wait_for_room, "", 0);
  if (kernel == GPU_OFFLOAD) {
    offload_stream = stream;
    offloads += !is_full;
    fake_stream_call(stream, wait_for_room, "", 0);
  }
  fake_kernels_launch(stream, kernel, blocks, argument);
  return SHMEMX_SUCCESS;
}

int gpu_stream_create(const gpu_t *gpu, void **stream) {
  static _Atomic uintptr_t count;
  MAY_FAIL();
  *stream = (void *)++count;
  return SHMEMX_SUCCESS;
}

int gpu_event_create(const gpu_t *gpu, gpu_event_t *event) {
  *event = NULL;
  MAY_FAIL();
  *event = fake_event_create();
  return SHMEMX_SUCCESS;
}

int gpu_module_variable(const gpu_t *gpu, void *module, const char *name, void **address) {
  fake_gpu_module_t *own = module;
  static shmemi_job_t unread;
  *address = strcmp(name, "shmemi_job") == 0          ? own->job
             : strcmp(name, "shmemi_job_layout") == 0 ? own->layout
                                                      : &unread;
  return *address ? SHMEMX_SUCCESS : fail_because(SHMEMX_ERR_INVALID, "there is no %s", name);
}

/* clang-format off */
static int succeed_or_not(void) { MAY_FAIL(); return SHMEMX_SUCCESS; }
const char *gpu_backend(void) { return "a stand-in"; }
int gpu_count(void) { return 1; }
gpu_bus_id_t gpu_bus_id(int device) { return (gpu_bus_id_t){"0000:00:00.0"}; }
int gpu_chosen(void) { return -1; }
int gpu_open(gpu_t *gpu, int device) { MAY_FAIL(); gpu->device = device; gpu->compute_units = 12; gpu->is_open = true; return SHMEMX_SUCCESS; }
int gpu_memory_size(const gpu_t *gpu, size_t *unused, size_t *total) { *unused = *total = (size_t)4 << 30; return succeed_or_not(); }
int gpu_granule(const gpu_t *gpu, size_t *size) { *size = GRANULE; return succeed_or_not(); }
bool gpu_has_fine_grain(void) { return false; }
bool gpu_is_open_to_cpu(int device) { return false; }
bool gpu_has_virtual_memory(const gpu_t *gpu, gpu_grain_t grain) { return true; }
gpu_link_t gpu_link(const gpu_t *gpu, int other_device) { abort(); }
int gpu_registered_address(const gpu_t *gpu, void *address, void **on_gpu) { *on_gpu = address; return succeed_or_not(); }
int gpu_copy_by_engine(const gpu_t *gpu, void *dest, const void *source, size_t size, void *stream) { return gpu_copy(gpu, dest, source, size, stream); }
int gpu_upload(const gpu_t *gpu, void *dest, const void *source, size_t size, void *stream) { return gpu_copy(gpu, dest, source, size, stream); }
int gpu_alloc_shared(const gpu_t *gpu, gpu_grain_t grain, size_t size, void **address, gpu_handle_t *handle) { abort(); }
int gpu_open_handle(const gpu_t *gpu, gpu_handle_t handle, void **address) { abort(); }
void gpu_close_handle(const gpu_t *gpu, void *address) { abort(); }
bool gpu_takes_turns(const gpu_t *gpu) { return getenv("FAKE_GPU_TAKES_TURNS") != NULL; }
bool gpu_fill_own(shmemi_constant_t which, const void *value, void *stream) { return !succeed_or_not() && fake_kernels_fill(which, value); }
/* A library is the address of its module's handle. */
int gpu_module_of_library(const gpu_t *gpu, void *library, void **module) {
  *module = *(void **)library;
  return SHMEMX_SUCCESS;
}

profiler_t gpu_profiler(void) { return (profiler_t){0}; }
void gpu_load_module(const gpu_t *gpu, void *module) {}
bool gpu_fill(const gpu_t *gpu, const shmemi_listener_t *listener, shmemi_constant_t which, const void *value) { return listener->fill(which, value, NULL); }
bool gpu_stream_is_captured(const gpu_t *gpu, void *stream) { return fake_gpu_is_capturing; }
int gpu_stream_identify(const gpu_t *gpu, void *stream, gpu_stream_ids_t *ids) { *ids = fake_gpu_is_capturing ? (gpu_stream_ids_t){.capture = 1} : (gpu_stream_ids_t){.stream = (uintptr_t)stream + 1}; return SHMEMX_SUCCESS; }
int gpu_stream_wait_for_event(const gpu_t *gpu, void *stream, gpu_event_t event) { fake_stream_wait_for_event(stream, event); return SHMEMX_SUCCESS; }
int gpu_event_wait(const gpu_t *gpu, gpu_event_t event) { fake_event_wait(event); return SHMEMX_SUCCESS; }
void gpu_stream_destroy(const gpu_t *gpu, void *stream) { if (stream) fake_stream_destroy(stream); }
int gpu_stream_wait(const gpu_t *gpu, void *stream) { fake_stream_wait(stream); return SHMEMX_SUCCESS; }
int gpu_wait(const gpu_t *gpu) { fake_stream_wait_for_all(); return SHMEMX_SUCCESS; }
int gpu_stream_check(const gpu_t *gpu, void *stream) { return SHMEMX_SUCCESS; }
void gpu_event_destroy(const gpu_t *gpu, gpu_event_t event) { if (event) fake_event_destroy(event); }
int gpu_event_record(const gpu_t *gpu, gpu_event_t event, void *stream) { fake_event_record(event, stream); return SHMEMX_SUCCESS; }
int gpu_event_query(const gpu_t *gpu, gpu_event_t event, bool *reached) { *reached = fake_event_is_reached(event); return SHMEMX_SUCCESS; }
int gpu_load_kernels(gpu_t *gpu) { return succeed_or_not(); }
bool gpu_stream_is_idle(const gpu_t *gpu, void *stream) { return fake_stream_is_done(stream); }
int gpu_graph_watch(const gpu_t *gpu, void *stream, void (*on_end)(void *), void *argument) { return succeed_or_not(); }
/* clang-format on */
/* NOLINTEND(misc-unused-parameters) */
