/* The thread that serves the kernels' mailbox. */
#ifndef PROXY_PROXY_H
#define PROXY_PROXY_H

#include <slabshmem/abi/job.h>

/* Returns a status. proxy_stop also follows a failure. */
int proxy_start(shmemi_mailbox_t **made);
void proxy_stop(void);

#endif
