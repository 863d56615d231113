#include "team/leader_barrier.h"

#include "team/envelope.h"

typedef struct {
  envelope_t envelope;
  summary_t summary;
  unsigned char data[BARRIER_PAYLOAD_BYTES];
} leader_message_t;

/* A dissemination barrier: in round k each leader tells the one 2^k nodes back what it knows.
 * Hearing of a node twice changes no summary, so this suits any number of nodes. */
summary_t leader_barrier(team_t *team, call_t call, const void *data, size_t size,
                         summary_t summary) {
  leader_message_t own = {envelope_of(team, call), summary};
  if (size) memcpy(own.data, data, size);
  for (int distance = 1; distance < team->leaders->nodes; distance *= 2) {
    const leader_message_t *other = leaders_shift(team->leaders, distance, &own, sizeof own);
    envelope_check(&other->envelope, team, call);
    own.summary.differs |= other->summary.differs || memcmp(other->data, own.data, size) != 0;
    own.summary.highest = shmemi_max(own.summary.highest, other->summary.highest);
  }
  return own.summary;
}

/* A notice stands in for this leader's messages in each team's next call. NULL receives them. */
static void pass_exit_notices(const envelope_t *notice) {
  for (int slot = 0; !node_is_whole_job() && slot < MOST_TEAMS; slot++) {
    team_t *team = team_at((uintptr_t)slot);
    if (!team || team == team_world || !team->leaders || team->near_rank != 0) continue;
    for (int distance = 1; distance < team->leaders->nodes; distance *= 2) {
      if (notice)
        leaders_send(team->leaders, distance, notice, sizeof *notice);
      else
        leaders_receive(team->leaders, distance);
    }
  }
}

void teams_send_exit_notices(bool is_exiting) {
  static envelope_t notice;
  notice =
      envelope_of(team_world, (call_t){is_exiting ? "exit" : "shmem_finalize", CALL_LEAVING, 0});
  pass_exit_notices(&notice);
}

void teams_receive_exit_notices(void) { pass_exit_notices(NULL); }
