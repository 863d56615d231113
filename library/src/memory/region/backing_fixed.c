/* GPU memory that is allocated whole: managed memory, which no other process can map, and
 * fine-grained device memory. */
#include <slabshmem/arch/portable.h>
#include <string.h>

#include "gpu/own_gpu.h"
#include "gpu/runtime/gpu.h"
#include "memory/region/region.h"
#include "team/node_barrier.h"

enum { GRANULE_SHIFT = 21, MOST_ALIGNMENT = 32 << 20, USUAL_FINE_SIZE = 1 << 30 };

/* The cache has no limit and no commit fails, so release is never called. */
static int begin(region_t *region, size_t most_alignment) {
  region->granule_shift = GRANULE_SHIFT;
  /* Here the padding for alignment takes real memory. */
  region->alignment = shmemi_min(region->alignment, most_alignment);
  region->cache.limit = region->cache.largest_block = SIZE_MAX;
  return own_gpu_open();
}

static size_t padding(const region_t *region) {
  return -(uintptr_t)region->allocation & (region->alignment - 1);
}

static void place_base(region_t *region) {
  region->segment.base = region->segment.peers[node.pe] =
      (char *)region->allocation + padding(region);
}

static int commit_nothing(region_t *region, call_t call, size_t offset, size_t size) {
  (void)region, (void)call, (void)offset, (void)size;
  return SHMEMX_SUCCESS;
}

static int managed_default_size(size_t *size) { return backing_share_of_gpu(true, size); }

/* The driver brings managed pages as they are touched, and keeps them until the heap is destroyed.
 */
static int managed_open(region_t *region, call_t call) {
  int status = begin(region, MOST_ALIGNMENT);
  if (!status)
    status = gpu_alloc(&own_gpu, GPU_MANAGED, region->segment.size + region->alignment,
                       &region->allocation);
  if (!status) place_base(region);
  return team_status(region->team, call, status);
}

static void managed_close(region_t *region) { gpu_free(&own_gpu, GPU_MANAGED, region->allocation); }

const backing_t backing_managed = {.default_size = managed_default_size,
                                   .open = managed_open,
                                   .close = managed_close,
                                   .commit = commit_nothing};

static int fine_default_size(size_t *size) {
  int status = backing_share_of_gpu(true, size);
  *size = shmemi_min(*size, USUAL_FINE_SIZE);
  return status;
}

typedef struct {
  gpu_handle_t handle;
  uint64_t padding, unused;
} offer_t;

_Static_assert(sizeof(offer_t) == (size_t)2 * BARRIER_PAYLOAD_BYTES,
               "an offer fits in two barriers");

static int fine_open(region_t *region, call_t call) {
  team_t *team = region->team;
  offer_t own = {0};
  int status = begin(region, (size_t)1 << GRANULE_SHIFT);
  if (!status)
    status = gpu_alloc_fine(&own_gpu, region->grain, region->segment.size + region->alignment,
                            &region->allocation, &own.handle);
  status = team_status(team, call, status);
  if (status) return status;
  place_base(region);
  own.padding = padding(region);

  for (int rank = 0; rank < team->near.size; rank++) {
    offer_t theirs;
    for (size_t at = 0; at < sizeof own; at += BARRIER_PAYLOAD_BYTES) {
      node_barrier(team, call, (char *)&own + at, BARRIER_PAYLOAD_BYTES);
      memcpy((char *)&theirs + at, node_barrier_payload(team, rank), BARRIER_PAYLOAD_BYTES);
    }
    if (status || rank == team->near_rank) continue;
    status = gpu_open_handle(&own_gpu, theirs.handle, &region->opened[rank]);
    if (!status) *region_peer(region, rank) = (char *)region->opened[rank] + theirs.padding;
  }
  return team_status(team, call, status);
}

static void fine_close(region_t *region) {
  for (int rank = 0; rank < region->team->near.size; rank++)
    if (region->opened[rank]) gpu_close_handle(&own_gpu, region->opened[rank]);
  gpu_free(&own_gpu, GPU_DEVICE, region->allocation);
}

const backing_t backing_fine = {.default_size = fine_default_size,
                                .open = fine_open,
                                .close = fine_close,
                                .commit = commit_nothing};
