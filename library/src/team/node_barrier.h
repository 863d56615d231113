/* A round among a team's PEs on this node. Each posts one cache line and reads the others', so
 * comparing their calls and arguments costs nothing more. */
#ifndef TEAM_NODE_BARRIER_H
#define TEAM_NODE_BARRIER_H

#include "team/call.h"
#include "team/team.h"

/* Ends the job if the PEs are in different calls. size is at most NODE_PAYLOAD_BYTES, or
 * BARRIER_PAYLOAD_BYTES for a PE that is alone on its node. */
void node_barrier(team_t *team, call_t call, const void *data, size_t size);

/* What a near member posted. It can be read until the team's next round. */
const void *node_barrier_payload(const team_t *team, int near_rank);

/* A team's last round. It carries no data, so each slot is free as soon as its PE is through. */
void node_barrier_last(team_t *team);

/* The last epoch that this PE's slot has seen, in any team. */
uint64_t node_barrier_last_epoch(const team_t *team);

/* Ends the job, naming a PE whose call or skipped allocations differ from this one's. */
_Noreturn void barrier_refuse(call_t call, int pe, uint64_t their_identity,
                              const char *their_routine);
/* The same for a PE that has called exit or shmem_finalize. */
_Noreturn void barrier_refuse_leaver(call_t call, int pe, pe_state_t state);

#endif
