/* The algorithms in messages of broadcast, collect and alltoall. */
#include "collectives/by_messages.h"

/* A team on one node has no list of seats. */
static int rank_in_seat(const team_t *team, int seat) {
  return team->leaders ? team->leaders->ranks[seat] : seat;
}

static int seat_of(const team_t *team, int rank) {
  return team->leaders ? team->leaders->seats[rank] : rank;
}

/* This PE's place in a tree, by ranks. */
typedef struct {
  int parent; /* -1 for the root */
  int count;
  int children[4];
} tree_t;

/* The same by indices, among `size` of which `root` is the first. A chain has each send the data
 * once, which suits a few, or a pipeline that stays full. Otherwise each has two children. */
static tree_t tree_among(int size, int own, int root, size_t bytes) {
  enum { MOST_IN_CHAIN = 4 };
  int fan = size <= MOST_IN_CHAIN || bytes / STAGE_BYTES >= (size_t)size ? 1 : 2;
  int place = (own + size - root) % size;
  tree_t tree = {place ? ((place - 1) / fan + root) % size : -1};
  for (int child = fan * place + 1; child <= fan * place + fan && child < size; child++)
    tree.children[tree.count++] = (child + root) % size;
  return tree;
}

/* Adds the PEs of this node, whose data comes from the one of this near rank. */
static void add_node(const team_t *team, tree_t *tree, int head, size_t bytes) {
  int first = seat_of(team, team->rank) - team->near_rank;
  tree_t near = tree_among(team->near.size, team->near_rank, head, bytes);
  if (near.parent >= 0) tree->parent = rank_in_seat(team, first + near.parent);
  for (int i = 0; i < near.count; i++)
    tree->children[tree->count++] = rank_in_seat(team, first + near.children[i]);
}

/* Each stage goes on to the children while the next ones arrive. Between two PEs, none needs to. */
static void pass_down(exchange_t *exchange, tree_t tree, buffer_t dest, buffer_t source,
                      size_t size) {
  enum { AHEAD = 2 };
  size_t step = exchange->size == 2 ? size : STAGE_BYTES;
  size_t lag = tree.parent < 0 ? 0 : AHEAD * step;
  mark_t marks[AHEAD] = {0};
  for (size_t at = 0; at < size + lag; at += step) {
    exchange_await(exchange, marks[at / step % AHEAD]);
    if (lag && at < size)
      exchange_receive(exchange, tree.parent, buffer_at(dest, at), shmemi_min(step, size - at));
    for (int i = 0; at >= lag && i < tree.count; i++)
      exchange_send(exchange, tree.children[i], buffer_at(lag ? dest : source, at - lag),
                    shmemi_min(step, size - (at - lag)));
    marks[at / step % AHEAD] = exchange->started;
    if (!lag && !at) exchange_keep(exchange, dest, source, size);
  }
  exchange_finish(exchange);
}

static int node_of_seat(const leaders_t *leaders, int seat) {
  int low = 0;
  for (int high = leaders->nodes; high - low > 1;) {
    int middle = (low + high) / 2;
    *(leaders->first_seats[middle] <= seat ? &low : &high) = middle;
  }
  return low;
}

/* The data crosses to each node once, to its leader. The root speaks for its own node. */
void broadcast_in_tree(exchange_t *exchange, buffer_t dest, buffer_t source, size_t size,
                       int root) {
  const team_t *team = exchange->team;
  const leaders_t *leaders = team->leaders;
  int root_pe = team_pe(team, root);
  int head = node_holds(root_pe) ? members_rank(team->near, root_pe) : 0;
  tree_t tree = {-1};
  if (leaders && team->near_rank == head) {
    int root_node = node_of_seat(leaders, leaders->seats[root]);
    tree = tree_among(leaders->nodes, leaders->own_node, root_node, size);
    if (tree.parent >= 0)
      tree.parent =
          tree.parent == root_node ? root : leaders->ranks[leaders->first_seats[tree.parent]];
    for (int i = 0; i < tree.count; i++)
      tree.children[i] = leaders->ranks[leaders->first_seats[tree.children[i]]];
  }
  add_node(team, &tree, head, size);
  exchange_compare(exchange, first_step_of_chain(exchange, root));
  pass_down(exchange, tree, dest, source, size);
}

/* The seats on so many nodes, from the one that is `distance` on, wrapping round. */
static size_t seats_on(const leaders_t *leaders, int distance, int nodes) {
  int from = (leaders->own_node + distance) % leaders->nodes;
  int to = from + nodes;
  int end = to <= leaders->nodes
                ? leaders->first_seats[to]
                : leaders->members.size + leaders->first_seats[to - leaders->nodes];
  return (size_t)(end - leaders->first_seats[from]);
}

/* Gives a leader the blocks of all seats, from its own on. In Bruck's algorithm, each round doubles
 * the nodes whose blocks it holds. */
static void gather_at_leader(exchange_t *exchange, buffer_t held, buffer_t source, size_t size) {
  const team_t *team = exchange->team;
  const leaders_t *leaders = team->leaders;
  int seat = seat_of(team, team->rank);
  buffer_copy(held, source, size);
  for (int i = 1; i < team->near.size; i++)
    exchange_receive(exchange, rank_in_seat(team, seat + i), buffer_at(held, (size_t)i * size),
                     size);
  if (team->near.size > 1) exchange_finish(exchange);
  for (int nodes = 1; leaders && nodes < leaders->nodes; nodes *= 2) {
    int more = nodes < leaders->nodes - nodes ? nodes : leaders->nodes - nodes;
    exchange_send(exchange, leaders_rank_at(leaders, -nodes), held,
                  seats_on(leaders, 0, more) * size);
    exchange_receive(exchange, leaders_rank_at(leaders, nodes),
                     buffer_at(held, seats_on(leaders, 0, nodes) * size),
                     seats_on(leaders, nodes, more) * size);
    exchange_finish(exchange);
  }
}

void gather_by_doubling(exchange_t *exchange, buffer_t dest, buffer_t source, size_t size) {
  const team_t *team = exchange->team;
  size_t total = (size_t)exchange->size * size;
  int seat = seat_of(team, team->rank);
  tree_t tree = {-1};
  if (team->near.size > 1) add_node(team, &tree, 0, total);
  exchange_compare(exchange, SHIFTS);
  if (team->near_rank) {
    exchange_send(exchange, rank_in_seat(team, seat - team->near_rank), source, size);
    pass_down(exchange, tree, dest, dest, total);
    return;
  }
  ROOM(held, exchange->caller, 2 * total);
  buffer_t sorted = dest.reach <= REACH_CPU ? dest : own_buffer(held + total);
  gather_at_leader(exchange, own_buffer(held), source, size);
  for (int i = 0; i < exchange->size; i++)
    memcpy(sorted.bytes + (size_t)rank_in_seat(team, (seat + i) % exchange->size) * size,
           held + (size_t)i * size, size);
  if (tree.count)
    pass_down(exchange, tree, dest, sorted, total);
  else
    buffer_copy(dest, sorted, total);
}

/* The ring goes node by node, so each block crosses to each node once. */
void gather_in_ring(exchange_t *exchange, blocks_t dest, buffer_t source) {
  const team_t *team = exchange->team;
  int count = exchange->size;
  int seat = seat_of(team, team->rank);
  for (int step = 0; step < count - 1; step++) {
    int passed = rank_in_seat(team, (seat + step) % count);
    int coming = rank_in_seat(team, (seat + step + 1) % count);
    exchange_receive(exchange, rank_in_seat(team, (seat + 1) % count), block_of(dest, coming),
                     block_size(dest, coming));
    exchange_send(exchange, rank_in_seat(team, (seat + count - 1) % count),
                  step ? block_of(dest, passed) : source, block_size(dest, passed));
    if (!step) exchange_keep(exchange, block_of(dest, passed), source, block_size(dest, passed));
    exchange_finish(exchange);
  }
}

/* Copies the blocks whose index has this bit to the front of `packed`, or back. Returns their size.
 */
static size_t pack(char *blocks, char *packed, int count, size_t size, int bit, bool unpacks) {
  size_t used = 0;
  for (int i = bit; i < count; i = (i + 1) | bit, used += size) {
    char *block = blocks + (size_t)i * size;
    memcpy(unpacks ? block : packed + used, unpacks ? packed + used : block, size);
  }
  return used;
}

/* Bruck's algorithm. Block i has i ranks to go back, and takes one step for each bit of i. */
void alltoall_by_doubling(exchange_t *exchange, buffer_t dest, buffer_t source, size_t size) {
  int count = exchange->size;
  size_t total = (size_t)count * size;
  ROOM(blocks, exchange->caller, 3 * total);
  char *leaving = blocks + total;
  char *coming = leaving + total;
  const char *given = buffer_view(source, total, coming);
  for (int i = 0; i < count; i++)
    memcpy(blocks + (size_t)i * size, given + (size_t)rank_after(exchange, -i) * size, size);
  exchange_compare(exchange, SHIFTS);
  for (int bit = 1; bit < count; bit *= 2) {
    size_t used = pack(blocks, leaving, count, size, bit, false);
    exchange_send(exchange, rank_after(exchange, -bit), own_buffer(leaving), used);
    exchange_receive(exchange, rank_after(exchange, bit), own_buffer(coming), used);
    exchange_finish(exchange);
    pack(blocks, coming, count, size, bit, true);
  }
  for (int i = 0; i < count; i++)
    memcpy(coming + (size_t)rank_after(exchange, i) * size, blocks + (size_t)i * size, size);
  buffer_copy(dest, own_buffer(coming), total);
}

/* Each PE has messages under way with a few others, and no two start with the same. */
void alltoall_in_pairs(exchange_t *exchange, blocks_t dest, blocks_t source) {
  mark_t marks[RADIX] = {0};
  for (int step = 1; step < exchange->size; step++) {
    int from = rank_after(exchange, step);
    int to = rank_after(exchange, -step);
    exchange_await(exchange, marks[step % RADIX]);
    exchange_receive(exchange, from, block_of(dest, from), block_size(dest, from));
    exchange_send(exchange, to, block_of(source, to), block_size(source, to));
    marks[step % RADIX] = exchange->started;
  }
  int own = exchange->rank;
  exchange_keep(exchange, block_of(dest, own), block_of(source, own), block_size(dest, own));
  exchange_finish(exchange);
}
