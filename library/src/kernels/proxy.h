/* The thread that serves the kernels' mailbox. */
#ifndef KERNELS_PROXY_H
#define KERNELS_PROXY_H

#include <slabshmem/job_layout.h>

/* Returns a status. proxy_stop also follows a failure. */
int proxy_start(shmemi_mailbox_t **made);
void proxy_stop(void);

#endif
