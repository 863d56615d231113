/* Broadcast, collect and alltoall. Each PE fetches its own result. */
#include <stdlib.h>

#include "collectives/direct.h"
#include "collectives/fetches.h"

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

void move_in_barrier(const group_t *group, const shmemi_collective_t *args) {
  size_t size = args->size;
  if (args->kind == SHMEMI_BROADCAST) {
    bool is_root = group->rank == args->root;
    group_carry(*group, args->source, is_root ? size : 0);
    if (size && !(is_root && args->dest == args->source))
      rma_copy(group->call.routine, args->dest, team_gathered(group->team, args->root), size);
    return;
  }
  bool is_personal = shmemi_is_personal(args->kind);
  group_carry(*group, args->source, is_personal ? size * (size_t)group->members.size : size);
  unpack(*group, args->dest, is_personal ? size * (size_t)group->rank : 0, size);
}

void broadcast_directly(group_t group, char *dest, const char *source, size_t size, int root) {
  const char *routine = group.call.routine;
  bool receives = size && (group.rank != root || dest != source);
  size_t given = group.rank == root ? size : 0;
  char *place =
      result_place(routine, dest, size, receives && shmemi_overlap(dest, size, source, given));
  fetches_t fetches;
  fetches_begin(&fetches, routine);
  offers_t offers = offers_exchange(group, source, given, NULL);
  if (receives)
    fetches_add(&fetches, place, offered_source(&offers, root), size, group_pe(group, root));
  fetches_finish(&fetches, &offers);
  result_deliver(routine, dest, place, size);
}

/* Puts the sources that were offered back to back. */
void collect_directly(group_t group, char *dest, const char *source, size_t size) {
  const char *routine = group.call.routine;
  fetches_t fetches;
  fetches_begin(&fetches, routine);
  offers_t offers = offers_compare(group, source, size, NULL);
  size_t offset = 0;
  size_t total = 0;
  for (int rank = 0; rank < group.members.size; rank++) {
    if (rank == group.rank) offset = total;
    total += offer_of(&offers, rank).size;
  }
  bool is_in_place = (uintptr_t)source == (uintptr_t)dest + offset;
  char *place =
      result_place(routine, dest, total, !is_in_place && shmemi_overlap(dest, total, source, size));
  for (int step = 0; step < group.members.size; step++) {
    int rank = rank_at(group, step);
    size_t part = offer_of(&offers, rank).size;
    if (rank == 0) offset = 0;
    if (part)
      fetches_add(&fetches, place + offset, offered_source(&offers, rank), part,
                  group_pe(group, rank));
    offset += part;
  }
  fetches_finish(&fetches, &offers);
  result_deliver(routine, dest, place, total);
}

void alltoall_directly(group_t group, char *dest, const char *source, strides_t strides) {
  const char *routine = group.call.routine;
  ptrdiff_t width = (ptrdiff_t)strides.size;
  bool is_dense = strides.dest_stride == width && strides.source_stride == width;
  size_t count;
  if (__builtin_mul_overflow(strides.count, group.members.size, &count)) count = SIZE_MAX;
  span_t written = span_of(dest, strides.dest_stride, count, strides.size);
  span_t read = span_of(source, strides.source_stride, count, strides.size);
  fetches_t fetches;
  fetches_begin(&fetches, routine);
  offers_t offers = offers_compare(group, source, is_dense ? read.size : strides.size, NULL);
  char *place = result_place(routine, dest, count * strides.size,
                             shmemi_overlap(written.start, written.size, read.start, read.size));
  strides_t fetched = strides;
  if (place != dest) fetched.dest_stride = width;
  for (int step = 0; count && step < group.members.size; step++) {
    int rank = rank_at(group, step);
    char *to = place + rank * fetched.dest_stride * (ptrdiff_t)strides.count;
    const char *from = offered_source(&offers, rank) +
                       group.rank * strides.source_stride * (ptrdiff_t)strides.count;
    if (is_dense)
      fetches_add(&fetches, to, from, strides.count * strides.size, group_pe(group, rank));
    else
      fetches_add_strided(&fetches, to, from, fetched, group_pe(group, rank));
  }
  fetches_finish(&fetches, &offers);
  if (is_dense || place == dest) {
    result_deliver(routine, dest, place, count * strides.size);
    return;
  }
  for (size_t i = 0; i < count; i++)
    rma_copy(routine, dest + (ptrdiff_t)i * strides.dest_stride, place + i * strides.size,
             strides.size);
  free(place);
}
