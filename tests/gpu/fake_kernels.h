/* Runs the library's kernels on the CPU, for the stand-in GPU. */
#ifndef TESTS_FAKE_KERNELS_H
#define TESTS_FAKE_KERNELS_H

#include "gpu/kernels/kernels.h"

#ifdef __cplusplus
extern "C" {
#endif
bool fake_kernels_fill(shmemi_constant_t which, const void *value);
void fake_kernels_launch(const void *stream, gpu_kernel_t kernel, unsigned blocks,
                         const void *argument);
#ifdef __cplusplus
}
#endif

#endif
