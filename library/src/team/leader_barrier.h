/* The part of a team's barrier that runs between its nodes. */
#ifndef TEAM_LEADER_BARRIER_H
#define TEAM_LEADER_BARRIER_H

#include "team/call.h"
#include "team/team.h"

/* What is known of the data that some PEs have posted. */
typedef struct {
  uint64_t highest; /* of their first words */
  bool differs;
} summary_t;

/* For a node's leader. Extends its node's summary to the whole team. Ends the job if another leader
 * is in a different call. */
summary_t leader_barrier(team_t *team, call_t call, const void *data, size_t size,
                         summary_t summary);

/* Called before and after the world's last barrier. A leader that is waiting for this one on any
 * other team then reports that, where it would hang. On a node, a PE's state tells the same. */
void teams_send_exit_notices(bool is_exiting);
void teams_receive_exit_notices(void);

#endif
