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

/* Writes the job into all modules, now and as they come, and loads their kernels. The job is not
 * copied. NULL takes it back, which must wait until no kernel runs. */
int modules_set_job(const shmemi_job_t *job);

/* The same for the slab behind shmemx_dev_malloc, or zeros. It needs no job, and outlasts one. */
int modules_set_dev_heap(shmemx_slab_t slab);

/* Tries again where a write has failed: HIP knows a library's code only after it has listened. */
void modules_catch_up(void);

#endif
