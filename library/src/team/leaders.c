#include "team/leaders.h"

#include <stdlib.h>

#include "base/system/os.h"
#include "bootstrap/node.h"
#include "team/envelope.h"

_Static_assert(FIRST_TEAM_TAG + CALL_ORIGINS * MOST_TEAMS <= FIRST_BULK_TAG, "each team has tags");

/* One mapping, of which only the pages in use cost memory. */
static size_t leaders_bytes(members_t members) {
  return sizeof(leaders_t) + (3 * (size_t)members.size + 1) * sizeof(int) + ENVELOPE_BYTES + 8;
}

/* A counting sort of the ranks by node. Meanwhile `seats` holds each rank's node. */
static bool seat_members(leaders_t *leaders) {
  int *numbers = os_calloc((size_t)node.npes, sizeof *numbers); /* plus 1, by a node's lowest PE */
  int *first = leaders->first_seats;
  int count = leaders->members.size;
  if (!numbers) return false;
  for (int rank = 0; rank < count; rank++) {
    int *number = &numbers[node.node_of[members_pe(leaders->members, rank)]];
    if (!*number) *number = ++leaders->nodes;
    leaders->seats[rank] = *number - 1;
    first[*number - 1]++;
  }
  leaders->own_node = numbers[node.node_of[node.pe]] - 1;
  free(numbers);

  leaders->fewest = count;
  for (int i = 0; i < leaders->nodes; i++) {
    if (first[i] < leaders->fewest) leaders->fewest = first[i];
    if (first[i] > leaders->most) leaders->most = first[i];
    if (i) first[i] += first[i - 1];
  }
  first[leaders->nodes] = count;
  for (int rank = count - 1; rank >= 0; rank--) {
    leaders->seats[rank] = --first[leaders->seats[rank]];
    leaders->ranks[leaders->seats[rank]] = rank;
  }
  return true;
}

leaders_t *leaders_create(members_t members, int slot) {
  leaders_t *leaders = os_map_private(leaders_bytes(members));
  if (!leaders) return NULL;
  leaders->members = members;
  leaders->tag = FIRST_TEAM_TAG + CALL_ORIGINS * slot;
  leaders->ranks = (int *)(leaders + 1);
  leaders->seats = leaders->ranks + members.size;
  leaders->first_seats = leaders->seats + members.size;
  leaders->inbound =
      (char *)shmemi_round_up((uintptr_t)(leaders->first_seats + members.size + 1), 8);
  if (seat_members(leaders)) return leaders;
  leaders_destroy(leaders);
  return NULL;
}

void leaders_destroy(leaders_t *leaders) {
  if (leaders) os_unmap(leaders, leaders_bytes(leaders->members));
}

int leaders_rank_at(const leaders_t *leaders, int distance) {
  int other = (leaders->own_node + leaders->nodes + distance) % leaders->nodes;
  return leaders->ranks[leaders->first_seats[other]];
}

static int leader_at(const leaders_t *leaders, int distance) {
  return members_pe(leaders->members, leaders_rank_at(leaders, distance));
}

/* Sends to one PE while it receives from another. */
static void swap(const leaders_t *leaders, int to, const void *own, size_t own_size, int from,
                 void *other, size_t other_size) {
  net_transfer_t sending = node.network->send(to, leaders->tag, own, own_size);
  node_await(node.network->receive(from, leaders->tag, other, other_size), from);
  node_await(sending, to);
}

const void *leaders_shift(leaders_t *leaders, int distance, const void *own, size_t size) {
  swap(leaders, leader_at(leaders, -distance), own, size, leader_at(leaders, distance),
       leaders->inbound, ENVELOPE_BYTES);
  return leaders->inbound;
}

void leaders_send(leaders_t *leaders, int distance, const void *own, size_t size) {
  net_transfer_t transfer =
      node.network->send(leader_at(leaders, -distance), leaders->tag, own, size);
  node.network->abandon(&transfer);
}

void leaders_receive(leaders_t *leaders, int distance) {
  int pe = leader_at(leaders, distance);
  node_await(node.network->receive(pe, leaders->tag, leaders->inbound, ENVELOPE_BYTES), pe);
}

/* Bruck's algorithm: each round doubles what a PE holds. */
void leaders_gather(leaders_t *leaders, void *all, size_t size) {
  int count = leaders->members.size;
  int rank = members_rank(leaders->members, node.pe);
  for (int held = 1; held < count; held *= 2) {
    size_t part = size * (size_t)(held < count - held ? held : count - held);
    swap(leaders, members_pe(leaders->members, (rank + count - held) % count), all, part,
         members_pe(leaders->members, (rank + held) % count), (char *)all + size * (size_t)held,
         part);
  }
}
