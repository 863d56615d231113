/* The thread that keeps the time for waits in kernels, prints their reports, and stops them when
 * the job ends. It never calls the GPU's runtime, which a waiting kernel may be holding up. The
 * kernels' side is comm/watchdog.h. */
#ifndef DEVICE_STATE_WATCHDOG_H
#define DEVICE_STATE_WATCHDOG_H

#include <slabshmem/abi/job.h>

#include "team/team.h"

/* Sets the job's fields for waits. Returns a status. watchdog_stop also follows a failure. */
int watchdog_start(shmemi_job_t *job);
void watchdog_stop(void);

/* Fails the job if one of the team's kernels waits so long. 0 means never. It works before the
 * start too, and holds until the job ends. */
void watchdog_set_timeout(team_t *team, uint64_t timeout_ns);
void watchdog_forget_timeouts(void);

#endif
