/* The layer in a build without HIP or CUDA: there is never a GPU. */
#include <shmemx.h>

#include "base/log.h"
#include "gpu/runtime/gpu.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static int absent(void) {
  return fail_because(SHMEMX_ERR_NO_GPU, "there is no GPU in this build (see SLABSHMEM_GPU)");
}

const char *gpu_backend(void) { return "none"; }

int gpu_count(void) {
  absent();
  return 0;
}

gpu_bus_id_t gpu_bus_id(int device) { return (gpu_bus_id_t){""}; }
int gpu_chosen(void) { return -1; }
int gpu_open(gpu_t *gpu, int device) { return absent(); }
int gpu_open_context(const gpu_t *gpu, gpu_t *second) { return absent(); }
void gpu_close_context(gpu_t *second) {}
int gpu_memory_size(const gpu_t *gpu, size_t *unused, size_t *total) { return absent(); }
gpu_memory_t gpu_memory_kind(const gpu_t *gpu, const void *address) { return GPU_UNKNOWN; }
int gpu_alloc(const gpu_t *gpu, gpu_memory_t kind, size_t size, void **address) { return absent(); }
void gpu_free(const gpu_t *gpu, gpu_memory_t kind, void *address) {}
int gpu_register(const gpu_t *gpu, void *address, size_t size) { return absent(); }
void gpu_unregister(const gpu_t *gpu, void *address) {}
int gpu_registered_address(const gpu_t *gpu, void *address, void **on_gpu) { return absent(); }
gpu_link_t gpu_link(const gpu_t *gpu, int other_device) { return LINK_NONE; }
bool gpu_has_virtual_memory(const gpu_t *gpu, gpu_grain_t grain) { return false; }
int gpu_granule(const gpu_t *gpu, size_t *size) { return absent(); }
int gpu_reserve(const gpu_t *gpu, size_t size, size_t alignment, void **start) { return absent(); }
void gpu_unreserve(const gpu_t *gpu, void *start, size_t size, size_t alignment) {}
int gpu_map_new(const gpu_t *gpu, gpu_grain_t grain, void *address, size_t size, int *file) {
  return absent();
}
int gpu_map_file(const gpu_t *gpu, gpu_grain_t grain, void *address, size_t size, int file) {
  return absent();
}
void gpu_unmap(const gpu_t *gpu, void *address, size_t size) {}
bool gpu_has_fine_grain(void) { return false; }
bool gpu_is_open_to_cpu(int device) { return false; }
int gpu_alloc_shared(const gpu_t *gpu, gpu_grain_t grain, size_t size, void **address,
                     gpu_handle_t *handle) {
  return absent();
}
int gpu_open_handle(const gpu_t *gpu, gpu_handle_t handle, void **address) { return absent(); }
void gpu_close_handle(const gpu_t *gpu, void *address) {}
bool gpu_takes_turns(const gpu_t *gpu) { return false; }
bool gpu_fill_own(shmemi_constant_t which, const void *value, void *stream) { return false; }
bool gpu_stream_is_idle(const gpu_t *gpu, void *stream) { return false; }
int gpu_graph_watch(const gpu_t *gpu, void *stream, void (*on_end)(void *), void *argument) {
  return absent();
}
int gpu_stream_create(const gpu_t *gpu, void **stream) { return absent(); }
void gpu_stream_destroy(const gpu_t *gpu, void *stream) {}
int gpu_stream_wait(const gpu_t *gpu, void *stream) { return absent(); }
int gpu_wait(const gpu_t *gpu) { return absent(); }
int gpu_stream_check(const gpu_t *gpu, void *stream) { return absent(); }
bool gpu_stream_is_captured(const gpu_t *gpu, void *stream) { return false; }
void gpu_load_module(const gpu_t *gpu, void *module) {}
bool gpu_fill(const gpu_t *gpu, const shmemi_listener_t *listener, shmemi_constant_t which,
              const void *value) {
  return false;
}
int gpu_copy(const gpu_t *gpu, void *dest, const void *source, size_t size, void *stream) {
  return absent();
}
int gpu_copy_by_engine(const gpu_t *gpu, void *dest, const void *source, size_t size,
                       void *stream) {
  return absent();
}
int gpu_upload(const gpu_t *gpu, void *dest, const void *source, size_t size, void *stream) {
  return absent();
}
int gpu_zero(const gpu_t *gpu, void *dest, size_t size, void *stream) { return absent(); }
int gpu_event_create(const gpu_t *gpu, gpu_event_t *event) { return absent(); }
void gpu_event_destroy(const gpu_t *gpu, gpu_event_t event) {}
int gpu_event_record(const gpu_t *gpu, gpu_event_t event, void *stream) { return absent(); }
int gpu_stream_identify(const gpu_t *gpu, void *stream, gpu_stream_ids_t *ids) { return absent(); }
int gpu_stream_wait_for_event(const gpu_t *gpu, void *stream, gpu_event_t event) {
  return absent();
}
int gpu_event_wait(const gpu_t *gpu, gpu_event_t event) { return absent(); }
int gpu_event_query(const gpu_t *gpu, gpu_event_t event, bool *reached) { return absent(); }
int gpu_module_variable(const gpu_t *gpu, void *module, const char *name, void **address) {
  return absent();
}
int gpu_module_of_library(const gpu_t *gpu, void *library, void **module) { return absent(); }
profiler_t gpu_profiler(void) { return (profiler_t){0}; }
int gpu_load_kernels(gpu_t *gpu) { return absent(); }
int gpu_launch(const gpu_t *gpu, gpu_kernel_t kernel, unsigned blocks, unsigned threads,
               void *argument, void *stream) {
  return absent();
}

/* NOLINTEND(misc-unused-parameters) */
