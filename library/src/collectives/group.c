#include "collectives/group.h"

#include "base/wait.h"
#include "bootstrap/node.h"
#include "rma/rma.h"
#include "team/node_barrier.h"
#include "transport/messages/client.h"

/* The words of a pSync. Each is SHMEM_SYNC_VALUE again when a call returns. */
enum { ARRIVED, NUMBER, RELEASED = 8 };

static uint64_t on_word(group_t group, int word, int rank, shmemi_atomic_op_t op, uint64_t value) {
  atomic_t atomic = {.value = value, .op = op, .width = sizeof(long)};
  return rma_atomic(group.call.routine, group.psync + word, atomic, group_pe(group, rank));
}

/* The first PE waits for all others, and they for it. */
static void require_partners(group_t group, int word, uint64_t value) {
  for (int rank = group.rank ? 0 : 1; rank < (group.rank ? 1 : group.members.size); rank++) {
    int pe = group_pe(group, rank);
    pe_state_t state = node_holds(pe) ? node_pe_control(pe)->state : remote_state(pe);
    if (state != PE_ACTIVE && on_word(group, word, group.rank, SHMEMI_ATOMIC_FETCH, 0) != value)
      barrier_refuse_leaver(group.call, pe, state);
  }
}

static void await_and_clear(group_t group, int word, uint64_t value) {
  enum { STEPS_BETWEEN_LOOKS = 256, LONG_WAIT_NS = 100000000 };
  waiter_t waiter = {&node.progress};
  uint64_t since = 0;
  for (unsigned steps = 1; on_word(group, word, group.rank, SHMEMI_ATOMIC_FETCH, 0) != value;
       steps += wait_step(&waiter)) {
    if (steps % STEPS_BETWEEN_LOOKS) continue;
    if (!since) since = clock_ns();
    if (clock_ns() - since > LONG_WAIT_NS) require_partners(group, word, value);
  }
  on_word(group, word, group.rank, SHMEMI_ATOMIC_SWAP, SHMEM_SYNC_VALUE);
}

void group_sync(group_t group) {
  if (group.team) {
    team_sync(group.team, group.call);
  } else if (group.rank) {
    on_word(group, ARRIVED, 0, SHMEMI_ATOMIC_ADD, 1);
    await_and_clear(group, RELEASED, 1);
  } else {
    await_and_clear(group, ARRIVED, (uint64_t)group.members.size - 1);
    for (int rank = 1; rank < group.members.size; rank++)
      on_word(group, RELEASED, rank, SHMEMI_ATOMIC_SET, 1);
  }
}

void group_carry(group_t group, const void *data, size_t size) {
  char copy[BARRIER_PAYLOAD_BYTES];
  if (size) rma_copy(group.call.routine, copy, data, size);
  team_gather(group.team, group.call, copy, size);
}

void group_show(group_t group, size_t number) {
  if (group.team) {
    team_gather(group.team, group.call, &number, sizeof number);
    return;
  }
  on_word(group, NUMBER, group.rank, SHMEMI_ATOMIC_SWAP, number);
  group_sync(group);
}

size_t group_shown(group_t group, int rank) {
  return group.team ? *(const size_t *)team_gathered(group.team, rank)
                    : on_word(group, NUMBER, rank, SHMEMI_ATOMIC_FETCH, 0);
}

void group_unshow(group_t group) {
  if (!group.team) on_word(group, NUMBER, group.rank, SHMEMI_ATOMIC_SWAP, SHMEM_SYNC_VALUE);
}
