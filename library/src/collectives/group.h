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

/* Whether data of this size can travel inside a barrier, which saves the second one. */
static inline bool group_carries(group_t group, size_t size) {
  return group.team &&
         (size <= BARRIER_PAYLOAD_BYTES ||
          (size <= NODE_PAYLOAD_BYTES && !group.team->bridge && group.members.size > 1));
}

/* One barrier. The data, which may be in device memory, is then found with team_gathered. */
void group_carry(group_t group, const void *data, size_t size);

/* How much a PE has to give, and where that lies in symmetric memory. It lets a PE that passed NULL
 * find the others' sources. */
typedef struct {
  uint64_t size, segment_key, offset;
} offer_t;

offer_t offer_of(const void *source, size_t size);
/* This PE's address for what was offered, or NULL. */
const void *offer_source(offer_t offer);

/* One barrier, after which each PE's offer can be read until the next. Then withdraw it. */
void group_offer(group_t group, offer_t offer);
size_t group_offered_size(group_t group, int rank);
const void *group_offered_source(group_t group, int rank);
void group_withdraw_offer(group_t group);

#endif
