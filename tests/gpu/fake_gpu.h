/* A stand-in for the device layer, so that machines without a GPU run all the code above it. Its
 * memory is the host's, and its streams do their work at once. */
#ifndef TESTS_FAKE_GPU_H
#define TESTS_FAKE_GPU_H

#include <shmem.h>

/* If positive, the fallible call that counts this down to 0 fails. */
SHMEMI_EXPORT extern _Atomic long fake_gpu_countdown;

/* Allocations, registrations and mappings that have not been given back. */
SHMEMI_EXPORT int fake_gpu_holdings(void);

#endif
