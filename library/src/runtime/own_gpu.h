/* This PE's GPU: the program's choice, or else the nearest. */
#ifndef RUNTIME_OWN_GPU_H
#define RUNTIME_OWN_GPU_H

#include <stdbool.h>
#include <stddef.h>

/* Its index, or -1 with a cause. */
int own_gpu_index(void);

/* Opens it on first use. Returns a status. */
int own_gpu_open(void);

/* A stream for the library's own copies, which waits for none of the program's kernels. */
void *own_gpu_stream(void);

/* Copies on that stream and waits for it. Returns a status. */
int own_gpu_copy(void *dest, const void *source, size_t size);

/* Whether another PE of the node has opened it too. */
bool own_gpu_is_shared(void);

#endif
