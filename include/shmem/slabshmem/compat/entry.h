/* The calls that the rocSHMEM and NVSHMEM headers need beyond the public ones. */
#ifndef SHMEMI_COMPAT_ENTRY_H
#define SHMEMI_COMPAT_ENTRY_H

#include "../../shmemx.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How the PEs find each other. With neither a communicator nor an id, the launcher tells. */
typedef struct {
  const void *mpi_comm; /* points to an MPI_Comm */
  const void *id;       /* points to the bytes of a shmemx_uniqueid_t */
  int pe, npes;         /* these two go with an id */
} shmemi_start_t;

/* Joins the job, so that a PE knows its number before it chooses a GPU. */
SHMEMI_EXPORT void shmemi_rocshmem_connect(void);

/* These two start with a default heap that both the CPU and kernels reach. The first starts as
 * shmem_init_thread does. The second returns a status. */
SHMEMI_EXPORT void shmemi_rocshmem_init(int thread_level);
SHMEMI_EXPORT int shmemi_rocshmem_start(const shmemi_start_t *start);

/* Returns a status. NULL leaves it to the launcher. It leaves the GPU alone unless every PE has
 * chosen one. */
SHMEMI_EXPORT int shmemi_nvshmem_start(const shmemi_start_t *start, int thread_level);
SHMEMI_EXPORT void shmemi_nvshmem_finalize(void);

/* The heap behind nvshmem_malloc. If the start has left the GPU alone, the first call opens the GPU
 * and makes the heap, and is collective over all PEs. */
SHMEMI_EXPORT shmemx_heap_t shmemi_nvshmem_heap(const char *routine);

/* 0 outside a job, 1 while the heap is still to be made, and 2 afterwards. */
SHMEMI_EXPORT int shmemi_nvshmem_status(void);

/* shmemx_module_register, or _unregister, for a CUlibrary's module on this PE's GPU. */
SHMEMI_EXPORT int shmemi_library_register(const char *routine, void *library, int registers);

/* shmem_team_split_strided in which each PE may name its own team, so that one call makes several
 * that do not overlap. */
SHMEMI_EXPORT int shmemi_split_disjoint(const char *routine, shmem_team_t parent_team, int start,
                                        int stride, int size, const shmem_team_config_t *config,
                                        long config_mask, shmem_team_t *new_team);

/* shmemx_heap_calloc with an alignment, which must be a power of two. */
SHMEMI_EXPORT void *shmemi_aligned_calloc(const char *routine, shmemx_heap_t heap, size_t alignment,
                                          size_t count, size_t size);

#ifdef __cplusplus
}
#endif

#endif
