#include "team/team.h"

#include <pthread.h>
#include <slabshmem/abi/job.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/ranges.h"
#include "base/system/os.h"
#include "process/ending.h"
#include "team/barrier.h"
#include "team/founders.h"
#include "team/node_barrier.h"
#include "team/pipes.h"

enum { WORLD_SLOT, SHARED_SLOT, SELF_SLOT, FIRST_FREE_SLOT, ACROSS_SLOT = MOST_TEAMS - 1 };
enum { MOST_TEAMS_OF_PE = MOST_TEAMS / 2, LONGEST_LEAP = 8, MOST_LAPS = 8 };

_Static_assert(MOST_MEMBER_LISTS > 2 * MOST_TEAMS, "each team may need two lists");
_Static_assert(ACROSS_SLOT + 1 == SHMEMI_HANDLE_ACROSS_NODES, "programs compile this in");

/* A team to be made: some ranks of a parent, or a list. */
typedef struct {
  members_t ranks;
  team_t *parent; /* NULL for a list; a predefined team has neither */
  call_t call;
  const int *pes;
  const founders_t *founders;
} plan_t;

static team_t teams[MOST_TEAMS];
static atomic_int team_count; /* of the slots that are filled */

team_t *const team_world = &teams[WORLD_SLOT];
team_t *const team_shared = &teams[SHARED_SLOT];
team_t *const team_self = &teams[SELF_SLOT];

static const team_listener_t *team_listener;

int team_index(const team_t *team) { return (int)(team - teams); }

static int references_to(const team_t *team) {
  return atomic_load_explicit(&team->references, memory_order_acquire);
}

static bool is_whole(const team_t *team) {
  return atomic_load_explicit(&team->is_whole, memory_order_acquire);
}

static void set_whole(team_t *team, bool value) {
  team->has_handle = value;
  atomic_store_explicit(&team->is_whole, value, memory_order_release);
}

team_t *team_at(uintptr_t slot) {
  return slot < MOST_TEAMS && is_whole(&teams[slot]) ? &teams[slot] : NULL;
}

static int planned_pe(const plan_t *plan, int rank) {
  rank = members_pe(plan->ranks, rank);
  return plan->parent ? team_pe(plan->parent, rank) : plan->pes ? plan->pes[rank] : rank;
}

static bool find_members(team_t *team, const plan_t *plan) {
  int list = team_index(team) + 1;
  for (int rank = 0; rank < plan->ranks.size; rank++) {
    int pe = planned_pe(plan, rank);
    if (!members_append(&team->members, pe, node.npes, list) ||
        (node_holds(pe) && !members_append(&team->near, pe, node.npes, MOST_TEAMS + list)))
      return false;
  }
  return true;
}

static size_t gathered_bytes(const team_t *team) {
  return (size_t)team->members.size * BARRIER_PAYLOAD_BYTES;
}

static bool fill(team_t *team, const plan_t *plan) {
  atomic_fetch_add_explicit(&team_count, 1, memory_order_relaxed);
  team->members = team->near = (members_t){0};
  if (!find_members(team, plan)) return false;
  team->rank = members_rank(team->members, node.pe);
  team->near_rank = members_rank(team->near, node.pe);
  team->slots = os_calloc((size_t)team->near.size, sizeof(slot_t *));
  if (!team->slots) return false;
  for (int rank = 0; rank < team->near.size; rank++)
    team->slots[rank] = &node_pe_control(members_pe(team->near, rank))->slots[team_index(team)];
  team->epoch = team->skipped = team->heaps_created = 0;
  atomic_store_explicit(&team->caller, 0, memory_order_relaxed);
  atomic_store_explicit(&team->stream_timeout_ns, 0, memory_order_relaxed);
  team->config = (shmem_team_config_t){0};
  if (team->near.size == team->members.size) return true;
  team->leaders = leaders_create(team->members, team_index(team));
  team->gathered = os_map_private(gathered_bytes(team));
  return team->leaders && team->gathered;
}

static void complete(team_t *team) {
  set_whole(team, true);
  team_listener->created(team);
}

static void forget(team_t *team) {
  if (is_whole(team)) team_listener->destroying(team);
  set_whole(team, false);
  leaders_destroy(team->leaders);
  pipes_close(team);
  os_unmap(team->gathered, gathered_bytes(team));
  members_discard(team->members);
  members_discard(team->near);
  free((void *)team->slots);
  team->slots = NULL;
  team->leaders = NULL;
  team->gathered = NULL;
  atomic_fetch_sub_explicit(&team_count, 1, memory_order_relaxed);
  atomic_store_explicit(&team->references, 0, memory_order_release);
}

int teams_open(const team_listener_t *listener) {
  team_listener = listener;
  const members_t members[] = {{0, 1, node.npes}, node.members, {node.pe, 1, 1}};
  for (int slot = 0; slot < FIRST_FREE_SLOT; slot++) {
    team_retain(&teams[slot]);
    if (!fill(&teams[slot], &(plan_t){members[slot]})) return SHMEMX_ERR_NO_MEMORY;
    complete(&teams[slot]);
  }
  return SHMEMX_SUCCESS;
}

int team_open_across_nodes(const char *routine) {
  team_t *team = &teams[ACROSS_SLOT];
  if (references_to(team)) return SHMEMX_SUCCESS;
  int *pes = os_calloc((size_t)node.npes, sizeof *pes);
  if (!pes) return SHMEMX_ERR_NO_MEMORY;
  plan_t plan = {{0, 1, 0}, .pes = pes};
  team_gather(team_world, (call_t){routine, CALL_INIT, 0}, &team_shared->rank, sizeof(int));
  for (int pe = 0; pe < node.npes; pe++)
    if (memcmp(team_gathered(team_world, pe), &team_shared->rank, sizeof(int)) == 0)
      pes[plan.ranks.size++] = pe;
  team_retain(team);
  bool is_filled = fill(team, &plan);
  free(pes);
  if (is_filled) complete(team);
  return is_filled ? SHMEMX_SUCCESS : SHMEMX_ERR_NO_MEMORY;
}

bool team_is_predefined(const team_t *team) {
  return team_index(team) < FIRST_FREE_SLOT || team_index(team) == ACROSS_SLOT;
}

void teams_close(void) {
  for (team_t *team = teams; atomic_load_explicit(&team_count, memory_order_relaxed); team++)
    if (references_to(team)) forget(team);
}

/* A slot that is held for no whole team means that another thread is splitting too. If both just
 * moved up, they could push each other to the last slot. So each then leaps by a distance of its
 * own. */
static team_t *take_vacant_slot(uint64_t slot, uint64_t seed) {
  for (; slot < ACROSS_SLOT; slot++) {
    team_t *team = &teams[slot];
    int unused = 0;
    if (!references_to(team) &&
        atomic_compare_exchange_strong_explicit(&team->references, &unused, 1, memory_order_acquire,
                                                memory_order_relaxed))
      return team;
    if (!is_whole(team)) slot += digest_add(seed, slot) % LONGEST_LEAP;
  }
  return NULL;
}

/* Makes the team in the first vacant slot from `least` on. NULL leaves a cause. */
static team_t *claim_slot(const plan_t *plan, uint64_t least, uint64_t seed) {
  if (atomic_load_explicit(&team_count, memory_order_relaxed) >= MOST_TEAMS_OF_PE)
    return fail_because(NULL, "a PE can be in %d teams at most; destroy some",
                        MOST_TEAMS_OF_PE - FIRST_FREE_SLOT);
  team_t *team = take_vacant_slot(least, seed);
  if (!team)
    return fail_because(NULL,
                        "each of the %d slots for teams is taken on one of these PEs; "
                        "destroy some teams",
                        ACROSS_SLOT - FIRST_FREE_SLOT);
  if (fill(team, plan)) return team;
  forget(team);
  return NULL;
}

static uint64_t highest(const plan_t *plan, uint64_t value) {
  return plan->parent ? team_highest(plan->parent, plan->call, value)
                      : founders_highest(plan->founders, value);
}

/* Each member claims its first vacant slot. Those below the highest claim move up and try again,
 * until all hold the same slot. A lap that ends with none may have leapt over one. `name` tells
 * this call from other threads'. */
static bool make_team(const plan_t *plan, bool is_member, uint64_t name, team_t **made) {
  static const uint64_t MOVES = UINT64_MAX;
  team_t *team = NULL;
  uint64_t epoch = MOVES;
  int lap = 1;
  for (uint64_t slot = FIRST_FREE_SLOT; epoch == MOVES;) {
    uint64_t seed = digest_add(name, (uint64_t)lap);
    if (is_member && !team && !(team = claim_slot(plan, slot, seed)) && lap == MOST_LAPS)
      log_line(plan->call.routine, "%s", failure_cause());
    slot = highest(plan, team ? (uint64_t)team_index(team) : is_member ? MOST_TEAMS : 0);
    if (team && (uint64_t)team_index(team) != slot) {
      forget(team);
      team = NULL;
    }
    *made = team;
    if (slot == MOST_TEAMS) {
      if (lap++ == MOST_LAPS) return false;
      slot = FIRST_FREE_SLOT;
      continue;
    }
    /* Epochs only rise in a slot, so what its former team posted cannot pass for an arrival. */
    epoch = highest(plan, team ? node_barrier_last_epoch(team) : is_member ? MOVES : 0);
  }
  if (team) {
    team->epoch = epoch;
    complete(team);
  }
  return true;
}

bool team_split(team_t *parent, const char *routine, uint32_t arguments, members_t ranks,
                team_t **made) {
  RANGE(routine, 0);
  if (ranks.size == 1) ranks.stride = 1;
  plan_t plan = {ranks, parent, {routine, CALL_SPLIT, arguments}};
  TEAM_ENTER(parent, routine);
  return make_team(&plan, members_rank(ranks, parent->rank) >= 0, (uint64_t)team_index(parent),
                   made);
}

int team_create(const char *routine, const int *pes, int count, int tag, team_t **made) {
  RANGE(routine, 0);
  founders_t founders;
  plan_t plan = {{0, 1, count}, .call = {routine}, .pes = pes, .founders = &founders};
  int status = founders_open(&founders, routine, pes, count, tag);
  if (!status && !make_team(&plan, true, digest_add(founders.digest, (uint64_t)tag), made))
    status = fail_because(SHMEMX_ERR_NO_MEMORY, "one of the PEs has no room for another team");
  founders_close(&founders);
  return status;
}

team_t *team_take(team_t *team, const char *routine) {
  uintptr_t own = (uintptr_t)pthread_self();
  uintptr_t nobody = 0;
  if (atomic_load_explicit(&team->caller, memory_order_relaxed) == own) return NULL;
  if (!atomic_compare_exchange_strong_explicit(&team->caller, &nobody, own, memory_order_acquire,
                                               memory_order_relaxed)) {
    const char *other = atomic_load_explicit(&team->routine, memory_order_relaxed);
    job_fail(routine,
             "the team is busy, since another thread is in %s; give each thread a team of its own",
             other ? other : "a collective call");
  }
  atomic_store_explicit(&team->routine, routine, memory_order_relaxed);
  return team;
}

void team_retain(team_t *team) {
  atomic_fetch_add_explicit(&team->references, 1, memory_order_relaxed);
}

void team_release(team_t *team) {
  SHMEMI_ASSERT(references_to(team) > 0);
  if (references_to(team) > 1) {
    atomic_fetch_sub_explicit(&team->references, 1, memory_order_release);
    return;
  }
  node_barrier_last(team);
  forget(team);
}
