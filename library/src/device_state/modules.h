/* The modules of kernels, each with its own copy of the constants: the program's translation units,
 * which listen, and those compiled at run time. Calls that return int give a status. */
#ifndef DEVICE_STATE_MODULES_H
#define DEVICE_STATE_MODULES_H

#include <slabshmem/abi/job.h>

/* Ends the job unless a program was compiled with this SHMEMI_JOB_LAYOUT. */
void modules_require_layout(int layout);

/* Whether the program has been compiled with <shmemx_device.h> for a GPU. */
bool modules_exist(void);

/* For a CUmodule or hipModule_t. */
int modules_add(void *handle);
int modules_remove(void *handle);

/* Writes a constant into all modules, now and as they come. With the job, their kernels are loaded.
 * The value is not copied. NULL clears it, which must wait until no kernel reads it. */
int modules_set(shmemi_constant_t which, const void *value);

/* Tries again where a write has failed: HIP knows a library's code only after it has listened. */
void modules_catch_up(void);

#endif
