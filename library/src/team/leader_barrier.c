#include "team/leader_barrier.h"

#include <stdio.h>
#include <string.h>

#include "team/node_barrier.h"

typedef struct {
  uint64_t call, skipped;
  summary_t summary;
  int pe;
  char routine[BARRIER_PAYLOAD_BYTES];
  unsigned char data[BARRIER_PAYLOAD_BYTES];
} leader_message_t;

/* A dissemination barrier: in round k each leader tells the one 2^k nodes on what it knows. Hearing
 * of a node twice changes no summary, so this suits any number of nodes. */
summary_t leader_barrier(team_t *team, call_t call, const void *data, size_t size,
                         summary_t summary) {
  leader_message_t own = {call_identity(call), team->skipped, summary, node.pe};
  memcpy(own.routine, call.routine, strnlen(call.routine, sizeof own.routine - 1));
  if (size) memcpy(own.data, data, size);
  for (int distance = 1; distance < leaders_nodes(team->leaders); distance *= 2) {
    leader_message_t other;
    leaders_shift(team->leaders, distance, &own, &other, sizeof own);
    if (other.call != own.call || other.skipped != own.skipped)
      barrier_refuse(call, other.pe, other.call, other.routine);
    own.summary.differs |= other.summary.differs || memcmp(other.data, own.data, size) != 0;
    own.summary.highest = shmemi_max(own.summary.highest, other.summary.highest);
  }
  return own.summary;
}

/* A notice stands in for this leader's messages in each team's next barrier. NULL receives them. */
static void pass_exit_notices(const leader_message_t *notice) {
  for (int slot = 0; !node_is_whole_job() && slot < MOST_TEAMS; slot++) {
    team_t *team = team_at((uintptr_t)slot);
    if (!team || team == team_world || !team->leaders || team->near_rank != 0) continue;
    for (int distance = 1; distance < leaders_nodes(team->leaders); distance *= 2) {
      leader_message_t heard;
      if (notice)
        leaders_send(team->leaders, distance, notice, sizeof *notice);
      else
        leaders_receive(team->leaders, distance, &heard, sizeof heard);
    }
  }
}

void teams_send_exit_notices(bool is_exiting) {
  static leader_message_t notice = {.call = (uint64_t)CALL_LEAVING << 32};
  notice.pe = node.pe;
  snprintf(notice.routine, sizeof notice.routine, "%s", is_exiting ? "exit" : "shmem_finalize");
  pass_exit_notices(&notice);
}

void teams_receive_exit_notices(void) { pass_exit_notices(NULL); }
