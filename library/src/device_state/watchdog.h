/* The thread that keeps the time for waits in kernels, prints their reports, and stops them when
 * the job ends. It never calls the GPU's runtime, which a waiting kernel may be holding up. The
 * kernels' side is comm/watchdog.h. */
#ifndef DEVICE_STATE_WATCHDOG_H
#define DEVICE_STATE_WATCHDOG_H

#include <slabshmem/abi/job.h>

/* Sets the job's fields for waits. Returns a status. watchdog_stop also follows a failure. */
int watchdog_start(shmemi_job_t *job);
void watchdog_stop(void);

#endif
