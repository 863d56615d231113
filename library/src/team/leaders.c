#include "team/leaders.h"

#include <slabshmem/arch/portable.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/os.h"
#include "bootstrap/node.h"

enum {
  SCRATCH_BYTES = 256 << 10,
  SPLIT_FROM_BYTES = 32 << 10, /* where a reduction's bytes cost more than its messages */
  NOBODY = -1
};

_Static_assert(FIRST_TEAM_TAG + MOST_TEAMS <= FIRST_BULK_TAG, "each team has a tag");

/* One mapping, of which only the pages in use cost memory. */
struct leaders {
  members_t members;
  int tag;
  int nodes, own_node;
  alignas(LEADERS_UNIT) char scratch[SCRATCH_BYTES];
  int pes[]; /* by node */
};

static size_t leaders_bytes(members_t members) {
  return sizeof(leaders_t) + (size_t)members.size * sizeof(int);
}

static bool find_leaders(leaders_t *leaders) {
  bool *has_leader = os_calloc((size_t)node.npes, sizeof *has_leader);
  if (!has_leader) return false;
  for (int rank = 0; rank < leaders->members.size; rank++) {
    int pe = members_pe(leaders->members, rank);
    if (has_leader[node.node_of[pe]]) continue;
    has_leader[node.node_of[pe]] = true;
    if (node_holds(pe)) leaders->own_node = leaders->nodes;
    leaders->pes[leaders->nodes++] = pe;
  }
  free(has_leader);
  return true;
}

leaders_t *leaders_create(members_t members, int slot) {
  leaders_t *leaders = os_map_private(leaders_bytes(members));
  if (!leaders) return NULL;
  leaders->members = members;
  leaders->tag = FIRST_TEAM_TAG + slot;
  if (find_leaders(leaders)) return leaders;
  leaders_destroy(leaders);
  return NULL;
}

void leaders_destroy(leaders_t *leaders) {
  if (leaders) os_unmap(leaders, leaders_bytes(leaders->members));
}

int leaders_nodes(const leaders_t *leaders) { return leaders->nodes; }
int leaders_own_node(const leaders_t *leaders) { return leaders->own_node; }

static int leader_at(const leaders_t *leaders, int distance) {
  SHMEMI_ASSERT(leaders->pes[leaders->own_node] == node.pe);
  return leaders->pes[(leaders->own_node + leaders->nodes + distance) % leaders->nodes];
}

/* Sends to one PE while it receives from another. Either may be NOBODY. */
static void swap(const leaders_t *leaders, int to, const void *own, size_t own_size, int from,
                 void *other, size_t other_size) {
  net_transfer_t sending = {0};
  if (to != NOBODY) sending = node.network->send(to, leaders->tag, own, own_size);
  if (from != NOBODY)
    node_await(node.network->receive(from, leaders->tag, other, other_size), from);
  if (to != NOBODY) node_await(sending, to);
}

static void send_to(const leaders_t *leaders, int pe, const void *bytes, size_t size) {
  swap(leaders, pe, bytes, size, NOBODY, NULL, 0);
}

static void receive_from(const leaders_t *leaders, int pe, void *bytes, size_t size) {
  swap(leaders, NOBODY, NULL, 0, pe, bytes, size);
}

void leaders_shift(leaders_t *leaders, int distance, const void *own, void *other, size_t size) {
  swap(leaders, leader_at(leaders, distance), own, size, leader_at(leaders, -distance), other,
       size);
}

void leaders_send(leaders_t *leaders, int distance, const void *bytes, size_t size) {
  net_transfer_t transfer =
      node.network->send(leader_at(leaders, distance), leaders->tag, bytes, size);
  node.network->abandon(&transfer);
}

void leaders_receive(leaders_t *leaders, int distance, void *bytes, size_t size) {
  receive_from(leaders, leader_at(leaders, -distance), bytes, size);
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

/* A binomial tree: each round doubles the leaders that have the bytes. */
void leaders_broadcast(leaders_t *leaders, void *bytes, size_t size, int root_node) {
  int from_root = (leaders->own_node + leaders->nodes - root_node) % leaders->nodes;
  for (int holders = 1; holders < leaders->nodes; holders *= 2) {
    if (from_root < holders && from_root + holders < leaders->nodes)
      send_to(leaders, leader_at(leaders, holders), bytes, size);
    else if (from_root >= holders && from_root < 2 * holders)
      leaders_receive(leaders, holders, bytes, size);
  }
}

/* Recursive doubling among the first `count` leaders, a power of two. Both partners put the lower
 * node's operand first, since the order can decide between NaNs, or between the two zeros. */
static void reduce_whole(leaders_t *leaders, int count, char *bytes, size_t size,
                         leaders_combine_t combine) {
  for (int bit = 1; bit < count; bit *= 2) {
    int partner = leaders->pes[leaders->own_node ^ bit];
    swap(leaders, partner, bytes, size, partner, leaders->scratch, size);
    if (leaders->own_node & bit) {
      combine(leaders->scratch, bytes, size);
      memcpy(bytes, leaders->scratch, size);
    } else {
      combine(bytes, leaders->scratch, size);
    }
  }
}

/* Rabenseifner's algorithm. Two partners each take one half, reduce it among the leaders that took
 * the same half, and then swap results. A leader sends twice the size, however many there are. */
static void reduce_in_halves(leaders_t *leaders, int count, char *bytes, size_t size,
                             leaders_combine_t combine) {
  if (count <= 2 || size < SPLIT_FROM_BYTES) {
    reduce_whole(leaders, count, bytes, size, combine);
    return;
  }
  int bit = count / 2;
  int partner = leaders->pes[leaders->own_node ^ bit];
  size_t lower = size / 2 / LEADERS_UNIT * LEADERS_UNIT;
  bool keeps_upper = leaders->own_node & bit;
  char *kept = keeps_upper ? bytes + lower : bytes;
  char *given = keeps_upper ? bytes : bytes + lower;
  size_t kept_size = keeps_upper ? size - lower : lower;
  swap(leaders, partner, given, size - kept_size, partner, leaders->scratch, kept_size);
  combine(kept, leaders->scratch, kept_size);
  reduce_in_halves(leaders, bit, kept, kept_size, combine);
  swap(leaders, partner, kept, kept_size, partner, given, size - kept_size);
}

/* Each leader beyond the largest power of two lets one of the first stand in for it. */
static void reduce_piece(leaders_t *leaders, char *bytes, size_t size, leaders_combine_t combine) {
  int count = 1 << (31 - __builtin_clz((unsigned)leaders->nodes));
  int own = leaders->own_node;
  if (own >= count) {
    send_to(leaders, leaders->pes[own - count], bytes, size);
    receive_from(leaders, leaders->pes[own - count], bytes, size);
    return;
  }
  bool stands_in = own + count < leaders->nodes;
  if (stands_in) {
    receive_from(leaders, leaders->pes[own + count], leaders->scratch, size);
    combine(bytes, leaders->scratch, size);
  }
  reduce_in_halves(leaders, count, bytes, size, combine);
  if (stands_in) send_to(leaders, leaders->pes[own + count], bytes, size);
}

void leaders_reduce(leaders_t *leaders, void *bytes, size_t size, leaders_combine_t combine) {
  SHMEMI_ASSERT(size % LEADERS_UNIT == 0);
  for (size_t done = 0; done < size; done += SCRATCH_BYTES)
    reduce_piece(leaders, (char *)bytes + done, shmemi_min(SCRATCH_BYTES, size - done), combine);
}
