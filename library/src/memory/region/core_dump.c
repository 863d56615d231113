#include "memory/region/core_dump.h"

#include <sys/mman.h>

#include "memory/segment/host_memory.h"

/* Each run of dumped granules splits the mapping, and so counts twice against vm.max_map_count.
 * Beyond this many runs, the gaps between them are dumped too. */
enum { MOST_RUNS = 256 };

static bool is_dumped(const region_t *region, size_t index) {
  return index < region_granule_count(region) && region->granules[index].dumped;
}

/* The runs that start from first to end, both included. Index -1 is never dumped. */
static size_t count_runs(const region_t *region, size_t first, size_t end) {
  size_t runs = 0;
  for (size_t index = first; index <= end; index++)
    runs += is_dumped(region, index) && !is_dumped(region, index - 1);
  return runs;
}

static void mark(region_t *region, size_t first, size_t end, bool dumped) {
  shmemx_span_t bytes = region_bytes_of(region, first, end);
  if (madvise(region->segment.base + bytes.offset, bytes.size,
              dumped ? MADV_DODUMP : MADV_DONTDUMP) != 0)
    return;
  region->dumped_runs -= count_runs(region, first, end);
  for (size_t index = first; index < end; index++) region->granules[index].dumped = dumped;
  region->dumped_runs += count_runs(region, first, end);
}

/* A heap that holds more than memory does is used sparsely, and dumping it would exhaust memory. */
void core_dump_include(region_t *region, size_t offset, size_t size) {
  size_t first = offset >> region->granule_shift;
  size_t end = ((offset + size - 1) >> region->granule_shift) + 1;
  if (region_committed(region) + size > host_memory_share()) return;
  if (region->dumped_runs >= MOST_RUNS && !is_dumped(region, first) && !is_dumped(region, end))
    while (first && !is_dumped(region, first - 1)) first--;
  mark(region, first, end, true);
}

void core_dump_exclude(region_t *region, size_t offset, size_t size) {
  size_t first = offset >> region->granule_shift;
  size_t end = ((offset + size - 1) >> region->granule_shift) + 1;
  /* Gaps that were dumped only to join runs go with the memory beside them. */
  while (is_dumped(region, first - 1) && !region->granules[first - 1].committed) first--;
  while (is_dumped(region, end) && !region->granules[end].committed) end++;
  if (region->dumped_runs < MOST_RUNS || !is_dumped(region, first - 1) || !is_dumped(region, end))
    mark(region, first, end, false);
}
