/* In host code the address of a __device__ variable is that of a stand-in among the program's
 * variables, which the GPU never sees. These are the stand-ins that the program has registered. */
#ifndef MEMORY_SEGMENT_DEVICE_VARIABLES_H
#define MEMORY_SEGMENT_DEVICE_VARIABLES_H

#include <shmemx_strategy.h>
#include <stdbool.h>

bool device_variables_hold(const void *address);

/* The longest part of these bytes that has none. */
shmemx_span_t device_variables_longest_gap(const char *base, size_t size);

#endif
