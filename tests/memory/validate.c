#include "validate.h"

#include "../unit/strategy_checkers.h"
#include "base/log.h"

static bool counts_match(const heap_t *heap, const char *source, block_totals_t totals) {
  return (totals.bytes == heap->used && totals.blocks == heap->blocks &&
          heap->used <= heap->peak) ||
         fail_because(false, "%s has %zu bytes in %zu blocks, but the heap counts %zu in %zu",
                      source, totals.bytes, totals.blocks, (size_t)heap->used, heap->blocks);
}

/* It finds the blocks through the strategy's public table, so it serves every strategy. */
static bool granules_match_blocks(const heap_t *heap) {
  const region_t *region = &heap->region;
  block_totals_t totals = {0};
  size_t offset = 0; /* every block that starts below it has been counted */
  for (size_t index = 0; index < region_granule_count(region); index++) {
    const granule_t *granule = &region->granules[index];
    shmemx_span_t bytes = region_bytes_of(region, index, index + 1);
    size_t blocks = offset > bytes.offset;
    offset = shmemi_max(offset, bytes.offset);
    while (granule->blocks && offset < bytes.offset + bytes.size) {
      size_t size = heap->strategy->size_of(heap->state, offset);
      blocks += size != 0;
      totals.blocks += size != 0;
      totals.bytes += size;
      offset += size ? size : heap->unit;
    }
    if (blocks != granule->blocks || (blocks && !granule->committed))
      return fail_because(false,
                          "%zu blocks lie on granule %zu, which counts %u and is %scommitted",
                          blocks, index, granule->blocks, granule->committed ? "" : "not ");
  }
  return counts_match(heap, "a walk of the granules", totals);
}

static bool cache_holds_idle_granules(const region_t *region) {
  const cache_t *cache = &region->cache;
  size_t committed = 0;
  size_t idle = 0;
  for (size_t index = 0; index < region_granule_count(region); index++) {
    if (!region->granules[index].committed) continue;
    committed += region_bytes_of(region, index, index + 1).size;
    idle += !region->granules[index].blocks;
  }
  if (committed != region_committed(region))
    return fail_because(false, "%zu bytes are committed, but the region counts %zu", committed,
                        region_committed(region));

  size_t listed = 0;
  uint32_t older = 0;
  for (uint32_t id = cache->oldest; id; older = id, id = region->granules[id - 1].newer) {
    const granule_t *granule = &region->granules[id - 1];
    if (++listed > idle || granule->older != older || granule->blocks || !granule->committed)
      return fail_because(false, "granule %u does not belong at its place in the cache", id - 1);
  }
  if (listed != idle || older != cache->newest || cache->size != idle << region->granule_shift)
    return fail_because(false,
                        "%zu granules are idle, but the cache lists %zu and counts %zu bytes", idle,
                        listed, cache->size);
  return cache->size <= cache->limit + cache->extra ||
         fail_because(false, "the cache holds %zu bytes, which is over its limit", cache->size);
}

static bool strategy_matches(const heap_t *heap) {
  block_totals_t totals = {0};
  strategy_checker_t *is_valid = strategy_checker(heap->strategy);
  if (!is_valid) return true;
  if (!is_valid(heap->state, heap->region.segment.size, &totals))
    return fail_because(false, "the records of the strategy %s are damaged", heap->strategy->name);
  return counts_match(heap, "the strategy", totals);
}

bool heap_is_valid(heap_t *heap) {
  heap_lock_visit(&heap->region.lock);
  bool is_valid = strategy_matches(heap) && granules_match_blocks(heap) &&
                  cache_holds_idle_granules(&heap->region);
  heap_unlock(&heap->region.lock);
  return is_valid;
}
