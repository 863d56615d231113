/* The modules that were compiled at run time, each with its own copy of the job's constants. The
 * caller holds the lock of tables.c. Calls that return int give a status. */
#ifndef GPU_JOB_MODULES_H
#define GPU_JOB_MODULES_H

#include <slabshmem/abi/job.h>

int modules_add(void *module);
int modules_remove(void *module);
bool modules_exist(void);
int modules_fill(const shmemi_job_t *job);

#endif
