/* The table in which kernels find teams, and the control heap of each. Calls that return int give a
 * status. None is collective. */
#ifndef DEVICE_STATE_TEAM_TABLE_H
#define DEVICE_STATE_TEAM_TABLE_H

#include <slabshmem/abi/job.h>

#include "memory/region/region.h"

/* Sets the job's pointer to it. team_table_close also follows a failure. */
int team_table_open(shmemi_job_t *job);
void team_table_close(void);

/* Keeps the table in step with the teams. */
extern const team_listener_t team_table_listener;

/* The region holds control_size zeros. */
int team_table_add_control_heap(const region_t *control);
void team_table_remove_control_heap(const region_t *control);

/* The world's entry. Once it has control words, it stays so until the job ends. */
shmemi_team_t team_table_world(void);

/* The control heap that has the team's flags, or NULL. */
const region_t *team_table_control_of(const team_t *team);

#endif
