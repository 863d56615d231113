/* A stand-in for the device layer, so that machines without a GPU run all the code above it.
 * fake_device.h says how its streams and its memory behave. */
#ifndef TESTS_FAKE_GPU_H
#define TESTS_FAKE_GPU_H

#include "fake_device.h"

#ifdef __cplusplus
extern "C" {
#else
/* If positive, the fallible call that counts this down to 0 fails. */
SHMEMI_EXPORT extern _Atomic long fake_gpu_countdown;
#endif

/* Allocations, registrations and mappings that have not been given back. */
SHMEMI_EXPORT int fake_gpu_holdings(void);

/* New mappings fail once they have taken so many more bytes. */
SHMEMI_EXPORT void fake_gpu_set_room(size_t bytes);

/* Device memory outside the heaps, as from cudaMalloc. It lasts as long as the process. */
SHMEMI_EXPORT void *fake_gpu_malloc(size_t size);

/* Stands for a module that was compiled at run time: its two variables, or NULL. */
typedef struct {
  void *job, *layout;
} fake_gpu_module_t;

/* Whether the program's streams count as being captured in a graph. */
SHMEMI_EXPORT extern bool fake_gpu_is_capturing;

/* How long after its other blocks the first block of a stream's collective starts. */
SHMEMI_EXPORT extern unsigned fake_gpu_first_block_delay_us;

/* Stands for a thread of the program that sits in cudaFree. Until this is undone, every call that
 * would copy, fill, launch, allocate or free blocks its caller. In a second context only copies
 * of memory from gpu_alloc do. */
SHMEMI_EXPORT void fake_gpu_set_held(bool is_held);
/* How many calls are blocked so. */
SHMEMI_EXPORT int fake_gpu_held_calls(void);

SHMEMI_EXPORT int fake_gpu_second_contexts(void);

/* While it is full, the kernels of host collectives and atomics do not start. They run when that
 * changes. */
SHMEMI_EXPORT void fake_gpu_set_full(bool is_full);
/* How many kernels of collectives were launched while it had room. */
SHMEMI_EXPORT int fake_gpu_offloads(void);

#ifdef __cplusplus
}
#endif

#endif
