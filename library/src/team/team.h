/* Teams: their members, and how they are made and unmade. */
#ifndef TEAM_TEAM_H
#define TEAM_TEAM_H

#include <shmemx.h>

#include "bootstrap/node.h"
#include "team/leaders.h"

typedef struct {
  members_t members;
  int rank;
  members_t near; /* those on this node, in the team's order; the first is their leader */
  int near_rank;
  slot_t **slots;   /* in the control block, by near rank */
  uint64_t epoch;   /* of its latest round on the node */
  uint64_t skipped; /* a digest of the calls that have skipped their barrier */

  /* These two are NULL if the team lies within this node. */
  leaders_t *leaders;
  unsigned char *gathered; /* BARRIER_PAYLOAD_BYTES from each member, this PE's first */

  char *pipes[CALL_ORIGINS]; /* of all the node's PEs; each is NULL until its first use */

  _Atomic uintptr_t caller;    /* the thread that is in a collective call on it, or 0 */
  const char *_Atomic routine; /* that call's */

  _Atomic uint64_t stream_timeout_ns; /* for each wait of its collectives on streams; 0 if none */
  uint32_t heaps_created;
  atomic_int references; /* its handle and its heaps */
  atomic_bool is_whole;  /* all PEs have agreed on it */
  bool has_handle;
  shmem_team_config_t config;
} team_t;

extern team_t *const team_world;
extern team_t *const team_shared;
extern team_t *const team_self;

static inline int team_pe(const team_t *team, int rank) { return members_pe(team->members, rank); }

/* A team uses the same barrier slot on all its PEs, so a PE finds its peers' lines without a
 * lookup. Its handle is the slot's number plus 1, in kernels too. */
int team_index(const team_t *team);
/* The team in a slot, or NULL. */
team_t *team_at(uintptr_t slot);

static inline shmem_team_t team_handle(const team_t *team) {
  return team ? (shmem_team_t)((uintptr_t)team_index(team) + 1) : SHMEM_TEAM_INVALID;
}

/* Told of each team that the PEs have agreed on, and of each that is about to be destroyed. */
typedef struct {
  void (*created)(const team_t *team);
  void (*destroying)(const team_t *team);
} team_listener_t;

/* Sets up the three predefined teams. Not collective. Returns a status. */
int teams_open(const team_listener_t *listener);
/* Adds a fourth, of the PEs with the same rank on their nodes. Collective over the world. */
int team_open_across_nodes(const char *routine);
bool team_is_predefined(const team_t *team);
/* Forgets every team, after a barrier on the world. */
void teams_close(void);

/* Collective over parent. Each PE names, by ranks in parent, the team that it should be in.
 * Returns false on all if one cannot make its team. *made is NULL on PEs that are no member. */
bool team_split(team_t *parent, const char *routine, uint32_t arguments, members_t ranks,
                team_t **made);

/* Collective over the listed PEs alone. Returns a status. */
int team_create(const char *routine, const int *pes, int count, int tag, team_t **made);

/* Keeps the team to this thread until the end of the enclosing block, and ends the job if another
 * has it. Each barrier does so, but a call that makes several must cover them all. */
#define TEAM_ENTER(team, routine) \
  __attribute__((cleanup(team_leave), unused)) team_t *entered = team_enter(team, routine)
team_t *team_take(team_t *team, const char *routine);

static inline team_t *team_enter(team_t *team, const char *routine) {
  return team && team->members.size > 1 ? team_take(team, routine) : NULL;
}

static inline void team_leave(team_t **entered) {
  if (*entered) atomic_store_explicit(&(*entered)->caller, 0, memory_order_release);
}

void team_retain(team_t *team);
/* Collective. The team is gone after its last release. */
void team_release(team_t *team);

#endif
