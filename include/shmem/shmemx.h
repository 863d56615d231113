/* SlabSHMEM's host extensions: starting, heaps, slabs and staged copies. See docs/extensions.md. */
#ifndef SHMEMI_SHMEMX_H
#define SHMEMI_SHMEMX_H

/* The user's warning flags do not apply to our headers. */
#if __INCLUDE_LEVEL__ && !defined(SHMEMI_WARN_IN_HEADERS)
#pragma GCC system_header
#endif

#include "shmem.h"
#include "slabshmem/abi/slab_handle.h"
#include "slabshmem/api/halves.h"
#ifndef SHMEMI_RUN_TIME_COMPILER
#include "slabshmem/api/streams.h"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* What the calls that return int give back. */
enum {
  SHMEMX_SUCCESS,
  SHMEMX_ERR_INVALID,
  SHMEMX_ERR_NO_MEMORY,
  SHMEMX_ERR_LOCK_LIMIT,
  SHMEMX_ERR_NO_GPU,
  SHMEMX_ERR_GPU,
  SHMEMX_ERR_STRATEGY,
  SHMEMX_ERR_UNSUPPORTED,
  SHMEMX_ERR_SYSTEM
};
SHMEMI_EXPORT const char *shmemx_strerror(int code);

/* Ways to start without MPI, in the place of shmem_init. See docs/launching.md. */
typedef struct {
  char bytes[128];
} shmemx_uniqueid_t;

/* For the process that will be PE 0. The id is a secret, and starts one job. */
SHMEMI_EXPORT int shmemx_get_uniqueid(shmemx_uniqueid_t *id);
SHMEMI_EXPORT int shmemx_init_uniqueid(const shmemx_uniqueid_t *id, int pe, int npes);

/* Gathers size bytes from every PE, in their order, and returns 0. Called only during the start. */
typedef int (*shmemx_allgather_t)(void *context, const void *own, void *all, size_t size);
SHMEMI_EXPORT int shmemx_init_allgather(shmemx_allgather_t allgather, void *context, int pe,
                                        int npes);

typedef enum {
  SHMEMX_MEM_HOST,
  SHMEMX_MEM_PINNED,
  SHMEMX_MEM_MANAGED,
  SHMEMX_MEM_DEVICE
} shmemx_mem_t;

typedef enum {
  SHMEMX_STAT_SIZE,
  SHMEMX_STAT_USED,
  SHMEMX_STAT_AVAIL,
  SHMEMX_STAT_PEAK,
  SHMEMX_STAT_LARGEST_FREE,
  SHMEMX_STAT_BLOCKS,
  SHMEMX_STAT_COMMITTED
} shmemx_stat_t;

typedef struct shmemi_heap *shmemx_heap_t;
typedef struct shmemi_queue *shmemx_queue_t;

/* The heap behind shmem_malloc. */
#define SHMEMX_HEAP_DEFAULT ((shmemx_heap_t)1)
/* The calling PE alone. A heap on it is a local, thread-safe allocator. */
#define SHMEMX_TEAM_SELF ((shmem_team_t)3)
/* For shmem_malloc_with_hints: the program's next barrier makes the block safe to use. */
#define SHMEMX_MALLOC_NO_BARRIER (1L << 16)

/* Only the listed PEs call this, all with the same list of numbers in the world. Its order is the
 * team's. Calls that overlap in time need different tags. */
SHMEMI_EXPORT int shmemx_team_create(const int *pes, int count, int tag, shmem_team_t *team);

/* Collective over team. strategy NULL and size 0 mean the defaults. */
SHMEMI_EXPORT int shmemx_heap_create(shmem_team_t team, shmemx_mem_t memory, const char *strategy,
                                     size_t size, shmemx_heap_t *heap);
SHMEMI_EXPORT void shmemx_heap_destroy(shmemx_heap_t heap);
SHMEMI_EXPORT void *shmemx_heap_malloc(shmemx_heap_t heap, size_t size);
SHMEMI_EXPORT void *shmemx_heap_calloc(shmemx_heap_t heap, size_t count, size_t size);
SHMEMI_EXPORT void *shmemx_heap_align(shmemx_heap_t heap, size_t alignment, size_t size);
SHMEMI_EXPORT void *shmemx_heap_realloc(shmemx_heap_t heap, void *ptr, size_t size);
SHMEMI_EXPORT void shmemx_heap_free(shmemx_heap_t heap, void *ptr);

/* Not collective. A released block is freed by the first collective call on its heap after all
 * the heap's PEs have released it. */
SHMEMI_EXPORT void shmemx_heap_release(shmemx_heap_t heap, void *ptr);
SHMEMI_EXPORT void *shmemx_heap_base(shmemx_heap_t heap);
SHMEMI_EXPORT size_t shmemx_heap_stat(shmemx_heap_t heap, shmemx_stat_t what);
SHMEMI_EXPORT const char *shmemx_heap_strategy(shmemx_heap_t heap);

/* Collective over the heap's team. Threads allocate from a slab through <shmemx_device.h>. */
SHMEMI_EXPORT int shmemx_slab_create(shmemx_heap_t heap, const char *strategy, size_t size,
                                     shmemx_slab_t *slab);
/* It commits initial bytes, and more when a call finds no room. A limit of 0 means the heap's. */
SHMEMI_EXPORT int shmemx_slab_create_growing(shmemx_heap_t heap, const char *strategy,
                                             size_t initial, size_t limit, shmemx_slab_t *slab);
SHMEMI_EXPORT void shmemx_slab_destroy(shmemx_slab_t slab);

/* Not collective. Commits at least so much, now. */
SHMEMI_EXPORT int shmemx_slab_reserve(shmemx_slab_t slab, size_t bytes);

/* Not collective. No thread may use the slab meanwhile. Trim returns the bytes given back. */
SHMEMI_EXPORT size_t shmemx_slab_trim(shmemx_slab_t slab, size_t keep);
SHMEMI_EXPORT void shmemx_slab_reset(shmemx_slab_t slab);
SHMEMI_EXPORT int shmemx_slab_reset_on_stream(shmemx_slab_t slab, void *stream);
SHMEMI_EXPORT size_t shmemx_slab_stat(shmemx_slab_t slab, shmemx_stat_t what);

/* The growing heap behind shmemx_dev_malloc, on the current GPU. It needs no job. A limit of 0
 * means the GPU's whole memory. */
SHMEMI_EXPORT int shmemx_dev_heap_open(size_t limit);
SHMEMI_EXPORT void shmemx_dev_heap_close(void);

/* The dynamic shared memory to launch a kernel with, for shmemx_pool_init_block. */
SHMEMI_EXPORT size_t shmemx_pool_bytes(void);

/* Gives the job to a CUmodule or hipModule_t whose source includes <shmemx_device.h> and was
 * compiled at run time. Not collective. Unregister a module before unloading it. */
SHMEMI_EXPORT int shmemx_module_register(void *module);
SHMEMI_EXPORT int shmemx_module_unregister(void *module);

/* Staged copies. stream is a hipStream_t or cudaStream_t, or NULL for the default one.
 * A put has read all of source when it returns. One thread uses a queue at a time. */
SHMEMI_EXPORT int shmemx_queue_create(void *stream, shmemx_queue_t *queue);
SHMEMI_EXPORT int shmemx_queue_put(shmemx_queue_t queue, void *dest, const void *source,
                                   size_t size, int pe);
SHMEMI_EXPORT int shmemx_queue_get(shmemx_queue_t queue, void *dest, const void *source,
                                   size_t size, int pe);
SHMEMI_EXPORT int shmemx_queue_flush(shmemx_queue_t queue); /* later work on the stream sees puts */
SHMEMI_EXPORT int shmemx_queue_wait(shmemx_queue_t queue);  /* all data has arrived */
SHMEMI_EXPORT void shmemx_queue_destroy(shmemx_queue_t queue);

#ifdef __cplusplus
}
#endif

#endif
