/* Teams: their members, and how they are made and unmade. */
#ifndef RUNTIME_TEAM_H
#define RUNTIME_TEAM_H

#include <shmemx.h>

#include "runtime/node.h"

/* Splits only ever give evenly spaced PEs. */
typedef struct {
  int start, stride, size;
} members_t;

typedef struct shmemi_team {
  members_t members;
  int rank;
  uint64_t epoch;   /* of its latest exchange */
  uint64_t skipped; /* a digest of the calls that have skipped their barrier */
  slot_t **slots;   /* each member's, by rank */
  uint32_t heaps_created;
  atomic_int references; /* its handle and its heaps */
  bool has_handle;
  shmem_team_config_t config;
} team_t;

extern team_t *const team_world;
extern team_t *const team_shared;
extern team_t *const team_self;

static inline int members_pe(members_t members, int rank) {
  return members.start + rank * members.stride;
}

/* The rank of a PE, or -1. */
int members_rank(members_t members, int pe);

static inline int team_pe(const team_t *team, int rank) { return members_pe(team->members, rank); }

/* Sets up the three predefined teams, once. False leaves a cause. */
bool teams_open(void);
/* Forgets all others, after a barrier on the world. */
void teams_close(void);

bool team_is_valid(const team_t *team);

/* Collective over parent. Each PE names, by ranks in parent, the team that it should be in.
 * Returns false on all if one cannot make its team. *made is NULL on PEs that are no member. */
bool team_split(team_t *parent, const char *routine, uint32_t arguments, members_t ranks,
                team_t **made);

void team_retain(team_t *team);
/* Collective. The team is gone after its last release. */
void team_release(team_t *team);

#endif
