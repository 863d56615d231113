#include "memory/region/region.h"

#include <slabshmem/arch/portable.h>
#include <string.h>

#include "base/sanitizer.h"
#include "base/system/os.h"
#include "copy/service.h"
#include "gpu/own_gpu.h"
#include "gpu/runtime/gpu.h"

enum { LEAST_ALIGNMENT = 2 << 20, MOST_ALIGNMENT = 1 << 30 };

/* Unique in the job, and above the keys of static data. */
static uint64_t new_key(void) {
  static _Atomic uint64_t made;
  return (atomic_fetch_add_explicit(&made, 1, memory_order_relaxed) + 1) << 24 | (uint64_t)node.pe;
}

int region_open(region_t *region, call_t call) {
  segment_t *segment = &region->segment;
  region->alignment = shmemi_bit(shmemi_highest_bit(segment->size));
  region->alignment = shmemi_min(shmemi_max(region->alignment, LEAST_ALIGNMENT), MOST_ALIGNMENT);
  segment->members = region->team->members;
  segment->key = team_highest(region->team, call, new_key());
  segment->peers =
      os_calloc((size_t)node.npes + (size_t)region->team->near.size, sizeof *segment->peers);
  if (segment->peers) region->opened = (void **)(segment->peers + node.npes);

  int status = team_status(region->team, call, segment->peers ? 0 : SHMEMX_ERR_NO_MEMORY);
  if (!status) status = region->backing->open(region, call);
  if (!status) {
    region->granules = os_map_private(region_granule_count(region) * sizeof(granule_t));
    status = region->granules ? segment_add(segment) : SHMEMX_ERR_NO_MEMORY;
    status = team_status(region->team, call, status);
  }
  if (status) region_close(region);
  return status;
}

void region_close(region_t *region) {
  cache_close(region);
  segment_remove(&region->segment);
  /* No key is granted from now on, so the pages may go after the call. */
  if (region->granules) {
    segment_begin_release(&region->segment, 0, region->segment.size);
    segment_end_release();
  }
  region_unpoison(region, (shmemx_span_t){0, region->poisoned_end});
  region->poisoned_end = 0;
  if (region->segment.peers) region->backing->close(region);
  if (region->granules)
    os_unmap(region->granules, region_granule_count(region) * sizeof(granule_t));
  free(region->segment.peers);
  region->segment.peers = NULL;
  region->granules = NULL;
}

static int commit_run(region_t *region, call_t call, size_t first, size_t end) {
  shmemx_span_t bytes = region_bytes_of(region, first, end);
  int status = region->backing->commit(region, call, bytes.offset, bytes.size);
  if (status && region->cache.size) {
    cache_trim(region, 0);
    status = region->backing->commit(region, call, bytes.offset, bytes.size);
  }
  if (status) return status;
  atomic_fetch_add_explicit(&region->committed, bytes.size, memory_order_relaxed);
  for (size_t index = first; index < end; index++) region->granules[index].committed = true;
  return SHMEMX_SUCCESS;
}

static int zero_bytes(region_t *region, size_t offset, size_t size) {
  char *address = region->segment.base + offset;
  if (region->backing->clear) {
    memcheck_mute(true); /* it learns of the block only once the PEs have agreed on it */
    region->backing->clear(region, offset, size);
    memcheck_mute(false);
    return SHMEMX_SUCCESS;
  }
  int status = gpu_zero(&own_gpu, address, size, own_gpu.stream);
  return status ? status : gpu_stream_wait(&own_gpu, own_gpu.stream);
}

/* Commits each run of the block's granules that has no memory, and clears the others if asked. */
static int fill_granules(region_t *region, call_t call, shmemx_span_t block, bool clear_old) {
  size_t block_end = block.offset + block.size;
  size_t last = (block_end - 1) >> region->granule_shift;
  int status = SHMEMX_SUCCESS;
  for (size_t first = block.offset >> region->granule_shift, end; first <= last && !status;
       first = end) {
    bool is_old = region->granules[first].committed;
    for (end = first + 1; end <= last && region->granules[end].committed == is_old;) end++;
    size_t from = shmemi_max(first << region->granule_shift, block.offset);
    if (!is_old)
      status = commit_run(region, call, first, end);
    else if (clear_old)
      status = zero_bytes(region, from, shmemi_min(end << region->granule_shift, block_end) - from);
  }
  return status;
}

int region_use(region_t *region, call_t call, shmemx_span_t block, bool zero) {
  const backing_t *backing = region->backing;
  size_t last = (block.offset + block.size - 1) >> region->granule_shift;
  size_t cached = region->cache.size;
  bool complete = true;
  SHMEMI_ASSERT(block.size && block.offset + block.size <= region->segment.size);
  region_unpoison(region, block);
  region->wipes += zero;
  for (size_t index = block.offset >> region->granule_shift; index <= last; index++) {
    granule_t *granule = &region->granules[index];
    if (!granule->blocks++ && granule->committed) cache_remove(region, index);
    complete &= granule->committed;
  }

  if (region->cache.most_extra && (!complete || block.size > region->cache.largest_block))
    cache_learn(region, block, cached - region->cache.size);

  int status = SHMEMX_SUCCESS;
  if (!complete || zero)
    status = fill_granules(region, call, block, zero && backing->commits_zeros);
  if (!status && zero && !backing->commits_zeros)
    status = zero_bytes(region, block.offset, block.size);
  if (!status && backing->attach) status = backing->attach(region, block);
  if (status) region_drop(region, block);
  return status;
}

void region_drop(region_t *region, shmemx_span_t block) {
  size_t last = (block.offset + block.size - 1) >> region->granule_shift;
  size_t run = block.offset >> region->granule_shift; /* the first of those to release together */
  bool is_cached = cache_takes_block(&region->cache, block.size);
  for (size_t index = run; index <= last; index++) {
    granule_t *granule = &region->granules[index];
    SHMEMI_ASSERT(granule->blocks > 0);
    bool is_idle = !--granule->blocks && granule->committed;
    if (is_idle && granule->shared) region->backing->unshare(region, index);
    if (is_idle && !is_cached) continue;
    if (is_idle) cache_insert(region, index);
    if (run < index) cache_release(region, run, index);
    run = index + 1;
  }
  if (run <= last) cache_release(region, run, last + 1);
  if (region->cache.size > region->cache.limit) cache_enforce_limit(region);
}

int region_restore(region_t *region, shmemx_span_t block) {
  int status = region->backing->attach ? region->backing->attach(region, block) : SHMEMX_SUCCESS;
  return status || !region->shares_pages ? status : region->backing->share(region, block);
}

int region_transfer(const region_t *region, void *dest, const void *source, size_t size) {
  if (region->segment.memory <= SHMEMX_MEM_PINNED) {
    memcpy(dest, source, size);
    return SHMEMX_SUCCESS;
  }
  return copy_now(dest, source, size);
}

void region_poison(region_t *region, shmemx_span_t bytes) {
  if (!asan_is_present()) return;
  for (int rank = 0; rank < region->team->near.size; rank++) {
    char *copy = region_host_copy(region, rank);
    if (copy) __asan_poison_memory_region(copy + bytes.offset, bytes.size);
  }
  region->poisoned_end = shmemi_max(region->poisoned_end,
                                    shmemi_round_up(bytes.offset + bytes.size, sizeof(uint64_t)));
}

/* Only what may be poisoned is touched, since the sanitizer's shadow memory costs pages too. */
void region_unpoison(region_t *region, shmemx_span_t bytes) {
  if (bytes.offset >= region->poisoned_end) return;
  size_t size = shmemi_min(bytes.size, region->poisoned_end - bytes.offset);
  for (int rank = 0; rank < region->team->near.size; rank++) {
    char *copy = region_host_copy(region, rank);
    if (copy) __asan_unpoison_memory_region(copy + bytes.offset, size);
  }
}
