#include "collectives/group.h"

#include "base/wait.h"
#include "bootstrap/node.h"
#include "messages/client.h"
#include "rma/rma.h"
#include "team/node_barrier.h"

/* The words of a pSync. Each is SHMEM_SYNC_VALUE again when a call returns. */
enum { ARRIVED, OFFERED_SIZE, OFFERED_KEY, OFFERED_OFFSET, RELEASED = 8 };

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
  char copy[NODE_PAYLOAD_BYTES];
  if (size) rma_copy(group.call.routine, copy, data, size);
  team_gather(group.team, group.call, copy, size);
}

offer_t offer_of(const void *source, size_t size) {
  const segment_t *segment = size ? segment_find(source) : NULL;
  return segment ? (offer_t){size, segment->key, (uint64_t)((const char *)source - segment->base)}
                 : (offer_t){size, .offset = UINT64_MAX};
}

const void *offer_source(offer_t offer) {
  const segment_t *segment = segment_with_key(offer.segment_key);
  return segment && offer.offset < segment->size ? segment->base + offer.offset : NULL;
}

static void store_offer(group_t group, offer_t offer) {
  on_word(group, OFFERED_SIZE, group.rank, SHMEMI_ATOMIC_SWAP, offer.size);
  on_word(group, OFFERED_KEY, group.rank, SHMEMI_ATOMIC_SWAP, offer.segment_key);
  on_word(group, OFFERED_OFFSET, group.rank, SHMEMI_ATOMIC_SWAP, offer.offset);
}

void group_offer(group_t group, offer_t offer) {
  if (group.team) {
    team_gather(group.team, group.call, &offer, sizeof offer);
    return;
  }
  store_offer(group, offer);
  group_sync(group);
}

size_t group_offered_size(group_t group, int rank) {
  return group.team ? ((const offer_t *)team_gathered(group.team, rank))->size
                    : on_word(group, OFFERED_SIZE, rank, SHMEMI_ATOMIC_FETCH, 0);
}

const void *group_offered_source(group_t group, int rank) {
  if (group.team) return offer_source(*(const offer_t *)team_gathered(group.team, rank));
  return offer_source((offer_t){0, on_word(group, OFFERED_KEY, rank, SHMEMI_ATOMIC_FETCH, 0),
                                on_word(group, OFFERED_OFFSET, rank, SHMEMI_ATOMIC_FETCH, 0)});
}

void group_withdraw_offer(group_t group) {
  if (!group.team)
    store_offer(group, (offer_t){SHMEM_SYNC_VALUE, SHMEM_SYNC_VALUE, SHMEM_SYNC_VALUE});
}
