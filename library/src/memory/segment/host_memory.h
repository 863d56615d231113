/* How much of the node's memory this PE may use, and whether it is running out. */
#ifndef MEMORY_SEGMENT_HOST_MEMORY_H
#define MEMORY_SEGMENT_HOST_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/* The node's memory, or the cgroup's limit if that is lower. */
size_t host_memory_limit(void);

/* This PE's share of that. If all PEs touched more, the kernel would kill one. */
size_t host_memory_share(void);

/* It reads a few of the kernel's files, which takes about 0.1 ms. */
bool host_memory_is_short(void);

#endif
