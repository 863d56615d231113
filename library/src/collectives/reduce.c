/* Reductions and scans. They combine in a fixed order, so every PE gets the same bits. */
#include <slabshmem/arch/portable.h>

#include "collectives/across_nodes.h"
#include "collectives/collectives.h"

/* A block stays in the first-level cache. It and a line hold whole elements of every type. */
enum { BLOCK = 8192, LINE = 64 };

typedef struct {
  group_t group;
  char *dest;
  const char *source;
  const combine_t *combine;
  extent_of_fold_t extent;
} folding_t;

static void fold_carried(const folding_t *folding, size_t size) {
  group_t group = folding->group;
  alignas(16) char total[BARRIER_PAYLOAD_BYTES] = {0};
  alignas(16) char more[BARRIER_PAYLOAD_BYTES];
  int end = folding->extent == FOLD_ALL ? group.members.size
                                        : group.rank + (folding->extent == FOLD_INCLUSIVE);
  group_carry(group, folding->source, size);
  for (int rank = 0; rank < end; rank++) {
    memcpy(rank ? more : total, team_gathered(group.team, rank), BARRIER_PAYLOAD_BYTES);
    if (rank) folding->combine->apply(total, more, size);
  }
  if (size) rma_copy(group.call.routine, folding->dest, total, size);
}

/* Only this PE touches this part of anyone's buffers, so dest may be source. */
static void fold_block(const folding_t *folding, size_t offset, size_t size) {
  group_t group = folding->group;
  const char *routine = group.call.routine;
  char *dest = folding->dest + offset;
  alignas(LINE) char total[BLOCK];
  alignas(LINE) char fetched[BLOCK];
  if (folding->extent == FOLD_EXCLUSIVE) memset(total, 0, size);

  for (int rank = 0; rank < group.members.size; rank++) {
    int pe = group_pe(group, rank);
    const void *more = rma_view(routine, folding->source + offset, size, pe);
    if (!more || folding->extent == FOLD_EXCLUSIVE) {
      rma_get(routine, fetched, folding->source + offset, size, pe);
      more = fetched;
    }
    if (folding->extent == FOLD_EXCLUSIVE) rma_put(routine, dest, total, size, pe);
    if (rank)
      folding->combine->apply(total, more, size);
    else
      memcpy(total, more, size);
    if (folding->extent == FOLD_INCLUSIVE) rma_put(routine, dest, total, size, pe);
  }
  for (int rank = 0; folding->extent == FOLD_ALL && rank < group.members.size; rank++)
    rma_put(routine, dest, total, size, group_pe(group, rank));
}

void fold(group_t group, void *dest, const void *source, size_t size, const combine_t *combine,
          extent_of_fold_t extent) {
  uint64_t operation =
      digest_add(digest_add(extent, (uint64_t)combine->name[1]), (uint64_t)combine->name[2]);
  group.call.kind = extent == FOLD_ALL ? CALL_REDUCE : CALL_SCAN;
  group.call.arguments = (uint32_t)digest_add(operation, size);
  if (extent == FOLD_ALL && group_spans_nodes(group)) {
    reduce_across(group, dest, source, size, combine);
    return;
  }
  folding_t folding = {group, dest, source, combine, extent};
  if (group_carries(group, size)) {
    fold_carried(&folding, size);
    return;
  }
  if (size) rma_locate(group.call.routine, dest, size, node.pe, ACCESS_WRITE);

  size_t slice =
      shmemi_round_up((size + (size_t)group.members.size - 1) / (size_t)group.members.size, LINE);
  size_t end = shmemi_min(size, slice * ((size_t)group.rank + 1));
  group_sync(group);
  for (size_t offset = slice * (size_t)group.rank; offset < end; offset += BLOCK)
    fold_block(&folding, offset, shmemi_min(BLOCK, end - offset));
  rma_complete(group.call.routine);
  group_sync(group);
}
