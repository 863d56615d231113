/* Alltoallv. Each PE reads the others' sizes, and then fetches its own pieces. */
#include <stdlib.h>

#include "base/system/os.h"
#include "collectives/direct.h"
#include "collectives/fetches.h"
#include "process/ending.h"

/* A sum that overflows gives a size that no check lets pass. */
static size_t sum_of(const size_t *sizes, int count) {
  size_t sum = 0;
  for (int i = 0; i < count; i++)
    if (__builtin_add_overflow(sum, sizes[i], &sum)) return SIZE_MAX;
  return sum;
}

/* Learns from each rank how much it has for this PE, and where that starts. row is room for as
 * many sizes as there are PEs. */
static void survey(const offers_t *offers, const size_t *sizes, size_t *row, uintptr_t *starts,
                   size_t *parts) {
  group_t group = offers->group;
  for (int rank = 0; rank < group.members.size; rank++) {
    int pe = group_pe(group, rank);
    const void *theirs =
        rank == group.rank ? (const void *)sizes
                           : location_address(group.call.routine, offer_of(offers, rank).other, pe);
    rma_get(group.call.routine, row, theirs, ((size_t)group.rank + 1) * sizeof *row, pe);
    parts[rank] = row[group.rank];
    if (parts[rank])
      starts[rank] = (uintptr_t)offered_source(offers, rank) + sum_of(row, group.rank);
  }
}

int alltoallv_directly(group_t group, void *dest, size_t capacity, size_t *received,
                       const void *source, const size_t *sizes) {
  const char *routine = group.call.routine;
  int count = group.members.size;
  size_t row_bytes = (size_t)count * sizeof *sizes;
  fetches_t fetches;
  fetches_begin(&fetches, routine);
  rma_locate(routine, received, row_bytes, node.pe, ACCESS_WRITE);
  size_t *row = os_calloc(3, row_bytes);
  if (row) rma_get(routine, row, sizes, row_bytes, node.pe);
  size_t given = row ? sum_of(row, count) : 0;
  offers_t offers = offers_exchange(group, source, given, sizes);
  if (!row) return team_status(group.team, group.call, SHMEMX_ERR_NO_MEMORY);

  uintptr_t *starts = row + count;
  size_t *parts = starts + count;
  survey(&offers, sizes, row, starts, parts);
  size_t total = sum_of(parts, count);
  int status = SHMEMX_SUCCESS;
  if (total > capacity)
    status = fail_because(SHMEMX_ERR_NO_MEMORY, "%zu bytes would arrive, and the capacity is %zu",
                          total, capacity);
  else if (shmemi_overlap(dest, total, received, row_bytes))
    job_fail(routine, "dest overlaps the array of received sizes");
  else if (total)
    rma_locate(routine, dest, total, node.pe, ACCESS_WRITE);
  status = team_status(group.team, group.call, status);

  if (status) {
    memset(parts, 0xff, row_bytes);
  } else {
    char *place = result_place(routine, dest, total, shmemi_overlap(dest, total, source, given));
    size_t offset = 0;
    for (int rank = 0; rank < count; offset += parts[rank++])
      if (parts[rank])
        fetches_add(&fetches, place + offset, (const char *)starts[rank], parts[rank],
                    group_pe(group, rank));
    fetches_finish(&fetches, &offers);
    result_deliver(routine, dest, place, total);
  }
  rma_copy(routine, received, parts, row_bytes);
  free(row);
  return status;
}
