/* The thread that serves the kernels' mailbox. */
#ifndef GPU_JOB_PROXY_H
#define GPU_JOB_PROXY_H

#include <slabshmem/abi/job.h>

/* Returns a status. proxy_stop also follows a failure. */
int proxy_start(shmemi_mailbox_t **made);
void proxy_stop(void);

#endif
