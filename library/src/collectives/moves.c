/* Broadcast, collect and alltoall. Each PE fetches its own result. */
#include <stdlib.h>

#include "collectives/across_nodes.h"
#include "collectives/collectives.h"
#include "collectives/fetches.h"

static void name_call(group_t *group, call_kind_t kind, size_t size, uint64_t detail) {
  group->call.kind = kind;
  group->call.arguments = (uint32_t)digest_add(digest_add(0, size), detail);
}

static void finish(const offers_t *offers, fetches_t *fetches) {
  fetches_complete(fetches);
  offers_withdraw(offers);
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
  size_t given = group.rank == root ? size : 0;
  shmemi_algorithm_t algorithm = group_algorithm(group, SHMEMI_BROADCAST, size);

  if (algorithm == SHMEMI_IN_BARRIER) {
    group_carry(group, source, given);
    if (receives) rma_copy(routine, dest, team_gathered(group.team, root), size);
    return;
  }
  char *place =
      result_place(routine, dest, size, receives && shmemi_overlap(dest, size, source, given));
  if (algorithm == SHMEMI_BY_NODES) {
    if (given) rma_locate(routine, source, given, node.pe, ACCESS_READ);
    broadcast_across(group, place, source, size, root, receives);
  } else {
    fetches_t fetches;
    fetches_begin(&fetches, routine);
    offers_t offers = offers_exchange(group, source, given, NULL);
    if (receives)
      fetches_add(&fetches, place, offered_source(&offers, root), size, group_pe(group, root));
    finish(&offers, &fetches);
  }
  result_deliver(routine, dest, place, size);
}

/* Puts the sources that were offered back to back. */
static void gather(const offers_t *offers, fetches_t *fetches, char *dest,
                   shmemi_algorithm_t algorithm) {
  group_t group = offers->group;
  size_t offset = 0;
  size_t total = 0;
  for (int rank = 0; rank < group.members.size; rank++) {
    if (rank == group.rank) offset = total;
    total += offer_of(offers, rank).size;
  }
  bool is_in_place = (uintptr_t)offers->source == (uintptr_t)dest + offset;
  char *place =
      result_place(group.call.routine, dest, total,
                   !is_in_place && shmemi_overlap(dest, total, offers->source, offers->own.size));
  bool is_done = !total || (algorithm == SHMEMI_BY_NODES && collect_across(offers, fetches, place));
  for (int step = 0; !is_done && step < group.members.size; step++) {
    int rank = rank_at(group, step);
    size_t part = offer_of(offers, rank).size;
    if (rank == 0) offset = 0;
    if (part)
      fetches_add(fetches, place + offset, offered_source(offers, rank), part,
                  group_pe(group, rank));
    offset += part;
  }
  finish(offers, fetches);
  result_deliver(group.call.routine, dest, place, total);
}

void collect(group_t group, void *dest, const void *source, size_t size) {
  fetches_t fetches;
  name_call(&group, CALL_COLLECT, 0, 1);
  fetches_begin(&fetches, group.call.routine);
  offers_t offers = offers_exchange(group, source, size, NULL);
  gather(&offers, &fetches, dest, group_algorithm(group, SHMEMI_COLLECT, 0));
}

void fcollect(group_t group, void *dest, const void *source, size_t size) {
  name_call(&group, CALL_COLLECT, size, 0);
  shmemi_algorithm_t algorithm = group_algorithm(group, SHMEMI_FCOLLECT, size);
  if (algorithm == SHMEMI_IN_BARRIER) {
    group_carry(group, source, size);
    unpack(group, dest, 0, size);
    return;
  }
  fetches_t fetches;
  fetches_begin(&fetches, group.call.routine);
  offers_t offers = offers_compare(group, source, size, NULL);
  gather(&offers, &fetches, dest, algorithm);
}

/* The bytes from the lowest to the end of the highest of `count` elements. */
typedef struct {
  const char *start;
  size_t size;
} span_t;

static span_t span_of(const char *first, ptrdiff_t stride, size_t count, size_t size) {
  size_t reach = count ? (count - 1) * (size_t)labs(stride) : 0;
  return (span_t){stride < 0 ? first - reach : first, count ? reach + size : 0};
}

static void alltoall_strided(group_t group, char *dest, const char *source, strides_t strides) {
  const char *routine = group.call.routine;
  size_t count = strides.count * (size_t)group.members.size;
  span_t written = span_of(dest, strides.dest_stride, count, strides.size);
  span_t read = span_of(source, strides.source_stride, count, strides.size);
  fetches_t fetches;
  fetches_begin(&fetches, routine);
  offers_t offers = offers_compare(group, source, strides.size, NULL);
  char *place = result_place(routine, dest, count * strides.size,
                             shmemi_overlap(written.start, written.size, read.start, read.size));
  strides_t fetched = strides;
  if (place != dest) fetched.dest_stride = (ptrdiff_t)strides.size;
  for (int step = 0; step < group.members.size; step++) {
    int rank = rank_at(group, step);
    fetches_add_strided(&fetches, place + rank * fetched.dest_stride * (ptrdiff_t)strides.count,
                        offered_source(&offers, rank) +
                            group.rank * strides.source_stride * (ptrdiff_t)strides.count,
                        fetched, group_pe(group, rank));
  }
  finish(&offers, &fetches);
  if (place == dest) return;
  for (size_t i = 0; i < count; i++)
    rma_copy(routine, dest + (ptrdiff_t)i * strides.dest_stride, place + i * strides.size,
             strides.size);
  free(place);
}

void alltoall(group_t group, void *dest, const void *source, strides_t strides) {
  const char *routine = group.call.routine;
  size_t size = strides.count * strides.size;
  bool source_is_dense = !size || strides.source_stride == (ptrdiff_t)strides.size;
  bool is_dense = source_is_dense && (!size || strides.dest_stride == strides.source_stride);
  name_call(&group, CALL_ALLTOALL, size,
            source_is_dense ? is_dense : digest_add(strides.size, (uint64_t)strides.source_stride));
  if (!is_dense) {
    alltoall_strided(group, dest, source, strides);
    return;
  }
  size_t total;
  if (__builtin_mul_overflow(size, group.members.size, &total)) total = SIZE_MAX;
  if (group_algorithm(group, SHMEMI_ALLTOALL, size) == SHMEMI_IN_BARRIER) {
    group_carry(group, source, total);
    unpack(group, dest, size * (size_t)group.rank, size);
    return;
  }
  fetches_t fetches;
  fetches_begin(&fetches, routine);
  offers_t offers = offers_compare(group, source, total, NULL);
  char *place = result_place(routine, dest, total, shmemi_overlap(dest, total, source, total));
  for (int step = 0; size && step < group.members.size; step++) {
    int rank = rank_at(group, step);
    fetches_add(&fetches, place + (size_t)rank * size,
                offered_source(&offers, rank) + (size_t)group.rank * size, size,
                group_pe(group, rank));
  }
  finish(&offers, &fetches);
  result_deliver(routine, dest, place, total);
}
