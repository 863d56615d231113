/* A team's barrier, which carries a few bytes from each PE. The PEs of a node meet in shared
 * memory. If the team spans nodes, their leaders then meet over the network, and pass the result on
 * in a second round. */
#ifndef TEAM_BARRIER_H
#define TEAM_BARRIER_H

#include <stddef.h>

#include "team/call.h"
#include "team/team.h"

/* Each of these is one barrier, and ends the job if the PEs are in different calls. */
void team_sync(team_t *team, call_t call);

/* size is at most BARRIER_PAYLOAD_BYTES, or NODE_PAYLOAD_BYTES for several PEs on one node. The
 * data can be read until the team's next exchange. */
void team_gather(team_t *team, call_t call, const void *data, size_t size);
const void *team_gathered(const team_t *team, int rank);

/* Whether all PEs passed the same bytes. */
bool team_agree(team_t *team, call_t call, const void *data, size_t size);

uint64_t team_highest(team_t *team, call_t call, uint64_t value);

static inline uint64_t team_lowest(team_t *team, call_t call, uint64_t value) {
  return ~team_highest(team, call, ~value);
}

/* The status of the first PE that failed, or 0. All PEs learn its failure_cause. */
int team_status(team_t *team, call_t call, int status);

#endif
