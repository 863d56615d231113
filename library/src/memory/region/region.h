/* A region: address space of one kind of memory, mapped on every PE of a team. It is divided into
 * granules. Each is committed, which puts memory under it, when the first block comes to lie on it.
 * After its last block it goes to the cache, or its memory is released. */
#ifndef MEMORY_REGION_REGION_H
#define MEMORY_REGION_REGION_H

#include <shmemx_strategy.h>
#include <slabshmem/arch/portable.h>

#include "gpu/runtime/gpu.h"
#include "memory/region/cache.h"
#include "memory/region/heap_lock.h"
#include "memory/segment/huge_pages.h"
#include "memory/segment/segment.h"
#include "team/barrier.h"

typedef struct region region_t;

/* Where one kind of memory comes from. Calls that return int give a status and leave a cause. */
typedef struct {
  /* The largest region that makes sense on this PE. */
  int (*default_size)(const region_t *region, size_t *size);
  /* Collective, with one status for all. Sets the segment's addresses, the granule's size and the
   * cache's limits. */
  int (*open)(region_t *region, call_t call);
  void (*close)(region_t *region);

  /* These take whole granules. Only the region's last granule may be a short one. */
  int (*commit)(region_t *region, call_t call, size_t offset, size_t size);
  void (*release)(region_t *region, size_t offset, size_t size);
  /* Optional: zeroes committed memory, in a cheaper way than by writing all of it. */
  void (*clear)(region_t *region, size_t offset, size_t size);
  /* Optional: prepares committed memory for a block. */
  int (*attach)(region_t *region, shmemx_span_t block);

  /* For a region whose pages the GPUs of the node's other PEs access. share registers the other
   * PEs' copies of a block, once all have committed theirs. unshare undoes it for an empty granule.
   */
  int (*share)(region_t *region, shmemx_span_t block);
  void (*unshare)(region_t *region, size_t granule);
  bool commits_together; /* commit is collective, with one status for all */
  bool commits_zeros;    /* newly committed memory reads as zeros */
} backing_t;

/* The first three grow and shrink, and the others are allocated whole. */
extern const backing_t backing_host, backing_pinned, backing_device;
extern const backing_t backing_managed, backing_fixed_device, backing_fixed_pinned,
    backing_private_pinned;

/* This PE's share of its GPU's memory, or of what is unused of it. Returns a status. */
int backing_share_of_gpu(const region_t *region, bool of_unused, size_t *size);

/* Collective: gives every PE of the team a file of the region's size, which all PEs of its node
 * map. status is the caller's own so far. */
int backing_open_pages(region_t *region, call_t call, int status);
void backing_close_pages(region_t *region);
void backing_clear_pinned(region_t *region, size_t offset, size_t size);
/* Whether this PE may commit so much more host memory. Returns a status. */
int backing_check_cgroup(const region_t *region, size_t more);

typedef struct {
  uint32_t blocks;           /* that lie on it, wholly or in part */
  uint32_t older, newer;     /* its neighbours in the cache, as an index plus 1 */
  uint32_t attached, shared; /* for the backing's own use */
  uint32_t released_s;       /* when its memory was last released, or 0 */
  bool committed;
  bool dumped; /* a core file includes it */
} granule_t;

struct region {
  segment_t segment;
  team_t *team;
  heap_lock_t lock;    /* over the region's records, and those of its heap */
  size_t alignment;    /* of the base, on every PE */
  void *hint;          /* where the base should be, or NULL */
  bool wants_shortcut; /* if it is device memory that grows */

  /* backing_choose sets these. */
  const backing_t *backing;
  gpu_grain_t grain;
  int gpu_users;     /* PEs of the team that share this PE's GPU */
  gpu_link_t link;   /* the weakest from any PE's GPU to a copy on its node; messages do the rest */
  bool shares_pages; /* each block of pinned memory is registered with the other PEs' GPUs too */

  /* For the backing's own use. */
  void *allocation;
  void **opened; /* by near rank */
  huge_pages_t *huge_pages;
  bool has_huge_file;
  size_t dumped_runs;

  unsigned granule_shift;
  granule_t *granules;
  atomic_size_t committed; /* read without the heap's lock while PEs commit together */
  cache_t cache;
  uint64_t wipes;      /* how often free memory has lost its contents */
  size_t poisoned_end; /* AddressSanitizer has no poison beyond this offset */
};

static inline size_t region_granule_count(const region_t *region) {
  return ((region->segment.size - 1) >> region->granule_shift) + 1;
}

/* The bytes of the granules from first up to end. */
static inline shmemx_span_t region_bytes_of(const region_t *region, size_t first, size_t end) {
  size_t offset = first << region->granule_shift;
  return (shmemx_span_t){offset,
                         shmemi_min(end << region->granule_shift, region->segment.size) - offset};
}

/* Where the copy of a member on this node is mapped. */
static inline char **region_peer(const region_t *region, int near_rank) {
  return &region->segment.peers[members_pe(region->team->near, near_rank)];
}

/* The first address from start on that has the region's alignment. */
static inline char *region_align(const region_t *region, void *start) {
  return (char *)start + (-(uintptr_t)start & (region->alignment - 1));
}

static inline size_t region_committed(const region_t *region) {
  return atomic_load_explicit(&region->committed, memory_order_relaxed);
}

/* Whether putting memory under a block takes barriers of its own. */
static inline bool region_maps_together(const region_t *region) {
  return region->backing->commits_together || region->shares_pages;
}

/* Collective, with one status for all. The caller has chosen the backing, and set the region's
 * lock, hint and size. */
int region_open(region_t *region, call_t call);
void region_close(region_t *region);

/* Puts memory under a block, zeros if asked. On failure nothing has changed but the cache. */
int region_use(region_t *region, call_t call, shmemx_span_t block, bool zero);
void region_drop(region_t *region, shmemx_span_t block);
/* Undoes the preparations for a block's new size, after a realloc in place has been given up. */
int region_restore(region_t *region, shmemx_span_t block);

/* Copies to, from or within the region, whatever its kind. */
int region_transfer(const region_t *region, void *dest, const void *source, size_t size);

/* Where the CPU reaches the copy of a member on this node, or NULL. */
static inline char *region_host_copy(const region_t *region, int near_rank) {
  if (region->segment.memory == SHMEMX_MEM_DEVICE) return NULL;
  return near_rank == region->team->near_rank ? region->segment.base
                                              : *region_peer(region, near_rank);
}

/* For AddressSanitizer, in every such copy. region_use lifts the poison from its block. */
void region_poison(region_t *region, shmemx_span_t bytes);
void region_unpoison(region_t *region, shmemx_span_t bytes);

#endif
