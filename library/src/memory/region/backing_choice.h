/* Chooses where a region's memory comes from, by what the GPUs of its team can do. */
#ifndef MEMORY_REGION_BACKING_CHOICE_H
#define MEMORY_REGION_BACKING_CHOICE_H

#include "memory/region/region.h"

typedef struct {
  gpu_grain_t grain;   /* of device memory on AMD */
  bool is_whole;       /* device memory must be one allocation, as for the CPU to reach it on AMD */
  bool serves_kernels; /* the program has kernels, which may access other PEs' pinned pages */
} backing_needs_t;

/* Collective, with one status for all. The region has its team, and the same kind of memory on all
 * PEs. Opens the PE's GPU for every kind but host memory. */
int backing_choose(region_t *region, call_t call, backing_needs_t needs);

#endif
