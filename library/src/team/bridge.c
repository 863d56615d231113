#include "team/bridge.h"

#include <slabshmem/arch/portable.h>
#include <stdlib.h>
#include <string.h>

#include "base/os.h"
#include "bootstrap/node.h"

enum {
  SCRATCH_BYTES = 256 << 10,
  SPLIT_FROM_BYTES = 32 << 10, /* where a reduction's bytes cost more than its messages */
  NOBODY = -1
};

_Static_assert(FIRST_TEAM_TAG + MOST_TEAMS <= FIRST_BULK_TAG, "each team has a tag");

/* One mapping, of which only the pages in use cost memory. */
struct bridge {
  members_t members;
  int tag;
  int nodes, own_node;
  alignas(BRIDGE_UNIT) char scratch[SCRATCH_BYTES];
  int leaders[]; /* their PE numbers, by node */
};

static size_t bridge_bytes(members_t members) {
  return sizeof(bridge_t) + (size_t)members.size * sizeof(int);
}

static bool find_leaders(bridge_t *bridge) {
  bool *has_leader = os_calloc((size_t)node.npes, sizeof *has_leader);
  if (!has_leader) return false;
  for (int rank = 0; rank < bridge->members.size; rank++) {
    int pe = members_pe(bridge->members, rank);
    if (has_leader[node.node_of[pe]]) continue;
    has_leader[node.node_of[pe]] = true;
    if (node_holds(pe)) bridge->own_node = bridge->nodes;
    bridge->leaders[bridge->nodes++] = pe;
  }
  free(has_leader);
  return true;
}

bridge_t *bridge_create(members_t members, int slot) {
  bridge_t *bridge = os_map_private(bridge_bytes(members));
  if (!bridge) return NULL;
  bridge->members = members;
  bridge->tag = FIRST_TEAM_TAG + slot;
  if (find_leaders(bridge)) return bridge;
  bridge_destroy(bridge);
  return NULL;
}

void bridge_destroy(bridge_t *bridge) {
  if (bridge) os_unmap(bridge, bridge_bytes(bridge->members));
}

int bridge_nodes(const bridge_t *bridge) { return bridge->nodes; }
int bridge_own_node(const bridge_t *bridge) { return bridge->own_node; }

static int leader_at(const bridge_t *bridge, int distance) {
  SHMEMI_ASSERT(bridge->leaders[bridge->own_node] == node.pe);
  return bridge->leaders[(bridge->own_node + bridge->nodes + distance) % bridge->nodes];
}

/* Sends to one PE while it receives from another. Either may be NOBODY. */
static void swap(const bridge_t *bridge, int to, const void *own, size_t own_size, int from,
                 void *other, size_t other_size) {
  net_transfer_t sending = {0};
  if (to != NOBODY) sending = node.network->send(to, bridge->tag, own, own_size);
  if (from != NOBODY) node_await(node.network->receive(from, bridge->tag, other, other_size), from);
  if (to != NOBODY) node_await(sending, to);
}

static void send_to(const bridge_t *bridge, int pe, const void *bytes, size_t size) {
  swap(bridge, pe, bytes, size, NOBODY, NULL, 0);
}

static void receive_from(const bridge_t *bridge, int pe, void *bytes, size_t size) {
  swap(bridge, NOBODY, NULL, 0, pe, bytes, size);
}

void bridge_shift(bridge_t *bridge, int distance, const void *own, void *other, size_t size) {
  swap(bridge, leader_at(bridge, distance), own, size, leader_at(bridge, -distance), other, size);
}

void bridge_send(bridge_t *bridge, int distance, const void *bytes, size_t size) {
  net_transfer_t transfer =
      node.network->send(leader_at(bridge, distance), bridge->tag, bytes, size);
  node.network->abandon(&transfer);
}

void bridge_receive(bridge_t *bridge, int distance, void *bytes, size_t size) {
  receive_from(bridge, leader_at(bridge, -distance), bytes, size);
}

/* Bruck's algorithm: each round doubles what a PE holds. */
void bridge_gather(bridge_t *bridge, void *all, size_t size) {
  int count = bridge->members.size;
  int rank = members_rank(bridge->members, node.pe);
  for (int held = 1; held < count; held *= 2) {
    size_t part = size * (size_t)(held < count - held ? held : count - held);
    swap(bridge, members_pe(bridge->members, (rank + count - held) % count), all, part,
         members_pe(bridge->members, (rank + held) % count), (char *)all + size * (size_t)held,
         part);
  }
}

/* A binomial tree: each round doubles the leaders that have the bytes. */
void bridge_broadcast(bridge_t *bridge, void *bytes, size_t size, int root_node) {
  int from_root = (bridge->own_node + bridge->nodes - root_node) % bridge->nodes;
  for (int holders = 1; holders < bridge->nodes; holders *= 2) {
    if (from_root < holders && from_root + holders < bridge->nodes)
      send_to(bridge, leader_at(bridge, holders), bytes, size);
    else if (from_root >= holders && from_root < 2 * holders)
      bridge_receive(bridge, holders, bytes, size);
  }
}

/* Recursive doubling among the first `count` leaders, a power of two. Both partners put the lower
 * node's operand first, since the order can decide between NaNs, or between the two zeros. */
static void reduce_whole(bridge_t *bridge, int count, char *bytes, size_t size,
                         bridge_combine_t combine) {
  for (int bit = 1; bit < count; bit *= 2) {
    int partner = bridge->leaders[bridge->own_node ^ bit];
    swap(bridge, partner, bytes, size, partner, bridge->scratch, size);
    if (bridge->own_node & bit) {
      combine(bridge->scratch, bytes, size);
      memcpy(bytes, bridge->scratch, size);
    } else {
      combine(bytes, bridge->scratch, size);
    }
  }
}

/* Rabenseifner's algorithm. Two partners each take one half, reduce it among the leaders that took
 * the same half, and then swap results. A leader sends twice the size, however many there are. */
static void reduce_in_halves(bridge_t *bridge, int count, char *bytes, size_t size,
                             bridge_combine_t combine) {
  if (count <= 2 || size < SPLIT_FROM_BYTES) {
    reduce_whole(bridge, count, bytes, size, combine);
    return;
  }
  int bit = count / 2;
  int partner = bridge->leaders[bridge->own_node ^ bit];
  size_t lower = size / 2 / BRIDGE_UNIT * BRIDGE_UNIT;
  bool keeps_upper = bridge->own_node & bit;
  char *kept = keeps_upper ? bytes + lower : bytes;
  char *given = keeps_upper ? bytes : bytes + lower;
  size_t kept_size = keeps_upper ? size - lower : lower;
  swap(bridge, partner, given, size - kept_size, partner, bridge->scratch, kept_size);
  combine(kept, bridge->scratch, kept_size);
  reduce_in_halves(bridge, bit, kept, kept_size, combine);
  swap(bridge, partner, kept, kept_size, partner, given, size - kept_size);
}

/* Each leader beyond the largest power of two lets one of the first stand in for it. */
static void reduce_piece(bridge_t *bridge, char *bytes, size_t size, bridge_combine_t combine) {
  int count = 1 << (31 - __builtin_clz((unsigned)bridge->nodes));
  int own = bridge->own_node;
  if (own >= count) {
    send_to(bridge, bridge->leaders[own - count], bytes, size);
    receive_from(bridge, bridge->leaders[own - count], bytes, size);
    return;
  }
  bool stands_in = own + count < bridge->nodes;
  if (stands_in) {
    receive_from(bridge, bridge->leaders[own + count], bridge->scratch, size);
    combine(bytes, bridge->scratch, size);
  }
  reduce_in_halves(bridge, count, bytes, size, combine);
  if (stands_in) send_to(bridge, bridge->leaders[own + count], bytes, size);
}

void bridge_reduce(bridge_t *bridge, void *bytes, size_t size, bridge_combine_t combine) {
  SHMEMI_ASSERT(size % BRIDGE_UNIT == 0);
  for (size_t done = 0; done < size; done += SCRATCH_BYTES)
    reduce_piece(bridge, (char *)bytes + done, shmemi_min(SCRATCH_BYTES, size - done), combine);
}
