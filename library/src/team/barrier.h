/* The barrier, and the few bytes that ride in it. The PEs of a node meet on its board. If the team
 * spans nodes, their leaders then meet over MPI, and tell the others in a second round. */
#ifndef TEAM_BARRIER_H
#define TEAM_BARRIER_H

#include <stddef.h>

#include "team/call.h"
#include "team/team.h"

/* Each of these is one barrier, and ends the job if the PEs are in different calls. */
void team_sync(team_t *team, call_t call);

/* size is at most BARRIER_PAYLOAD_BYTES. The data can be read until the team's next exchange. */
void team_gather(team_t *team, call_t call, const void *data, size_t size);
const void *team_gathered(const team_t *team, int rank);

/* Whether all PEs passed the same bytes. */
bool team_agree(team_t *team, call_t call, const void *data, size_t size);

uint64_t team_highest(team_t *team, call_t call, uint64_t value);

/* The status of the first PE that failed, or 0. All PEs learn its failure_cause. */
int team_status(team_t *team, call_t call, int status);

/* Around the world's last barrier. A PE that waits for this one on any other team learns of it. */
void teams_send_exit_notices(bool is_exiting);
void teams_receive_exit_notices(void);

/* Gives the file of each PE to the others of its node, for accept to map. Returns a status for
 * this PE alone. */
int team_share_files(team_t *team, int file, int (*accept)(void *context, int pe, int file),
                     void *context);

#endif
