/* Device memory, which grows in granules that every PE of the node maps, if its GPU reaches them.
 */
#include <slabshmem/arch/portable.h>
#include <unistd.h>

#include "gpu/own_gpu.h"
#include "gpu/runtime/gpu.h"
#include "memory/region/region.h"
#include "memory/region/shortcut_range.h"
#include "team/share_files.h"

/* Mapping costs about the same at any size, so large heaps take large granules. */
enum { LARGEST_GRANULE = 32 << 20, GRANULES_WANTED = 64, DEVICE_CACHE = 256 << 20 };

int backing_share_of_gpu(const region_t *region, bool of_unused, size_t *size) {
  size_t unused = 0;
  size_t total = 0;
  int status = gpu_memory_size(&own_gpu, &unused, &total);
  size_t share = (of_unused ? unused / 4 * 3 : total) / (size_t)region->gpu_users;
  *size = share / LARGEST_GRANULE * LARGEST_GRANULE;
  return status;
}

static int device_default_size(const region_t *region, size_t *size) {
  return backing_share_of_gpu(region, false, size);
}

static size_t reserved_size(const region_t *region) {
  return shmemi_round_up(region->segment.size, shmemi_bit(region->granule_shift));
}

static int device_open(region_t *region, call_t call) {
  segment_t *segment = &region->segment;
  size_t granule = 1;
  int status = gpu_granule(&own_gpu, &granule);
  granule = shmemi_max(granule, shmemi_min(segment->size / GRANULES_WANTED, LARGEST_GRANULE));
  region->granule_shift = shmemi_highest_bit(granule);
  /* A free must not wait for a kernel, which may be waiting for what the program does next. */
  region->cache.limit = region->cache.largest_block =
      own_gpu.unmapping_waits ? SIZE_MAX : DEVICE_CACHE;

  bool is_placed = !status && shortcut_range_take(region);
  for (int rank = 0; !status && !is_placed && rank < region->team->near.size; rank++) {
    if (region->grain != GRAIN_PINNED &&
        own_gpu_link_to(members_pe(region->team->near, rank)) == LINK_NONE)
      continue;
    status = gpu_reserve(&own_gpu, reserved_size(region), region->alignment, &region->opened[rank]);
    if (!status) *region_peer(region, rank) = region_align(region, region->opened[rank]);
  }
  segment->base = segment->peers[node.pe];
  return team_status(region->team, call, status);
}

typedef struct {
  region_t *region;
  size_t offset;
  int mapped; /* the PEs that have been dealt with: this one, and then those before it in turn */
} growth_t;

static void unmap_granule(const region_t *region, size_t offset, int count) {
  const team_t *team = region->team;
  for (int step = 0; step < count; step++) {
    int rank = (team->near_rank + team->near.size - step) % team->near.size;
    if (*region_peer(region, rank))
      gpu_unmap(&own_gpu, *region_peer(region, rank) + offset, shmemi_bit(region->granule_shift));
  }
}

static int map_peer(void *context, int pe, int file) {
  growth_t *growth = context;
  const region_t *region = growth->region;
  char *peer = region->segment.peers[pe];
  int status = peer ? gpu_map_file(&own_gpu, region->grain, peer + growth->offset,
                                   shmemi_bit(region->granule_shift), file)
                    : SHMEMX_SUCCESS;
  growth->mapped += !status;
  return status;
}

static int commit_granule(region_t *region, call_t call, size_t offset) {
  team_t *team = region->team;
  int file = -1;
  int status = gpu_map_new(&own_gpu, region->grain, region->segment.base + offset,
                           shmemi_bit(region->granule_shift), team->near.size > 1 ? &file : NULL);
  growth_t growth = {region, offset, !status};
  status = team_status(team, call, status);
  if (!status) status = team_status(team, call, team_share_files(team, file, map_peer, &growth));
  if (file >= 0) close(file);
  if (status) unmap_granule(region, offset, growth.mapped);
  return status;
}

static void device_release(region_t *region, size_t offset, size_t size) {
  segment_begin_release(&region->segment, offset, size);
  for (size_t done = 0; done < size; done += shmemi_bit(region->granule_shift))
    unmap_granule(region, offset + done, region->team->near.size);
  segment_end_release();
}

static int device_commit(region_t *region, call_t call, size_t offset, size_t size) {
  for (size_t done = 0; done < size; done += shmemi_bit(region->granule_shift)) {
    int status = commit_granule(region, call, offset + done);
    if (!status) continue;
    device_release(region, offset, done);
    return status;
  }
  return SHMEMX_SUCCESS;
}

static void device_close(region_t *region) {
  for (size_t offset = 0; region->granules && offset < region->segment.size;
       offset += shmemi_bit(region->granule_shift))
    if (region->granules[offset >> region->granule_shift].committed)
      device_release(region, offset, 1);
  if (shortcut_range_give_back(region)) return;
  for (int rank = 0; rank < region->team->near.size; rank++)
    if (*region_peer(region, rank))
      gpu_unreserve(&own_gpu, region->opened[rank], reserved_size(region), region->alignment);
}

const backing_t backing_device = {.default_size = device_default_size,
                                  .open = device_open,
                                  .close = device_close,
                                  .commit = device_commit,
                                  .release = device_release,
                                  .commits_together = true};
