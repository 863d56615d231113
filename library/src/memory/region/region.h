/* A region: address space of one kind of memory, mapped on every PE of a team. It takes memory in
 * granules as blocks come to lie on them, and gives it back but for a small cache. */
#ifndef MEMORY_REGION_REGION_H
#define MEMORY_REGION_REGION_H

#include <shmemx_strategy.h>

#include "gpu/runtime/gpu.h"
#include "memory/region/segment.h"
#include "team/barrier.h"

typedef struct region region_t;

/* Where one kind of memory comes from. Calls that return int give a status and leave a cause. */
typedef struct {
  /* The largest region that makes sense on this PE. */
  int (*default_size)(size_t *size);
  /* Collective, with one status for all. Sets the segment's addresses and the fields marked below.
   */
  int (*open)(region_t *region, call_t call);
  void (*close)(region_t *region);

  /* Of whole granules, but for the region's end. */
  int (*commit)(region_t *region, call_t call, size_t offset, size_t size);
  void (*release)(region_t *region, size_t offset, size_t size);
  /* Optional: readies committed memory for a block. */
  int (*attach)(region_t *region, shmemx_span_t block);

  /* For a region that shares its pages with the GPUs of the node's other PEs: readies the PEs'
   * copies of a block once all have committed theirs, and lets go of a granule that holds no block.
   */
  int (*share)(region_t *region, shmemx_span_t block);
  void (*unshare)(region_t *region, size_t granule);
  bool commits_together; /* commit is collective, with one status for all */
  bool commits_zeros;
} backing_t;

extern const backing_t backing_host, backing_pinned, backing_managed, backing_device, backing_fine;

/* This PE's share of its GPU's memory, or of what is unused of it. Returns a status. */
int backing_share_of_gpu(bool of_unused, size_t *size);

typedef struct {
  uint32_t blocks;
  uint32_t older, newer;     /* in the cache, as an index plus 1 */
  uint32_t attached, shared; /* for the backing's own use */
  bool committed;
} granule_t;

struct region {
  segment_t segment;
  team_t *team;
  gpu_grain_t grain;
  const backing_t *backing;
  size_t alignment; /* of the base, on every PE */
  void *hint;       /* where the base should be, or NULL */

  unsigned granule_shift; /* set by open */
  size_t cache_limit;     /* set by open */
  size_t largest_cached;  /* set by open: larger blocks skip the cache */
  bool shares_pages;      /* a wish, which open settles */
  void *allocation;       /* for the backing's own use, like the next */
  void **opened;          /* by near rank */
  size_t poisoned_end;    /* AddressSanitizer knows of nothing beyond this offset */

  granule_t *granules;
  atomic_size_t committed; /* read without the heap's lock while PEs commit together */
  size_t cached;
  uint64_t wipes; /* how often free memory has lost its contents */
  uint32_t oldest, newest;
};

/* Where the copy of a member on this node is mapped. */
static inline char **region_peer(const region_t *region, int near_rank) {
  return &region->segment.peers[members_pe(region->team->near, near_rank)];
}

static inline size_t region_committed(const region_t *region) {
  return atomic_load_explicit(&region->committed, memory_order_relaxed);
}

/* Whether putting memory under a block takes barriers of its own. */
static inline bool region_maps_together(const region_t *region) {
  return region->backing->commits_together || region->shares_pages;
}

const backing_t *backing_for(const region_t *region);

/* Collective, with one status for all. The region's team, hint, memory, grain and size are set. */
int region_open(region_t *region, call_t call);
void region_close(region_t *region);

/* Puts memory under a block, zeros if asked. On failure nothing has changed but the cache. */
int region_use(region_t *region, call_t call, shmemx_span_t block, bool zero);
void region_drop(region_t *region, shmemx_span_t block);
/* Readies a block again, after region_use was called for another size of it that is now dropped. */
int region_restore(region_t *region, shmemx_span_t block);

/* Copies to, from or within the region, whatever its kind. */
int region_transfer(const region_t *region, void *dest, const void *source, size_t size);

/* For AddressSanitizer. region_use lifts the poison from its block. */
void region_poison(region_t *region, shmemx_span_t bytes);
void region_unpoison(region_t *region, shmemx_span_t bytes);

#endif
