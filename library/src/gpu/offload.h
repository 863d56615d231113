/* Runs the work of a host collective as a kernel, if the GPU has room for one. A kernel of the
 * program may fill the GPU and wait for this very collective, so the caller needs another way too.
 */
#ifndef GPU_OFFLOAD_H
#define GPU_OFFLOAD_H

#include "gpu/kernels/kernels.h"

/* It may wait for running kernels, so it is not left until the first use. Returns a status. */
int offload_open(void);
void offload_close(void);

/* These return true once the work is done, or false if none of it has been or will be. */
bool offload_copies(const gpu_copies_t *copies);
bool offload_reduction(shmemi_reduction_t share);
/* For SHMEMI_AS_TOTALS in a job that spans nodes, with dest in any host memory. */
bool offload_totals(shmemi_reduction_t share);

#endif
