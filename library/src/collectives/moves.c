/* Broadcast, collect and alltoall. Each PE fetches its own result. */
#include "collectives/across_nodes.h"
#include "collectives/collectives.h"
#include "process/ending.h"

static void name_call(group_t *group, call_kind_t kind, size_t size, uint64_t detail) {
  group->call.kind = kind;
  group->call.arguments = (uint32_t)digest_add(digest_add(0, size), detail);
}

/* No PE may change its source before all have their copies. */
static void finish(group_t group) {
  rma_complete(group.call.routine);
  group_sync(group);
}

void broadcast(group_t group, void *dest, const void *source, size_t size, int root,
               bool updates_root) {
  const char *routine = group.call.routine;
  if (root < 0 || root >= group.members.size)
    job_fail(routine, "the root is %d, and these PEs are numbered from 0 to %d", root,
             group.members.size - 1);
  name_call(&group, CALL_BROADCAST, size, (uint64_t)root);
  bool receives = size && (group.rank != root || (updates_root && dest != source));

  if (group_spans_nodes(group)) {
    broadcast_across(group, dest, source, size, root, receives);
    return;
  }
  if (group_carries(group, size)) {
    group_carry(group, source, group.rank == root ? size : 0);
    if (receives) rma_copy(routine, dest, team_gathered(group.team, root), size);
    return;
  }
  group_sync(group);
  if (receives) rma_get(routine, dest, source, size, group_pe(group, root));
  group_sync(group);
}

void collect(group_t group, void *dest, const void *source, size_t size) {
  name_call(&group, CALL_COLLECT, 0, 1);
  group_show(group, size);
  if (group_spans_nodes(group)) collect_across(group, dest, source, SIZE_MAX);
  size_t offset = 0;
  for (int rank = 0; !group_spans_nodes(group) && rank < group.members.size; rank++) {
    size_t part = group_shown(group, rank);
    if (part)
      rma_start_get(group.call.routine, (char *)dest + offset, source, part, group_pe(group, rank));
    offset += part;
  }
  finish(group);
  group_unshow(group);
}

void fcollect(group_t group, void *dest, const void *source, size_t size) {
  name_call(&group, CALL_COLLECT, size, 0);
  bool is_carried = group_carries(group, size);
  if (is_carried)
    group_carry(group, source, size);
  else
    group_sync(group);
  bool is_shared_out = !is_carried && group_spans_nodes(group);
  if (is_shared_out) {
    rma_locate(group.call.routine, source, size, node.pe, ACCESS_READ);
    collect_across(group, dest, source, size);
  }
  for (int step = 0; size && !is_shared_out && step < group.members.size; step++) {
    int rank = (group.rank + step) % group.members.size; /* so that not all read one PE at once */
    char *part = (char *)dest + (size_t)rank * size;
    if (is_carried)
      rma_copy(group.call.routine, part, team_gathered(group.team, rank), size);
    else
      rma_start_get(group.call.routine, part, source, size, group_pe(group, rank));
  }
  if (!is_carried) finish(group);
}

void alltoall(group_t group, void *dest, const void *source, strides_t strides) {
  ptrdiff_t dest_part;
  ptrdiff_t source_part;
  if (__builtin_mul_overflow(strides.dest_stride, strides.count, &dest_part) ||
      __builtin_mul_overflow(strides.source_stride, strides.count, &source_part))
    job_fail(group.call.routine, "the strides and counts are larger than memory");
  name_call(&group, CALL_ALLTOALL, strides.count * strides.size, 0);
  if (strides.dest_stride == (ptrdiff_t)strides.size &&
      strides.source_stride == strides.dest_stride)
    strides = (strides_t){0, 0, (size_t)dest_part, 1};

  group_sync(group);
  for (int step = 0; strides.size && strides.count && step < group.members.size; step++) {
    int rank = (group.rank + step) % group.members.size;
    rma_start_get_strided(group.call.routine, (char *)dest + rank * dest_part,
                          (const char *)source + group.rank * source_part, strides,
                          group_pe(group, rank));
  }
  finish(group);
}
