#include "team/barrier.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "team/node_barrier.h"

/* What is known of the data that some PEs have posted. */
typedef struct {
  uint64_t highest; /* of their first words */
  bool differs;
} finding_t;

/* What leaders send each other. */
typedef struct {
  uint64_t call, skipped;
  finding_t finding;
  int pe;
  char routine[BARRIER_PAYLOAD_BYTES];
  unsigned char data[BARRIER_PAYLOAD_BYTES];
} leader_message_t;

/* In round k each leader tells the one 2^k nodes on what it knows. Hearing a thing twice does no
 * harm, so this suits any number of nodes. */
static finding_t meet_leaders(team_t *team, call_t call, const void *data, size_t size,
                              finding_t finding) {
  leader_message_t own = {call_identity(call), team->skipped, finding, node.pe};
  memcpy(own.routine, call.routine, strnlen(call.routine, sizeof own.routine - 1));
  if (size) memcpy(own.data, data, size);
  for (int distance = 1; distance < bridge_nodes(team->bridge); distance *= 2) {
    leader_message_t other;
    bridge_send(team->bridge, distance, &own, sizeof own);
    bridge_receive(team->bridge, distance, &other, sizeof other);
    if (other.call != own.call || other.skipped != own.skipped)
      barrier_refuse(call, other.pe, other.call, other.routine);
    own.finding.differs |= other.finding.differs || memcmp(other.data, own.data, size) != 0;
    own.finding.highest = shmemi_max(own.finding.highest, other.finding.highest);
  }
  return own.finding;
}

static inline finding_t exchange(team_t *team, call_t call, const void *data, size_t size) {
  finding_t finding = {0};
  node_barrier(team, call, data, size);
  for (int rank = 0; size && rank < team->near.size; rank++) {
    const uint64_t *words = node_barrier_payload(team, rank);
    finding.differs |= memcmp(words, data, size) != 0;
    finding.highest = shmemi_max(finding.highest, *words);
  }
  if (!team->bridge) return finding;
  if (team->near_rank == 0) finding = meet_leaders(team, call, data, size, finding);
  node_barrier(team, call, &finding, sizeof finding);
  return *(const finding_t *)node_barrier_payload(team, 0);
}

void team_sync(team_t *team, call_t call) { exchange(team, call, NULL, 0); }

bool team_agree(team_t *team, call_t call, const void *data, size_t size) {
  return team->members.size == 1 || !exchange(team, call, data, size).differs;
}

uint64_t team_highest(team_t *team, call_t call, uint64_t value) {
  return exchange(team, call, &value, sizeof value).highest;
}

void team_gather(team_t *team, call_t call, const void *data, size_t size) {
  if (!team->bridge) {
    node_barrier(team, call, data, size);
    return;
  }
  unsigned char own[BARRIER_PAYLOAD_BYTES] = {0};
  if (size) memcpy(own, data, size);
  team_sync(team, call);
  bridge_gather(team->bridge, own, team->gathered, BARRIER_PAYLOAD_BYTES);
}

const void *team_gathered(const team_t *team, int rank) {
  return team->bridge ? team->gathered + (size_t)rank * BARRIER_PAYLOAD_BYTES
                      : node_barrier_payload(team, rank);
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

/* A farewell takes the place of the team's next letter. On a node, the board tells the same. */
static void pass_exit_notices(leader_message_t *sent) {
  for (int slot = 0; !node_is_whole_job() && slot < MOST_TEAMS; slot++) {
    team_t *team = team_at((uintptr_t)slot);
    if (!team || team == team_world || !team->bridge) continue;
    for (int distance = 1; distance < bridge_nodes(team->bridge); distance *= 2) {
      leader_message_t heard;
      if (sent)
        bridge_send(team->bridge, distance, sent, sizeof *sent);
      else
        bridge_receive(team->bridge, distance, &heard, sizeof heard);
    }
  }
}

void teams_send_exit_notices(bool is_exiting) {
  static leader_message_t farewell = {.call = (uint64_t)CALL_LEAVING << 32};
  farewell.pe = node.pe;
  snprintf(farewell.routine, sizeof farewell.routine, "%s", is_exiting ? "exit" : "shmem_finalize");
  pass_exit_notices(&farewell);
}

void teams_receive_exit_notices(void) { pass_exit_notices(NULL); }

static uint64_t fd_tag(const team_t *team, int sender) {
  return ((uint64_t)sender + 1) * MOST_TEAMS + (uint64_t)team_index(team);
}

/* In step k each PE sends to the k-th after it, so few files are ever on their way. */
int team_share_files(team_t *team, int file, int (*accept)(void *context, int pe, int file),
                     void *context) {
  int size = team->near.size;
  int status = SHMEMX_SUCCESS;
  for (int step = 1; step < size; step++) {
    int to = members_pe(team->near, (team->near_rank + step) % size);
    int from = members_pe(team->near, (team->near_rank + size - step) % size);
    fd_send(&node.neighbours[members_rank(node.members, to)].address, fd_tag(team, node.pe), file);
    int received = fd_receive(fd_tag(team, from));
    if (!status) status = received < 0 ? SHMEMX_ERR_SYSTEM : accept(context, from, received);
    if (received >= 0) close(received);
  }
  return status;
}
