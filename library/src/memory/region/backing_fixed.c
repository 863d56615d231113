/* Memory that is allocated whole, where the GPU's runtime cannot add to it later, or would wait for
 * running kernels to do so. */
#include <slabshmem/arch/portable.h>
#include <string.h>

#include "base/system/os.h"
#include "gpu/own_gpu.h"
#include "gpu/runtime/gpu.h"
#include "memory/region/region.h"
#include "memory/segment/host_memory.h"
#include "team/node_barrier.h"

enum { GRANULE_SHIFT = 21, MOST_MANAGED_ALIGNMENT = 32 << 20, USUAL_SIZE = 1 << 30 };

/* The cache has no limit and no commit fails, so release is never called. */
static void begin(region_t *region, size_t most_alignment) {
  bool is_pinned = region->segment.memory == SHMEMX_MEM_PINNED;
  region->granule_shift = is_pinned ? shmemi_lowest_bit(os_page_size()) : GRANULE_SHIFT;
  /* Here the padding for alignment takes real memory. */
  region->alignment = shmemi_min(region->alignment, most_alignment);
  region->cache.limit = region->cache.largest_block = SIZE_MAX;
}

static void place_base(region_t *region) {
  region->segment.base = region->segment.peers[node.pe] = region_align(region, region->allocation);
}

static int commit_nothing(region_t *region, call_t call, size_t offset, size_t size) {
  (void)region, (void)call, (void)offset, (void)size;
  return SHMEMX_SUCCESS;
}

/* Memory that no other process can map. status is this PE's own so far. */
static int open_private(region_t *region, call_t call, gpu_memory_t kind, int status) {
  if (!status)
    status =
        gpu_alloc(&own_gpu, kind, region->segment.size + region->alignment, &region->allocation);
  if (!status) place_base(region);
  return team_status(region->team, call, status);
}

static int managed_default_size(const region_t *region, size_t *size) {
  return backing_share_of_gpu(region, true, size);
}

/* The driver brings managed pages as they are touched, and keeps them until the heap is destroyed.
 */
static int managed_open(region_t *region, call_t call) {
  begin(region, MOST_MANAGED_ALIGNMENT);
  return open_private(region, call, GPU_MANAGED, SHMEMX_SUCCESS);
}

static void managed_close(region_t *region) { gpu_free(&own_gpu, GPU_MANAGED, region->allocation); }

const backing_t backing_managed = {.default_size = managed_default_size,
                                   .open = managed_open,
                                   .close = managed_close,
                                   .commit = commit_nothing};

static int device_default_size(const region_t *region, size_t *size) {
  int status = backing_share_of_gpu(region, true, size);
  *size = shmemi_min(*size, USUAL_SIZE);
  return status;
}

typedef struct {
  gpu_handle_t handle;
  uint64_t padding, unused;
} offer_t;

_Static_assert(sizeof(offer_t) == (size_t)2 * BARRIER_PAYLOAD_BYTES,
               "an offer fits in two barriers");

static int device_open(region_t *region, call_t call) {
  team_t *team = region->team;
  offer_t own = {0};
  begin(region, shmemi_bit(GRANULE_SHIFT));
  int status = team_status(
      team, call,
      gpu_alloc_shared(&own_gpu, region->grain, region->segment.size + region->alignment,
                       &region->allocation, team->near.size > 1 ? &own.handle : NULL));
  if (status) return status;
  place_base(region);
  own.padding = (uint64_t)(region->segment.base - (char *)region->allocation);

  for (int rank = 0; rank < team->near.size; rank++) {
    offer_t theirs;
    for (size_t at = 0; at < sizeof own; at += BARRIER_PAYLOAD_BYTES) {
      node_barrier(team, call, (char *)&own + at, BARRIER_PAYLOAD_BYTES);
      memcpy((char *)&theirs + at, node_barrier_payload(team, rank), BARRIER_PAYLOAD_BYTES);
    }
    if (status || rank == team->near_rank ||
        own_gpu_link_to(members_pe(team->near, rank)) == LINK_NONE)
      continue;
    status = gpu_open_handle(&own_gpu, theirs.handle, &region->opened[rank]);
    if (!status) *region_peer(region, rank) = (char *)region->opened[rank] + theirs.padding;
  }
  return team_status(team, call, status);
}

static void device_close(region_t *region) {
  for (int rank = 0; rank < region->team->near.size; rank++)
    if (region->opened[rank]) gpu_close_handle(&own_gpu, region->opened[rank]);
  gpu_free(&own_gpu, GPU_DEVICE, region->allocation);
}

const backing_t backing_fixed_device = {.default_size = device_default_size,
                                        .open = device_open,
                                        .close = device_close,
                                        .commit = commit_nothing};

static int pinned_default_size(const region_t *region, size_t *size) {
  (void)region;
  *size = shmemi_min(host_memory_share() / 4, USUAL_SIZE);
  return SHMEMX_SUCCESS;
}

/* The copies of all the node's PEs are registered once, each in one piece. */
static int pinned_open(region_t *region, call_t call) {
  begin(region, SIZE_MAX);
  int status = backing_open_pages(region, call, backing_check_cgroup(region, region->segment.size));
  if (status) return status;
  for (int rank = 0; !status && rank < region->team->near.size; rank++) {
    status = gpu_register(&own_gpu, *region_peer(region, rank), region->segment.size);
    if (!status) region->opened[rank] = *region_peer(region, rank);
  }
  return team_status(region->team, call, status);
}

static void pinned_close(region_t *region) {
  for (int rank = 0; rank < region->team->near.size; rank++)
    if (region->opened[rank]) gpu_unregister(&own_gpu, region->opened[rank]);
  backing_close_pages(region);
}

const backing_t backing_fixed_pinned = {.default_size = pinned_default_size,
                                        .open = pinned_open,
                                        .close = pinned_close,
                                        .commit = commit_nothing,
                                        .clear = backing_clear_pinned};

/* Where registered memory moves, only the runtime's own pinned memory has one address for the CPU
 * and for kernels. */
static int private_pinned_open(region_t *region, call_t call) {
  begin(region, shmemi_bit(GRANULE_SHIFT));
  return open_private(region, call, GPU_PINNED, backing_check_cgroup(region, region->segment.size));
}

static void private_pinned_close(region_t *region) {
  gpu_free(&own_gpu, GPU_PINNED, region->allocation);
}

const backing_t backing_private_pinned = {.default_size = pinned_default_size,
                                          .open = private_pinned_open,
                                          .close = private_pinned_close,
                                          .commit = commit_nothing,
                                          .clear = backing_clear_pinned};
