#include "memory/check/memcheck_blocks.h"

#include "base/sanitizer.h"

static bool is_watched(const region_t *region) {
  return region->segment.memory != SHMEMX_MEM_DEVICE && memcheck_is_present();
}

/* Memcheck does not see the stores of other processes or of a GPU. Where those reach a block it
 * counts as defined from the start, or their data would be reported. */
static bool has_unseen_writers(const region_t *region) {
  return region->segment.memory != SHMEMX_MEM_HOST || region->team->near.size > 1;
}

static void mark_peers(const region_t *region, memcheck_request_t request, const char *start,
                       size_t size) {
  for (int rank = 0; rank < region->team->near.size; rank++) {
    char *copy = region_host_copy(region, rank);
    if (copy && rank != region->team->near_rank)
      memcheck_mark(request, copy + (start - region->segment.base), size);
  }
}

static void mark_heap(const region_t *region, memcheck_request_t request) {
  if (!is_watched(region)) return;
  memcheck_mark(request, region->segment.base, region->segment.size);
  mark_peers(region, request, region->segment.base, region->segment.size);
}

void memcheck_heap_open(const region_t *region) { mark_heap(region, MEMCHECK_MAKE_NO_ACCESS); }

/* The GPU's runtime may use the memory again without unmapping it. */
void memcheck_heap_close(const region_t *region) {
  if (region->segment.memory != SHMEMX_MEM_HOST) mark_heap(region, MEMCHECK_MAKE_DEFINED);
}

void memcheck_block_allocate(const region_t *region, record_t block, bool is_zeroed) {
  if (!is_watched(region)) return;
  memcheck_request(MEMCHECK_ALLOCATE, (uintptr_t)block.start, block.size, 0,
                   is_zeroed || has_unseen_writers(region));
  mark_peers(region, MEMCHECK_MAKE_DEFINED, block.start, block.size);
}

void memcheck_block_resize(const region_t *region, record_t block, size_t size) {
  if (!is_watched(region)) return;
  memcheck_request(MEMCHECK_RESIZE, (uintptr_t)block.start, block.size, size, 0);
  if (size < block.size) {
    mark_peers(region, MEMCHECK_MAKE_NO_ACCESS, block.start + size, block.size - size);
    return;
  }
  mark_peers(region, MEMCHECK_MAKE_DEFINED, block.start + block.size, size - block.size);
  if (has_unseen_writers(region))
    memcheck_mark(MEMCHECK_MAKE_DEFINED, block.start + block.size, size - block.size);
}

void memcheck_block_free(const region_t *region, record_t block) {
  if (!is_watched(region)) return;
  memcheck_request(MEMCHECK_FREE, (uintptr_t)block.start, 0, 0, 0);
  mark_peers(region, MEMCHECK_MAKE_NO_ACCESS, block.start, block.size);
}
