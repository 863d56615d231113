/* The table in which kernels find heaps and growing slabs. Calls that return int give a status.
 * None is collective. */
#ifndef DEVICE_STATE_HEAP_TABLE_H
#define DEVICE_STATE_HEAP_TABLE_H

#include <slabshmem/abi/job.h>

#include "memory/region/region.h"

enum { MOST_KERNEL_HEAPS = 256 };

/* Sets the job's pointers to it. heap_table_close also follows a failure. */
int heap_table_open(shmemi_job_t *job);
void heap_table_close(void);

int heap_table_add(const region_t *region);
void heap_table_remove(const region_t *region);

/* Where kernels find the copies of a heap that all GPUs of the node reach, by rank on the node.
 * NULL for any other segment. */
char *const *heap_table_copies(const segment_t *segment);

/* Kernels leave such a region to the host, also on their own PE. The table need not be open. */
int heap_table_add_host_memory(const region_t *region);
/* Lets kernels load and store in all other memory of their own PE. */
int heap_table_allow_own_memory(void);
/* Undoes these two, at the job's end. */
void heap_table_forget_host_memory(void);

/* Whether kernels reach the peers' copies that this process has mapped. */
static inline bool kernels_reach_peers(const region_t *region) {
  return region->backing != &backing_pinned || region->shares_pages;
}

/* Writes where kernels find the node's copies of a region into device memory, by rank. */
int heap_table_write_peers(char **dest, const region_t *region);

#endif
