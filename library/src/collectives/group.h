/* The PEs of one collective call: a team, or an active set that meets in its pSync array. */
#ifndef COLLECTIVES_GROUP_H
#define COLLECTIVES_GROUP_H

#include <slabshmem/collectives/algorithm.h>

#include "team/barrier.h"

typedef struct {
  members_t members;
  int rank;
  team_t *team; /* or NULL */
  long *psync;
  call_t call;
} group_t;

static inline group_t group_of_team(team_t *team, const char *routine) {
  return (group_t){team->members, team->rank, team, NULL, {routine, CALL_BARRIER, 0}};
}

static inline int group_pe(group_t group, int rank) { return members_pe(group.members, rank); }

void group_sync(group_t group);

static inline shmemi_algorithm_t group_algorithm(group_t group, shmemi_collective_kind_t kind,
                                                 size_t size) {
  shmemi_team_facts_t facts = {group.members.size, group.team && group.team->leaders};
  if (group.team)
    facts.barrier_bytes = facts.size == 1 ? BARRIER_PAYLOAD_BYTES : NODE_PAYLOAD_BYTES;
  return shmemi_choose_algorithm(SHMEMI_FROM_HOST, kind, size, facts);
}

/* One barrier. The data, which may be in device memory, is then found with team_gathered. */
void group_carry(group_t group, const void *data, size_t size);

/* One barrier. Whether all PEs passed the same bytes. */
bool group_agree(group_t group, const void *data, size_t size);

/* One barrier, after which each PE's words can be read until the next. Then clear them. size is at
 * most BARRIER_PAYLOAD_BYTES. */
void group_gather(group_t group, const void *words, size_t size);
void group_gathered(const group_t *group, int rank, void *words, size_t size);
void group_clear_gathered(group_t group);

#endif
