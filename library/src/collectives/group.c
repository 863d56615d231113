#include "collectives/group.h"

#include "base/wait.h"
#include "bootstrap/node.h"
#include "messages/client.h"
#include "process/ending.h"
#include "rma/rma.h"
#include "team/node_barrier.h"

/* The words of a pSync. Each is SHMEM_SYNC_VALUE again when a call returns. */
enum { ARRIVED, CALL, GATHERED, RELEASED = 8 };
enum { GATHERED_WORDS = BARRIER_PAYLOAD_BYTES / sizeof(long) };

/* ARRIVED and RELEASED count in their low bits. The rest adds up the PEs' digests. */
enum { COUNT_BITS = 24 };

/* A PE that waits long marks its RELEASED, so that the first PE can name those that are absent. */
static const uint64_t IS_WAITING = (uint64_t)1 << 63;

static bool has_counted(uint64_t word, uint64_t count) { return word % (1 << COUNT_BITS) == count; }

static uint64_t on_word(group_t group, int word, int rank, shmemi_atomic_op_t op, uint64_t value) {
  atomic_t atomic = {.value = value, .op = op, .width = sizeof(long)};
  return rma_atomic(group.call.routine, group.psync + word, atomic, group_pe(group, rank));
}

/* The first PE waits for all others, and they for it. */
static void require_partners(group_t group, int word, uint64_t value) {
  for (int rank = group.rank ? 0 : 1; rank < (group.rank ? 1 : group.members.size); rank++) {
    int pe = group_pe(group, rank);
    pe_state_t state = node_holds(pe) ? node_pe_control(pe)->state : remote_state(pe);
    if (state != PE_ACTIVE &&
        !has_counted(on_word(group, word, group.rank, SHMEMI_ATOMIC_FETCH, 0), value))
      barrier_refuse_leaver(group.call, pe, state);
  }
}

static void describe_absent(const waiter_t *waiter, wait_text_t *text) {
  const group_t *group = waiter->subject;
  if (group->rank) wait_text_add_pe(text, group_pe(*group, 0));
  for (int rank = 1; !group->rank && rank < group->members.size; rank++)
    if (!(on_word(*group, RELEASED, rank, SHMEMI_ATOMIC_FETCH, 0) & IS_WAITING))
      wait_text_add_pe(text, group_pe(*group, rank));
}

static uint64_t await_and_clear(group_t group, int word, uint64_t value) {
  enum { STEPS_BETWEEN_LOOKS = 256, LONG_WAIT_NS = 100000000 };
  waiter_t waiter = {&node.progress, .describe = describe_absent, .subject = &group};
  uint64_t since = 0;
  wait_set_routine(group.call.routine);
  for (unsigned steps = 1;
       !has_counted(on_word(group, word, group.rank, SHMEMI_ATOMIC_FETCH, 0), value);
       steps += wait_step(&waiter)) {
    if (steps % STEPS_BETWEEN_LOOKS) continue;
    if (!since && group.rank) on_word(group, word, group.rank, SHMEMI_ATOMIC_OR, IS_WAITING);
    if (!since) since = clock_ns();
    if (clock_ns() - since > LONG_WAIT_NS) require_partners(group, word, value);
  }
  return on_word(group, word, group.rank, SHMEMI_ATOMIC_SWAP, SHMEM_SYNC_VALUE);
}

/* An active set's barrier. Returns whether all PEs passed the same digest. */
static bool set_barrier(group_t group, uint64_t digest) {
  uint64_t arrival = digest << COUNT_BITS | 1;
  uint64_t others = (uint64_t)group.members.size - 1;
  if (group.rank) {
    on_word(group, ARRIVED, 0, SHMEMI_ATOMIC_ADD, arrival);
    return (await_and_clear(group, RELEASED, 1) & ~IS_WAITING) == 1;
  }
  bool differs = await_and_clear(group, ARRIVED, others) != others * arrival;
  for (int rank = 1; rank < group.members.size; rank++)
    on_word(group, RELEASED, rank, SHMEMI_ATOMIC_SET, (uint64_t)differs << COUNT_BITS | 1);
  return !differs;
}

void group_sync(group_t group) {
  if (group.team)
    team_sync(group.team, group.call);
  else
    set_barrier(group, 0);
}

bool group_agree(group_t group, const void *data, size_t size) {
  if (group.team) return team_agree(group.team, group.call, data, size);
  uint64_t digest = call_identity(group.call);
  for (size_t i = 0; i < size; i++) digest = digest_add(digest, ((const unsigned char *)data)[i]);
  return set_barrier(group, digest);
}

void group_carry(group_t group, const void *data, size_t size) {
  char copy[NODE_PAYLOAD_BYTES];
  if (size) rma_copy(group.call.routine, copy, data, size);
  team_gather(group.team, group.call, copy, size);
}

void group_gather(group_t group, const void *words, size_t size) {
  if (group.team) {
    team_gather(group.team, group.call, words, size);
    return;
  }
  for (size_t i = 0; i < size / sizeof(long); i++)
    on_word(group, GATHERED + (int)i, group.rank, SHMEMI_ATOMIC_SWAP, ((const uint64_t *)words)[i]);
  on_word(group, CALL, group.rank, SHMEMI_ATOMIC_SWAP, call_identity(group.call));
  if (group_agree(group, NULL, 0)) return;
  for (int rank = 0; rank < group.members.size; rank++)
    if (on_word(group, CALL, rank, SHMEMI_ATOMIC_FETCH, 0) != call_identity(group.call))
      job_fail(group.call.routine,
               "PE %d has made another call, or passed another type or size; all PEs of an active "
               "set must make the same collective calls",
               group_pe(group, rank));
}

void group_gathered(const group_t *group, int rank, void *words, size_t size) {
  if (group->team)
    memcpy(words, team_gathered(group->team, rank), size);
  else
    rma_get(group->call.routine, words, group->psync + GATHERED, size, group_pe(*group, rank));
}

void group_clear_gathered(group_t group) {
  for (int word = CALL; !group.team && word < GATHERED + GATHERED_WORDS; word++)
    on_word(group, word, group.rank, SHMEMI_ATOMIC_SWAP, SHMEM_SYNC_VALUE);
}
