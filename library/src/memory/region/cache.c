#include "memory/region/cache.h"

#include <slabshmem/arch/portable.h>

#include "base/wait.h"
#include "memory/region/region.h"
#include "memory/segment/host_memory.h"

/* Memory counts as asked for again within AGAIN_S of its release. Extra memory goes back after it
 * has lain unused for a whole period, so between one and two periods after its last use. */
enum { AGAIN_S = 10 };
static const uint64_t PERIOD_NS = 2500 * MILLISECOND_NS;
static const uint64_t CHECK_NS = 20 * MILLISECOND_NS;

/* Never 0, which marks a granule that has not been released. */
static uint32_t clock_s(void) { return (uint32_t)(clock_ns() / (1000 * MILLISECOND_NS)) + 1; }

void cache_insert(region_t *region, size_t index) {
  cache_t *cache = &region->cache;
  granule_t *granule = &region->granules[index];
  SHMEMI_ASSERT(granule->committed && !granule->blocks);
  granule->older = cache->newest;
  granule->newer = 0;
  *(cache->newest ? &region->granules[cache->newest - 1].newer : &cache->oldest) =
      (uint32_t)index + 1;
  cache->newest = (uint32_t)index + 1;
  cache->size += shmemi_bit(region->granule_shift);
}

void cache_remove(region_t *region, size_t index) {
  cache_t *cache = &region->cache;
  const granule_t *granule = &region->granules[index];
  SHMEMI_ASSERT(granule->committed && cache->size);
  *(granule->older ? &region->granules[granule->older - 1].newer : &cache->oldest) = granule->newer;
  *(granule->newer ? &region->granules[granule->newer - 1].older : &cache->newest) = granule->older;
  cache->size -= shmemi_bit(region->granule_shift);
  if (cache->size < cache->least_size) cache->least_size = cache->size;
}

void cache_release(region_t *region, size_t first, size_t end) {
  shmemx_span_t bytes = region_bytes_of(region, first, end);
  region->backing->release(region, bytes.offset, bytes.size);
  region->wipes++;
  atomic_fetch_sub_explicit(&region->committed, bytes.size, memory_order_relaxed);
  uint32_t now = clock_s();
  for (granule_t *granule = region->granules + first; granule < region->granules + end; granule++) {
    SHMEMI_ASSERT(granule->committed && !granule->blocks);
    granule->committed = false;
    granule->released_s = now;
  }
}

void cache_trim(region_t *region, size_t size) {
  cache_t *cache = &region->cache;
  while (cache->size > size) {
    size_t first = cache->oldest - 1;
    size_t end = first;
    while (cache->size > size && cache->oldest - 1 == end) cache_remove(region, end++);
    cache_release(region, first, end);
  }
}

static void begin_period(cache_t *cache) {
  cache->period_start_ns = clock_ns();
  cache->least_size = cache->size;
}

static void shrink(region_t *region, size_t size) {
  cache_trim(region, size);
  region->cache.extra = shmemi_min(region->cache.extra, size);
}

static void end_period(region_t *region) {
  cache_t *cache = &region->cache;
  if (cache->least_size) shrink(region, cache->size - cache->least_size);
  begin_period(cache);
}

static uint64_t give_extra_back(void *context) {
  region_t *region = context;
  cache_t *cache = &region->cache;
  bool is_short = host_memory_is_short();
  if (!heap_lock_try_visit(&region->lock)) return MILLISECOND_NS;
  if (cache->size > cache->limit) {
    if (is_short)
      shrink(region, 0);
    else if (clock_ns() - cache->period_start_ns >= PERIOD_NS)
      end_period(region);
  }
  bool is_watched = cache->is_watched = cache->size > cache->limit;
  heap_unlock(&region->lock);
  return is_watched ? CHECK_NS : TASK_DONE;
}

/* Without the task nothing would give extra memory back, so none is kept then. */
void cache_enforce_limit(region_t *region) {
  cache_t *cache = &region->cache;
  if (cache->extra && !cache->is_watched) {
    cache->task.run = give_extra_back;
    cache->task.context = region;
    cache->is_watched = background_schedule(&cache->task, CHECK_NS);
    if (!cache->is_watched) cache->extra = 0;
    begin_period(cache);
  }
  cache_trim(region, cache->limit + cache->extra);
}

void cache_learn(region_t *region, shmemx_span_t block, size_t from_cache) {
  cache_t *cache = &region->cache;
  size_t last = (block.offset + block.size - 1) >> region->granule_shift;
  uint32_t now = clock_s();
  size_t missed = 0; /* released too early */
  for (size_t index = block.offset >> region->granule_shift; index <= last; index++) {
    const granule_t *granule = &region->granules[index];
    if (!granule->committed && granule->released_s && now - granule->released_s <= AGAIN_S)
      missed += shmemi_bit(region->granule_shift);
  }
  size_t extra = cache->extra + missed;
  bool is_repeated = from_cache + missed >= block.size / 4 * 3;
  if (is_repeated && block.size > cache->largest_block) extra = shmemi_max(extra, block.size);
  cache->extra = shmemi_min(extra, cache->most_extra);
}

void cache_close(region_t *region) {
  if (region->cache.task.run) background_cancel(&region->cache.task);
}
