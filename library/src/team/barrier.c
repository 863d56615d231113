#include "team/barrier.h"

#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "team/leader_barrier.h"
#include "team/node_barrier.h"

static inline summary_t exchange(team_t *team, call_t call, const void *data, size_t size) {
  summary_t summary = {0};
  TEAM_ENTER(team, call.routine);
  node_barrier(team, call, data, size);
  for (int rank = 0; size && rank < team->near.size; rank++) {
    const uint64_t *words = node_barrier_payload(team, rank);
    summary.differs |= memcmp(words, data, size) != 0;
    summary.highest = shmemi_max(summary.highest, *words);
  }
  if (!team->leaders) return summary;
  wait_set_routine(call.routine);
  if (team->near_rank == 0) summary = leader_barrier(team, call, data, size, summary);
  node_barrier(team, call, &summary, sizeof summary);
  return *(const summary_t *)node_barrier_payload(team, 0);
}

void team_sync(team_t *team, call_t call) { exchange(team, call, NULL, 0); }

bool team_agree(team_t *team, call_t call, const void *data, size_t size) {
  return team->members.size == 1 || !exchange(team, call, data, size).differs;
}

uint64_t team_highest(team_t *team, call_t call, uint64_t value) {
  return exchange(team, call, &value, sizeof value).highest;
}

void team_gather(team_t *team, call_t call, const void *data, size_t size) {
  TEAM_ENTER(team, call.routine);
  if (!team->leaders) {
    node_barrier(team, call, data, size);
    return;
  }
  if (size) memmove(team->gathered, data, size);
  memset(team->gathered + size, 0, BARRIER_PAYLOAD_BYTES - size);
  team_sync(team, call);
  leaders_gather(team->leaders, team->gathered, BARRIER_PAYLOAD_BYTES);
}

const void *team_gathered(const team_t *team, int rank) {
  if (!team->leaders) return node_barrier_payload(team, rank);
  int place = (rank - team->rank + team->members.size) % team->members.size;
  return team->gathered + (size_t)place * BARRIER_PAYLOAD_BYTES;
}

int team_status(team_t *team, call_t call, int status) {
  if (team_agree(team, call, &status, sizeof status)) return status;
  int first = 0;
  team_gather(team, call, &status, sizeof status);
  while (!*(const int *)team_gathered(team, first)) first++;
  status = *(const int *)team_gathered(team, first);

  char cause[8 * BARRIER_PAYLOAD_BYTES] = "";
  snprintf(cause, sizeof cause, "%.*s", (int)sizeof cause - 1, failure_cause());
  for (char *part = cause; part < cause + sizeof cause; part += BARRIER_PAYLOAD_BYTES) {
    team_gather(team, call, part, BARRIER_PAYLOAD_BYTES);
    memcpy(part, team_gathered(team, first), BARRIER_PAYLOAD_BYTES);
  }
  return first == team->rank ? status
                             : fail_because(status, "on PE %d: %s", team_pe(team, first), cause);
}
