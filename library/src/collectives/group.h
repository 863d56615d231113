/* The PEs of one collective call: a team, or an active set that meets in its pSync array. */
#ifndef COLLECTIVES_GROUP_H
#define COLLECTIVES_GROUP_H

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

/* Whether data of this size can ride in a barrier, which saves the second one. */
static inline bool group_carries(group_t group, size_t size) {
  return group.team && size <= BARRIER_PAYLOAD_BYTES;
}

/* One barrier. The data, which may be in device memory, is then found with team_gathered. */
void group_carry(group_t group, const void *data, size_t size);

/* One barrier, after which each PE's number can be read until the next. Then call group_unshow. */
void group_show(group_t group, size_t number);
size_t group_shown(group_t group, int rank);
void group_unshow(group_t group);

#endif
