#include "collectives/across_nodes.h"

#include "team/node_barrier.h"

enum { HALF_RELAY = RELAY_BYTES / 2 };

static void meet_on_node(group_t group) {
  rma_complete(group.call.routine);
  node_barrier(group.team, group.call, NULL, 0);
}

void broadcast_across(group_t group, char *dest, const char *source, size_t size, int root,
                      bool receives) {
  team_t *team = group.team;
  const char *routine = group.call.routine;
  int root_pe = group_pe(group, root);
  bool has_root = node_holds(root_pe);
  bool leads = team->near_rank == 0;
  if (has_root) {
    offer_t offer = offer_of(source, root_pe == node.pe ? size : 0);
    node_barrier(team, group.call, &offer, sizeof offer);
    if (!source)
      source = offer_source(
          *(const offer_t *)node_barrier_payload(team, members_rank(team->near, root_pe)));
  }
  int root_node = (int)team_highest(
      team, group.call, leads && has_root ? (uint64_t)bridge_own_node(team->bridge) : 0);

  for (size_t done = 0; leads && done < size; done += RELAY_BYTES) {
    size_t part = shmemi_min(RELAY_BYTES, size - done);
    if (has_root) rma_get(routine, team->relay, source + done, part, root_pe);
    bridge_broadcast(team->bridge, team->relay, part, root_node);
    if (receives) rma_copy(routine, dest + done, team->relay, part);
  }
  if (!has_root) meet_on_node(group);
  if (receives && !leads)
    fetch_now(routine, dest, has_root ? source : dest, size, has_root ? root_pe : team->near.start);
  meet_on_node(group);
}

/* Returns the result for these bytes of every PE's source. The relay's first half holds the running
 * total, and its second half the data on its way. */
static const void *reduce_part(group_t group, const char *source, size_t size,
                               const combine_t *combine) {
  team_t *team = group.team;
  const char *routine = group.call.routine;
  char *fetched = team->relay + HALF_RELAY;
  size_t total_size = combine_total_size(combine, size);
  size_t whole_units = shmemi_round_up(total_size, BRIDGE_UNIT);
  memset(team->relay + total_size, 0, whole_units - total_size);
  for (int rank = 0; rank < team->near.size; rank++) {
    int pe = members_pe(team->near, rank);
    const void *more = rma_view(routine, source, size, pe);
    if (!more) rma_get(routine, fetched, source, size, pe);
    combine_accumulate(combine, team->relay, more ? more : fetched, size, rank == 0);
  }
  bridge_reduce(team->bridge, team->relay, whole_units, combine->apply);
  return combine_result(combine, team->relay, fetched, size);
}

void reduce_across(group_t group, char *dest, const char *source, size_t size,
                   const combine_t *combine) {
  team_t *team = group.team;
  size_t most = HALF_RELAY / combine_total_size(combine, 1);
  group_sync(group);
  for (size_t done = 0; team->near_rank == 0 && done < size; done += most) {
    size_t part = shmemi_min(most, size - done);
    const void *result = reduce_part(group, source + done, part, combine);
    for (int rank = 0; rank < team->near.size; rank++)
      rma_put(group.call.routine, dest + done, result, part, members_pe(team->near, rank));
  }
  meet_on_node(group);
}

/* The PEs of a node take turns to fetch a part. Then they copy the rest from each other. */
void collect_across(group_t group, fetches_t *fetches, char *dest, const char *source,
                    size_t size) {
  team_t *team = group.team;
  for (int is_second = 0; is_second < 2; is_second++) {
    char *place = dest;
    for (int rank = 0; rank < group.members.size; rank++) {
      size_t part = size == SIZE_MAX ? group_offered_size(group, rank) : size;
      int fetcher = members_pe(team->near, rank % team->near.size);
      if (part && (fetcher != node.pe) == is_second)
        fetches_add(fetches, place, is_second ? place : source, part,
                    is_second ? fetcher : group_pe(group, rank));
      place += part;
    }
    if (is_second) break;
    fetches_complete(fetches);
    meet_on_node(group);
  }
}
