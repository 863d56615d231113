/* A region's cache: the committed granules that hold no block, with the least recently used first.
 *
 * It has a fixed limit. In host memory it also grows by what the program asks for again soon after
 * freeing it. A task gives that extra memory back once it has lain unused for a while, or when
 * memory is short. All calls but the last need the heap's lock. */
#ifndef MEMORY_REGION_CACHE_H
#define MEMORY_REGION_CACHE_H

#include <shmemx_strategy.h>

#include "base/system/background.h"

struct region;

typedef struct {
  /* The backing sets these three when it opens the region. */
  size_t limit;
  size_t largest_block; /* the granules of a larger block are released at once */
  size_t most_extra;

  size_t extra; /* raises both limits above */
  size_t size;
  uint32_t oldest, newest; /* a granule's index plus 1, or 0 */

  background_task_t task;
  bool is_watched; /* the task is scheduled */
  uint64_t period_start_ns;
  size_t least_size; /* since then: so much memory has not been needed */
} cache_t;

void cache_insert(struct region *region, size_t index);
void cache_remove(struct region *region, size_t index);

static inline bool cache_takes_block(const cache_t *cache, size_t size) {
  return size <= cache->largest_block || size <= cache->extra;
}

/* Gives the memory of the granules from first up to end back. They must not be in the cache. */
void cache_release(struct region *region, size_t first, size_t end);

/* Releases the oldest granules, until the cache holds no more than size. */
void cache_trim(struct region *region, size_t size);
/* For a cache that has grown beyond its fixed limit. */
void cache_enforce_limit(struct region *region);

/* Lets the cache learn from a new block, before the block's missing granules are committed.
 * from_cache is how much of it the cache has supplied. */
void cache_learn(struct region *region, shmemx_span_t block, size_t from_cache);

void cache_close(struct region *region);

#endif
