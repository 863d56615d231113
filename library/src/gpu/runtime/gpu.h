/* The one thin layer over HIP and CUDA. Calls that return int give a SHMEMX_* status, and leave a
 * failure_cause. Nothing here wakes the driver before gpu_count or gpu_open is called. */
#ifndef GPU_RUNTIME_GPU_H
#define GPU_RUNTIME_GPU_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/ranges.h"
#include "gpu/kernels/kernels.h"

typedef void *gpu_event_t;
typedef struct {
  char text[32];
} gpu_bus_id_t;

/* "CUDA", "HIP" or "none". */
const char *gpu_backend(void);

/* 0, with a cause, where there is no GPU or no driver. */
int gpu_count(void);
gpu_bus_id_t gpu_bus_id(int device);
/* The device that the program has chosen on this thread, or -1. Most releases of HIP cannot tell a
 * choice of device 0 from no choice, until the program has used that device. */
int gpu_chosen(void);

/* One GPU. Each call that takes it selects its device, and restores the thread's own afterwards. */
typedef struct {
  int device;
  atomic_bool is_open;
  int numa_node; /* the nearest */
  int compute_units;
  bool has_rdma; /* a network card can use memory from gpu_map_new */
  void *stream;  /* for the library's own copies; it waits for none of the program's kernels */
  /* Set by gpu_load_kernels, on CUDA. */
  void *kernels[GPU_KERNELS];
  bool starts_kernels_early;
  /* Set by gpu_open_context. */
  void *context;       /* NULL for the program's own */
  bool waits_for_turn; /* its kernels cannot run beside the program's */

  /* Where HIP differs from CUDA. gpu_open sets them. */
  int hip_release;         /* such as 604 for 6.4 */
  bool mapping_waits;      /* gpu_map_* wait for running kernels */
  bool unmapping_waits;    /* so do gpu_unmap and gpu_unregister */
  bool moves_registered;   /* kernels find registered memory at another address */
  size_t copied_by_kernel; /* gpu_copy runs a kernel for this many bytes or fewer */
} gpu_t;

/* Also leaves the device current on this thread, for the program's own kernels. */
int gpu_open(gpu_t *gpu, int device);

/* The same GPU in a second context, which has only GPU_ATOMIC loaded. HIP has one context for a
 * device, so there it is the same context again. */
int gpu_open_context(const gpu_t *gpu, gpu_t *second);
void gpu_close_context(gpu_t *second);

/* What a GPU's kernels and copies can do in another GPU's memory. */
typedef enum { LINK_NONE, LINK_WITHOUT_ATOMICS, LINK_FULL } gpu_link_t;
gpu_link_t gpu_link(const gpu_t *gpu, int other_device);

int gpu_memory_size(const gpu_t *gpu, size_t *unused, size_t *total);

typedef enum { GPU_UNKNOWN, GPU_PINNED, GPU_MANAGED, GPU_DEVICE } gpu_memory_t;
gpu_memory_t gpu_memory_kind(const gpu_t *gpu, const void *address);
int gpu_alloc(const gpu_t *gpu, gpu_memory_t kind, size_t size, void **address);
void gpu_free(const gpu_t *gpu, gpu_memory_t kind, void *address);
int gpu_register(const gpu_t *gpu, void *address, size_t size);
void gpu_unregister(const gpu_t *gpu, void *address);
/* Where kernels find registered memory. */
int gpu_registered_address(const gpu_t *gpu, void *address, void **on_gpu);

/* On AMD, coarse-grained device memory is current only between kernels. Running kernels of all PEs
 * and the copy engine see the other two alike. NVIDIA has one kind, which counts as coarse.
 * GRAIN_PINNED is host memory that is mapped as device memory is, for the CPU too. */
typedef enum { GRAIN_USUAL, GRAIN_COARSE, GRAIN_FINE, GRAIN_UNCACHED, GRAIN_PINNED } gpu_grain_t;
bool gpu_has_fine_grain(void);
/* Whether the CPU can load and store in the device's memory, as on AMD with a large BAR. */
bool gpu_is_open_to_cpu(int device);

/* Address space now, memory later. Sizes are multiples of gpu_granule. */
bool gpu_has_virtual_memory(const gpu_t *gpu, gpu_grain_t grain);
int gpu_granule(const gpu_t *gpu, size_t *size);
/* The size bytes begin at the first multiple of alignment from *start on. */
int gpu_reserve(const gpu_t *gpu, size_t size, size_t alignment, void **start);
void gpu_unreserve(const gpu_t *gpu, void *start, size_t size, size_t alignment);
/* If file is not NULL, it gets a descriptor through which other processes map the same memory. */
int gpu_map_new(const gpu_t *gpu, gpu_grain_t grain, void *address, size_t size, int *file);
int gpu_map_file(const gpu_t *gpu, gpu_grain_t grain, void *address, size_t size, int file);
void gpu_unmap(const gpu_t *gpu, void *address, size_t size);

/* Device memory that is allocated whole. If handle is not NULL, other processes open it by that. */
typedef struct {
  char bytes[64];
} gpu_handle_t;
int gpu_alloc_shared(const gpu_t *gpu, gpu_grain_t grain, size_t size, void **address,
                     gpu_handle_t *handle);
int gpu_open_handle(const gpu_t *gpu, gpu_handle_t handle, void **address);
void gpu_close_handle(const gpu_t *gpu, void *address);

/* Whether kernels of different processes take turns, as on an NVIDIA GPU without MPS. */
bool gpu_takes_turns(const gpu_t *gpu);

/* A stream of ours does not wait for the program's default stream, which is NULL. Its priority
 * keeps it out of the hardware queues that the program's streams share. */
int gpu_stream_create(const gpu_t *gpu, void **stream);
/* Waits for its work first. Does nothing for NULL. */
void gpu_stream_destroy(const gpu_t *gpu, void *stream);

bool gpu_stream_is_idle(const gpu_t *gpu, void *stream);
/* For the graph that the stream is captured into: a thread of the runtime calls on_end once the
 * graph, its copies and their launches are gone. On HIP that call never comes. */
int gpu_graph_watch(const gpu_t *gpu, void *stream, void (*on_end)(void *), void *argument);

int gpu_stream_wait(const gpu_t *gpu, void *stream);
/* For all of its streams. */
int gpu_wait(const gpu_t *gpu);
/* The error of the stream's work so far, without waiting. */
int gpu_stream_check(const gpu_t *gpu, void *stream);
/* Whether work for the stream would now go into a graph. */
bool gpu_stream_is_captured(const gpu_t *gpu, void *stream);
/* Numbers that are never used again, as handles are. Each is 0 if there is none to be had. */
typedef struct {
  uint64_t stream, capture;
} gpu_stream_ids_t;
int gpu_stream_identify(const gpu_t *gpu, void *stream, gpu_stream_ids_t *ids);
int gpu_stream_wait_for_event(const gpu_t *gpu, void *stream, gpu_event_t event);
int gpu_copy(const gpu_t *gpu, void *dest, const void *source, size_t size, void *stream);
/* Between pinned memory and the GPU's, with no kernel, so it needs no room on the GPU. */
int gpu_copy_by_engine(const gpu_t *gpu, void *dest, const void *source, size_t size, void *stream);
/* The same from pinned memory that already holds the data. It needs no turn on the GPU either. */
int gpu_upload(const gpu_t *gpu, void *dest, const void *source, size_t size, void *stream);
int gpu_zero(const gpu_t *gpu, void *dest, size_t size, void *stream);

int gpu_event_create(const gpu_t *gpu, gpu_event_t *event);
void gpu_event_destroy(const gpu_t *gpu, gpu_event_t event);
int gpu_event_record(const gpu_t *gpu, gpu_event_t event, void *stream);
int gpu_event_wait(const gpu_t *gpu, gpu_event_t event);
int gpu_event_query(const gpu_t *gpu, gpu_event_t event, bool *reached);

/* Has a translation unit write a constant, and returns whether it could. With a job, it also loads
 * the unit's kernels. */
bool gpu_fill(const gpu_t *gpu, const shmemi_listener_t *listener, shmemi_constant_t which,
              const void *value);

/* module is a CUmodule or hipModule_t. */
int gpu_module_variable(const gpu_t *gpu, void *module, const char *name, void **address);
/* The module that a CUlibrary has on this GPU. */
int gpu_module_of_library(const gpu_t *gpu, void *library, void **module);
/* Does now what a first launch of its kernels would, and would wait for running kernels to do. */
void gpu_load_module(const gpu_t *gpu, void *module);

/* The calls of the GPU maker's profiler, or zeros if none watches this process. */
profiler_t gpu_profiler(void);

/* Loading a kernel may wait for the whole GPU, so it is done before any has to run. */
int gpu_load_kernels(gpu_t *gpu);
int gpu_launch(const gpu_t *gpu, gpu_kernel_t kernel, unsigned blocks, unsigned threads,
               void *argument, void *stream);

#endif
