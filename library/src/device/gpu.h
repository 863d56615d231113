/* The one thin layer over HIP and CUDA. Calls that return int give a SHMEMX_* status, and leave a
 * failure_cause. Nothing here wakes the driver before gpu_count or gpu_open is called. */
#ifndef DEVICE_GPU_H
#define DEVICE_GPU_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "device/kernels.h"

typedef void *gpu_event_t;
typedef struct {
  char text[32];
} gpu_bus_id_t;

/* "CUDA", "HIP" or "none". */
const char *gpu_backend(void);

/* 0, with a cause, where there is no GPU or no driver. */
int gpu_count(void);
gpu_bus_id_t gpu_bus_id(int device);
/* The device that the program has chosen on this thread, or -1. */
int gpu_chosen(void);

/* Makes the device current on this thread, and on any other that uses this layer without one. */
int gpu_open(int device);
extern atomic_bool gpu_is_open;

int gpu_memory_size(size_t *unused, size_t *total);

typedef enum { GPU_UNKNOWN, GPU_PINNED, GPU_MANAGED, GPU_DEVICE } gpu_memory_t;
gpu_memory_t gpu_memory_kind(const void *address);
int gpu_alloc(gpu_memory_t kind, size_t size, void **address);
void gpu_free(gpu_memory_t kind, void *address);
int gpu_register(void *address, size_t size);
void gpu_unregister(void *address);

/* Address space now, memory later. Sizes are multiples of gpu_granule. */
int gpu_granule(size_t *size);
int gpu_reserve(size_t size, size_t alignment, void **address);
void gpu_unreserve(void *address, size_t size);
/* If file is not NULL, it gets a descriptor through which other processes map the same memory. */
int gpu_map_new(void *address, size_t size, int *file);
int gpu_map_file(void *address, size_t size, int file);
void gpu_unmap(void *address, size_t size);

/* AMD's fine-grained device memory, which running kernels of all PEs and the CPU see alike. It has
 * no virtual memory calls, so it is allocated whole and shared by a handle. */
typedef enum { GRAIN_COARSE, GRAIN_FINE, GRAIN_UNCACHED } gpu_grain_t;
typedef struct {
  char bytes[64];
} gpu_handle_t;
bool gpu_has_fine_grain(void);
int gpu_alloc_fine(gpu_grain_t grain, size_t size, void **address, gpu_handle_t *handle);
int gpu_open_handle(gpu_handle_t handle, void **address);
void gpu_close_handle(void *address);

/* Whether kernels of different processes take turns, as on an NVIDIA GPU without MPS. */
bool gpu_takes_turns(void);

/* A stream of ours does not wait for the program's default stream, which is NULL. Its priority
 * keeps it out of the hardware queues that the program's streams share. */
int gpu_stream_create(void **stream);

int gpu_stream_wait(void *stream);
/* The error of the stream's work so far, without waiting. */
int gpu_stream_check(void *stream);
int gpu_copy(void *dest, const void *source, size_t size, void *stream);
int gpu_zero(void *dest, size_t size, void *stream);

int gpu_event_create(gpu_event_t *event);
void gpu_event_destroy(gpu_event_t event);
int gpu_event_record(gpu_event_t event, void *stream);
int gpu_event_query(gpu_event_t event, bool *reached);

/* Loading a kernel may wait for the whole GPU, so it is done before any has to run. */
int gpu_load_kernels(void);
int gpu_launch(gpu_kernel_t kernel, unsigned blocks, unsigned threads, void *argument,
               void *stream);

#endif
