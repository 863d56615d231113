/* Where a PE runs, where its memory lies and which GPU it uses, from hwloc's view of the node. */
#ifndef BOOTSTRAP_PLACEMENT_H
#define BOOTSTRAP_PLACEMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  int cores;    /* this PE's share, at least 1 */
  bool crowded; /* more PEs than processors */
  char cpus[128];
  char numa_nodes[64];
} placement_t;

extern placement_t placement;

/* A digest of the processors on which this process may run. */
uint64_t placement_affinity(void);

/* Takes share rank of those processors, and stays on the NUMA nodes that hold it. */
void placement_choose(int rank, int sharers);

/* Asks that the pages lie on this PE's NUMA nodes, whoever touches them first. */
void placement_bind_memory(void *address, size_t size);

/* The index of this PE's GPU. bus_id gives the PCI address of each, such as 0000:3b:00.0. */
int placement_nearest_gpu(int count, void (*bus_id)(int device, char *text, size_t capacity));

#endif
