#include "collectives/across_nodes.h"

#include "team/node_barrier.h"

enum { HALF_RELAY = RELAY_BYTES / 2 };

static void node_sync(group_t group) {
  rma_complete(group.call.routine);
  node_barrier(group.team, group.call, NULL, 0);
}

/* A round on the node, in which one PE tells the others where its buffer lies. */
static const char *buffer_of(group_t group, int pe, const char *own) {
  team_t *team = group.team;
  location_t location = location_of(own);
  rma_complete(group.call.routine);
  node_barrier(team, group.call, &location, sizeof location);
  if (pe == node.pe) return own;
  memcpy(&location, node_barrier_payload(team, members_rank(team->near, pe)), sizeof location);
  return location_address(group.call.routine, location, pe);
}

void broadcast_across(group_t group, char *dest, const char *source, size_t size, int root,
                      bool receives) {
  team_t *team = group.team;
  const char *routine = group.call.routine;
  int root_pe = group_pe(group, root);
  bool has_root = node_holds(root_pe);
  bool leads = team->near_rank == 0;
  if (has_root && size) source = buffer_of(group, root_pe, source);
  int root_node = (int)team_highest(
      team, group.call, leads && has_root ? (uint64_t)leaders_own_node(team->leaders) : 0);

  for (size_t done = 0; leads && done < size; done += RELAY_BYTES) {
    size_t part = shmemi_min(RELAY_BYTES, size - done);
    if (has_root) rma_get(routine, team->relay, source + done, part, root_pe);
    leaders_broadcast(team->leaders, team->relay, part, root_node);
    if (receives) rma_copy(routine, dest + done, team->relay, part);
  }
  if (!has_root && size) source = buffer_of(group, team->near.start, dest);
  if (receives && !leads)
    fetch_now(routine, dest, source, size, has_root ? root_pe : team->near.start);
  node_sync(group);
}

/* Returns the result for these bytes of every PE's source. The relay's first half holds the running
 * total, and its second half the data on its way. */
static const void *reduce_part(group_t group, const char *source, size_t size,
                               const combine_t *combine) {
  team_t *team = group.team;
  const char *routine = group.call.routine;
  char *fetched = team->relay + HALF_RELAY;
  size_t total_size = combine_total_size(combine, size);
  size_t whole_units = shmemi_round_up(total_size, LEADERS_UNIT);
  memset(team->relay + total_size, 0, whole_units - total_size);
  for (int rank = 0; rank < team->near.size; rank++) {
    int pe = members_pe(team->near, rank);
    const void *more = rma_view(routine, source, size, pe);
    if (!more) rma_get(routine, fetched, source, size, pe);
    combine_accumulate(combine, team->relay, more ? more : fetched, size, rank == 0);
  }
  leaders_reduce(team->leaders, team->relay, whole_units, combine->apply);
  return combine_result(combine, team->relay, fetched, size, group.members.size);
}

void reduce_across(group_t group, char *dest, const char *source, size_t size,
                   const combine_t *combine) {
  team_t *team = group.team;
  size_t most = HALF_RELAY / combine_total_size(combine, 1);
  for (size_t done = 0; team->near_rank == 0 && done < size; done += most) {
    size_t part = shmemi_min(most, size - done);
    const void *result = reduce_part(group, source + done, part, combine);
    for (int rank = 0; rank < team->near.size; rank++)
      rma_put(group.call.routine, dest + done, result, part, members_pe(team->near, rank));
  }
  node_sync(group);
}

static bool node_shares(group_t group, const char *dest) {
  location_t own = location_of(dest);
  bool shares = own.segment_key && group.team->near.size > 1;
  node_barrier(group.team, group.call, &own, sizeof own);
  for (int rank = 0; rank < group.team->near.size; rank++)
    shares &= memcmp(node_barrier_payload(group.team, rank), &own, sizeof own) == 0;
  return shares;
}

/* The PEs of a node take turns to fetch a part. Then they copy the rest from each other. */
bool collect_across(const offers_t *offers, fetches_t *fetches, char *dest) {
  group_t group = offers->group;
  members_t near = group.team->near;
  if (!node_shares(group, dest)) return false;
  for (int is_second = 0; is_second < 2; is_second++) {
    char *place = dest;
    for (int rank = 0; rank < group.members.size; rank++) {
      size_t part = offer_of(offers, rank).size;
      int pe = group_pe(group, rank);
      int fetcher = node_holds(pe) ? pe : members_pe(near, rank % near.size);
      if (part && !is_second && fetcher == node.pe)
        fetches_add(fetches, place, offered_source(offers, rank), part, pe);
      if (is_second && fetcher != node.pe) fetches_add(fetches, place, place, part, fetcher);
      place += part;
    }
    if (is_second) break;
    fetches_complete(fetches);
    node_sync(group);
  }
  return true;
}
