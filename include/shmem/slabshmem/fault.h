/* Stops a kernel, or the process, with a message. */
#ifndef SHMEMI_FAULT_H
#define SHMEMI_FAULT_H

#include <assert.h>

#include "portable.h"

#ifdef __cplusplus
extern "C"
#endif
    /* In the library: ends the job with the PE's number and the message. */
    __attribute__((visibility("default"), noreturn)) void
    shmemi_fail(const char *routine, const char *message);

/* A failed assertion is the one way to stop a kernel whose message always reaches the host. */
#if defined(SHMEMI_ON_CUDA)
extern "C" __device__ void __assertfail(const char *, const char *, unsigned, const char *, size_t);
#define SHMEMI_FAULT(routine, message) __assertfail(message, "slabshmem", 0, routine, 1)
#elif defined(SHMEMI_ON_HIP)
#define SHMEMI_FAULT(routine, message) __assert_fail(message, "slabshmem", 0, routine)
#else
#define SHMEMI_FAULT(routine, message) shmemi_fail(routine, message)
#endif

#endif
