#include "runtime/team.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/os.h"
#include "runtime/exchange.h"

enum { WORLD_SLOT, SHARED_SLOT, SELF_SLOT, FIRST_FREE_SLOT };

/* A team's record has the index of this PE's slot for it on the board. */
static team_t teams[TEAM_SLOTS];

team_t *const team_world = &teams[WORLD_SLOT];
team_t *const team_shared = &teams[SHARED_SLOT];
team_t *const team_self = &teams[SELF_SLOT];

int members_rank(members_t members, int pe) {
  int distance = pe - members.start;
  int rank = distance / members.stride;
  return distance % members.stride == 0 && rank >= 0 && rank < members.size ? rank : -1;
}

static bool fill(team_t *team, members_t members) {
  team->slots = os_calloc((size_t)members.size, sizeof(slot_t *));
  team->members = members;
  team->rank = members_rank(members, node.pe);
  team->epoch = team->skipped = team->heaps_created = 0;
  team->config = (shmem_team_config_t){0};
  team->has_handle = true;
  return team->slots != NULL;
}

static void forget(team_t *team) {
  free(team->slots);
  team->slots = NULL;
  team->has_handle = false;
  atomic_store(&team->references, 0);
}

bool teams_open(void) {
  for (int slot = 0; slot < FIRST_FREE_SLOT; slot++) {
    team_t *team = &teams[slot];
    members_t members =
        slot == SELF_SLOT ? (members_t){node.pe, 1, 1} : (members_t){0, 1, node.npes};
    if (!fill(team, members)) return false;
    team->references = 1;
    for (int rank = 0; rank < members.size; rank++)
      team->slots[rank] = &node.board->desks[team_pe(team, rank)].slots[slot];
  }
  return true;
}

void teams_close(void) {
  for (int slot = 0; slot < TEAM_SLOTS; slot++) {
    if (slot < FIRST_FREE_SLOT)
      teams[slot].references = 1;
    else if (teams[slot].references)
      forget(&teams[slot]);
  }
}

bool team_is_valid(const team_t *team) {
  uintptr_t offset = (uintptr_t)team - (uintptr_t)teams;
  return offset < sizeof teams && offset % sizeof *team == 0 && team->has_handle;
}

static team_t *claim_slot(const char *routine, members_t members) {
  for (team_t *team = &teams[FIRST_FREE_SLOT]; team < teams + TEAM_SLOTS; team++) {
    int unused = 0;
    if (team->references || !atomic_compare_exchange_strong(&team->references, &unused, 1))
      continue;
    if (fill(team, members)) return team;
    forget(team);
    log_line(routine, "%s", failure_cause());
    return NULL;
  }
  log_line(routine, "a PE can be in %d teams at most; destroy some", TEAM_SLOTS - FIRST_FREE_SLOT);
  return NULL;
}

typedef struct {
  uint64_t epoch; /* the last one that the slot has seen, in any team */
  uint32_t slot;
  uint32_t failed;
} offer_t;

bool team_split(team_t *parent, const char *routine, uint32_t arguments, members_t ranks,
                team_t **made) {
  if (ranks.size == 1) ranks.stride = 1;
  members_t members = {team_pe(parent, ranks.start), ranks.stride * parent->members.stride,
                       ranks.size};
  bool is_member = members_rank(ranks, parent->rank) >= 0;
  team_t *team = is_member ? claim_slot(routine, members) : NULL;

  offer_t own = {.failed = is_member && !team};
  if (team) {
    own.slot = (uint32_t)(team - teams);
    const note_t *notes = node.board->desks[node.pe].slots[own.slot].notes;
    own.epoch = notes[notes[1].epoch > notes[0].epoch].epoch;
  }
  team_gather(parent, (call_t){routine, CALL_SPLIT, arguments}, &own, sizeof own);

  bool failed = false;
  for (int rank = 0; rank < parent->members.size; rank++) {
    const offer_t *offer = team_gathered(parent, rank);
    int new_rank = members_rank(ranks, rank);
    failed |= offer->failed;
    if (!team || new_rank < 0) continue;
    team->slots[new_rank] = &node.board->desks[team_pe(parent, rank)].slots[offer->slot];
    /* Epochs only rise in a slot, so the notes of its former team cannot pass for new ones. */
    if (offer->epoch > team->epoch) team->epoch = offer->epoch;
  }
  if (failed && team) forget(team);
  *made = failed ? NULL : team;
  return !failed;
}

void team_retain(team_t *team) { atomic_fetch_add(&team->references, 1); }

void team_release(team_t *team) {
  if (team->references > 1) {
    atomic_fetch_sub(&team->references, 1);
    return;
  }
  team_part(team);
  forget(team);
}
