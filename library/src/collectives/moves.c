/* Broadcast, collect and alltoall. Each PE fetches its own result. */
#include <slabshmem/abi/job.h>

#include "base/log.h"
#include "base/os.h"
#include "collectives/across_nodes.h"
#include "collectives/collectives.h"
#include "collectives/fetches.h"

static void name_call(group_t *group, call_kind_t kind, size_t size, uint64_t detail) {
  group->call.kind = kind;
  group->call.arguments = (uint32_t)digest_add(digest_add(0, size), detail);
}

/* No PE may change its source before all have their copies. */
static void finish(group_t group, fetches_t *fetches) {
  fetches_complete(fetches);
  group_sync(group);
}

/* The ranks in an order that differs between PEs, so that not all read one PE at once. */
static int rank_at(group_t group, int step) { return (group.rank + step) % group.members.size; }

/* Fills dest with size bytes, from an offset into what each PE sent in the last barrier. They are
 * packed first, since each copy to device memory takes microseconds. */
static void unpack(group_t group, char *dest, size_t offset, size_t size) {
  char packed[4096];
  size_t used = 0;
  for (int rank = 0; size && rank < group.members.size; rank++) {
    copy_once(packed + used, (const char *)team_gathered(group.team, rank) + offset, size);
    used += size;
    if (used + size <= sizeof packed && rank + 1 < group.members.size) continue;
    rma_copy(group.call.routine, dest, packed, used);
    dest += used;
    used = 0;
  }
}

void broadcast(group_t group, void *dest, const void *source, size_t size, int root,
               bool updates_root) {
  const char *routine = group.call.routine;
  SHMEMI_ASSERT(root >= 0 && root < group.members.size);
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
  fetches_t fetches;
  fetches_begin(&fetches, routine);
  group_offer(group, offer_of(source, group.rank == root ? size : 0));
  if (receives)
    fetches_add(&fetches, dest, source ? source : group_offered_source(group, root), size,
                group_pe(group, root));
  finish(group, &fetches);
  group_withdraw_offer(group);
}

/* This PE's source, or if that is NULL the one that a PE with something to give has offered. */
static const char *common_source(group_t group, const void *source) {
  for (int rank = 0; !source && rank < group.members.size; rank++)
    if (group_offered_size(group, rank)) source = group_offered_source(group, rank);
  return source;
}

void collect(group_t group, void *dest, const void *source, size_t size) {
  fetches_t fetches;
  name_call(&group, CALL_COLLECT, 0, 1);
  fetches_begin(&fetches, group.call.routine);
  if (size) rma_locate(group.call.routine, source, size, node.pe, ACCESS_READ);
  group_offer(group, offer_of(source, size));
  source = common_source(group, size ? source : NULL);
  if (group_spans_nodes(group)) collect_across(group, &fetches, dest, source, SIZE_MAX);
  size_t offset = 0;
  for (int rank = 0; !group_spans_nodes(group) && rank < group.members.size; rank++) {
    size_t part = group_offered_size(group, rank);
    if (part) fetches_add(&fetches, (char *)dest + offset, source, part, group_pe(group, rank));
    offset += part;
  }
  finish(group, &fetches);
  group_withdraw_offer(group);
}

void fcollect(group_t group, void *dest, const void *source, size_t size) {
  name_call(&group, CALL_COLLECT, size, 0);
  if (group_carries(group, size)) {
    group_carry(group, source, size);
    unpack(group, dest, 0, size);
    return;
  }
  fetches_t fetches;
  fetches_begin(&fetches, group.call.routine);
  group_sync(group);
  if (group_spans_nodes(group)) {
    rma_locate(group.call.routine, source, size, node.pe, ACCESS_READ);
    collect_across(group, &fetches, dest, source, size);
  }
  for (int step = 0; size && !group_spans_nodes(group) && step < group.members.size; step++) {
    int rank = rank_at(group, step);
    fetches_add(&fetches, (char *)dest + (size_t)rank * size, source, size, group_pe(group, rank));
  }
  finish(group, &fetches);
}

void alltoall(group_t group, void *dest, const void *source, strides_t strides) {
  size_t size = strides.count * strides.size;
  ptrdiff_t dest_part = strides.dest_stride * (ptrdiff_t)strides.count;
  ptrdiff_t source_part = strides.source_stride * (ptrdiff_t)strides.count;
  bool is_dense = dest_part == (ptrdiff_t)size && source_part == (ptrdiff_t)size;
  name_call(&group, CALL_ALLTOALL, size, is_dense);
  if (is_dense && size <= UINT32_MAX && group_carries(group, size * (size_t)group.members.size)) {
    group_carry(group, source, size * (size_t)group.members.size);
    unpack(group, dest, size * (size_t)group.rank, size);
    return;
  }
  fetches_t fetches;
  fetches_begin(&fetches, group.call.routine);
  group_sync(group);
  for (int step = 0; size && step < group.members.size; step++) {
    int rank = rank_at(group, step);
    char *to = (char *)dest + rank * dest_part;
    const char *from = (const char *)source + group.rank * source_part;
    if (is_dense)
      fetches_add(&fetches, to, from, size, group_pe(group, rank));
    else
      fetches_add_strided(&fetches, to, from, strides, group_pe(group, rank));
  }
  finish(group, &fetches);
}

/* A sum that overflows gives a size that no check lets pass. */
static size_t sum_of(const size_t *sizes, int count) {
  size_t sum = 0;
  for (int i = 0; i < count; i++)
    if (__builtin_add_overflow(sum, sizes[i], &sum)) return SIZE_MAX;
  return sum;
}

/* Learns from each rank how much it has for this PE, and where that starts in its source. row is
 * room for as many sizes as there are PEs. */
static void survey(group_t group, const size_t *sizes, size_t *row, size_t *starts, size_t *parts) {
  for (int rank = 0; rank < group.members.size; rank++) {
    rma_get(group.call.routine, row, sizes, ((size_t)group.rank + 1) * sizeof *row,
            group_pe(group, rank));
    starts[rank] = sum_of(row, group.rank);
    parts[rank] = row[group.rank];
  }
}

int alltoallv(group_t group, void *dest, size_t capacity, size_t *received, const void *source,
              const size_t *sizes) {
  const char *routine = group.call.routine;
  int count = group.members.size;
  size_t row_bytes = (size_t)count * sizeof *sizes;
  fetches_t fetches;
  name_call(&group, CALL_ALLTOALL, 0, 2);
  fetches_begin(&fetches, routine);
  rma_locate(routine, received, row_bytes, node.pe, ACCESS_WRITE);
  size_t *row = os_calloc(3, row_bytes);
  if (row) rma_get(routine, row, sizes, row_bytes, node.pe);
  size_t given = row ? sum_of(row, count) : 0;
  if (given) rma_locate(routine, source, given, node.pe, ACCESS_READ);
  group_offer(group, offer_of(source, given));
  if (!row) return team_status(group.team, group.call, SHMEMX_ERR_NO_MEMORY);

  const char *from = common_source(group, given ? source : NULL);
  size_t *starts = row + count;
  size_t *parts = starts + count;
  survey(group, sizes, row, starts, parts);
  size_t total = sum_of(parts, count);
  int status = SHMEMX_SUCCESS;
  if (total > capacity)
    status = fail_because(SHMEMX_ERR_NO_MEMORY, "%zu bytes would arrive, and the capacity is %zu",
                          total, capacity);
  else if (total)
    rma_locate(routine, dest, total, node.pe, ACCESS_WRITE);
  status = team_status(group.team, group.call, status);

  size_t offset = 0;
  for (int rank = 0; rank < count; offset += parts[rank++]) {
    if (status)
      parts[rank] = SIZE_MAX;
    else if (parts[rank])
      fetches_add(&fetches, (char *)dest + offset, from + starts[rank], parts[rank],
                  group_pe(group, rank));
  }
  rma_copy(routine, received, parts, row_bytes);
  free(row);
  if (!status) finish(group, &fetches);
  return status;
}

uint64_t symmetric_name(const void *address) {
  const segment_t *segment = segment_find(address);
  if (!segment) return 0;
  return shmemi_symmetric_name(segment_short_key(segment),
                               (uint64_t)((const char *)address - segment->base));
}

void swap_bytes(const char *routine, char *remote, char *own, size_t size, int pe) {
  char theirs[16 << 10];
  for (size_t done = 0; done < size; done += sizeof theirs) {
    size_t part = shmemi_min(sizeof theirs, size - done);
    rma_get(routine, theirs, remote + done, part, pe);
    rma_put(routine, remote + done, own + done, part, pe);
    rma_put(routine, own + done, theirs, part, node.pe);
  }
}
