/* A stand-in for the HIP runtime, below the library's own layer. It ends the job where a real
 * runtime would hang or lose data. fake_device.h says how its streams and its memory behave.
 *
 * The environment describes the machine:
 *   FAKE_HIP_RELEASE   such as 604 for 6.4
 *   FAKE_HIP_GPUS      how many there are
 *   FAKE_HIP_LINKS     full; pcie, with no atomics between GPUs; pairs, where only GPUs 2k and
 *                      2k + 1 reach each other; or hidden, where each rank sees only its own
 *   FAKE_HIP_NO_SVM    if set, kernels find registered memory at another address
 *   FAKE_HIP_LARGE_BAR if set, the CPU can reach device memory
 *   FAKE_HIP_NO_VMM    if set, the driver cannot map virtual memory */
#ifndef TESTS_FAKE_HIP_H
#define TESTS_FAKE_HIP_H

#include <shmem.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "../gpu/fake_device.h"

#pragma GCC visibility push(default)
#include <hip/hip_runtime_api.h>

#define FAKE_HIP_GPU_BYTES ((size_t)8 << 30)

/* While this is set, a kernel fills the GPU and waits for the host. */
extern atomic_bool fake_hip_kernel_waits;

int fake_hip_release(void);
int fake_hip_gpus(void);
bool fake_hip_links_are(const char *kind);
/* This process's number from its launcher. */
int fake_hip_rank(void);

/* The number on the machine of the GPU that holds device memory, or -1. */
int fake_hip_gpu_of(const void *address);
/* Whether running kernels of other GPUs see the stores to it. */
bool fake_hip_is_coherent(const void *address);
/* Allocations, registrations, reservations and mappings that have not been given back. */
int fake_hip_holdings(void);
/* How many atomics the host has had kernels apply. */
int fake_hip_atomics(void);
#pragma GCC visibility pop

#endif
