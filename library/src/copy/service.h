/* The host's way to device memory, in order on one stream. Calls that return int give a status. */
#ifndef COPY_SERVICE_H
#define COPY_SERVICE_H

#include "gpu/runtime/gpu.h"

/* Where a buffer of the program's lies. */
gpu_memory_t gpu_kind_of(const void *address);
static inline bool gpu_holds(const void *address) { return gpu_kind_of(address) == GPU_DEVICE; }

/* Needed before a put or an atomic. It may wait for running kernels, so it is not left until then.
 */
int gpu_access_open(void);

/* From host memory. It is on its way when this returns, by the copy engine, which needs no room
 * on a GPU that a kernel fills. */
int gpu_access_put(void *dest, const void *source, size_t size);
int gpu_access_drain(void);

/* Done when it returns. */
int gpu_access_atomic(void *word, atomic_t atomic, uint64_t *before);

void gpu_access_close(void);

#endif
