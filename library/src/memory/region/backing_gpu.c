/* Device memory, which grows in granules that every PE of the node maps. */
#include <slabshmem/arch/portable.h>
#include <unistd.h>

#include "base/log.h"
#include "gpu/own_gpu.h"
#include "gpu/runtime/gpu.h"
#include "memory/region/region.h"
#include "team/share_files.h"

/* Mapping costs about the same at any size, so large heaps take large granules. */
enum { LARGEST_GRANULE = 32 << 20, GRANULES_WANTED = 64, DEVICE_CACHE = 256 << 20 };

int backing_share_of_gpu(bool of_unused, size_t *size) {
  size_t unused = 0;
  size_t total = 0;
  int status = own_gpu_open();
  if (!status) status = gpu_memory_size(&own_gpu, &unused, &total);
  if (status) return status;
  size_t sharers = (size_t)((node.on_machine - 1) / (int)shmemi_max(1, (uint64_t)gpu_count())) + 1;
  *size = (of_unused ? unused / 4 * 3 : total) / sharers / LARGEST_GRANULE * LARGEST_GRANULE;
  return SHMEMX_SUCCESS;
}

static int device_default_size(size_t *size) { return backing_share_of_gpu(false, size); }

static size_t reserved_size(const region_t *region) {
  return shmemi_round_up(region->segment.size, shmemi_bit(region->granule_shift));
}

static int device_open(region_t *region, call_t call) {
  segment_t *segment = &region->segment;
  size_t granule = 1;
  int status = own_gpu_open();
  if (!status) status = gpu_granule(&own_gpu, &granule);
  granule = shmemi_max(granule, shmemi_min(segment->size / GRANULES_WANTED, LARGEST_GRANULE));
  region->granule_shift = shmemi_highest_bit(granule);
  region->cache.limit = region->cache.largest_block = DEVICE_CACHE;

  for (int rank = 0; !status && rank < region->team->near.size; rank++) {
    void *address = NULL;
    status = gpu_reserve(&own_gpu, reserved_size(region), region->alignment, &address);
    if (!status) *region_peer(region, rank) = address;
  }
  segment->base = segment->peers[node.pe];
  return team_status(region->team, call, status);
}

typedef struct {
  region_t *region;
  size_t offset;
  int mapped; /* the PEs whose granule is mapped: this one, and then those before it in turn */
} growth_t;

static void unmap_granule(const region_t *region, size_t offset, int count) {
  const team_t *team = region->team;
  for (int step = 0; step < count; step++) {
    int rank = (team->near_rank + team->near.size - step) % team->near.size;
    gpu_unmap(&own_gpu, *region_peer(region, rank) + offset, shmemi_bit(region->granule_shift));
  }
}

static int map_peer(void *context, int pe, int file) {
  growth_t *growth = context;
  const region_t *region = growth->region;
  int status = gpu_map_file(&own_gpu, region->segment.peers[pe] + growth->offset,
                            shmemi_bit(region->granule_shift), file);
  growth->mapped += !status;
  return status;
}

static int commit_granule(region_t *region, call_t call, size_t offset) {
  team_t *team = region->team;
  int file = -1;
  int status = gpu_map_new(&own_gpu, region->segment.base + offset,
                           shmemi_bit(region->granule_shift), team->near.size > 1 ? &file : NULL);
  growth_t growth = {region, offset, !status};
  status = team_status(team, call, status);
  if (!status) status = team_status(team, call, team_share_files(team, file, map_peer, &growth));
  if (file >= 0) close(file);
  if (status) unmap_granule(region, offset, growth.mapped);
  return status;
}

static void device_release(region_t *region, size_t offset, size_t size) {
  for (size_t done = 0; done < size; done += shmemi_bit(region->granule_shift))
    unmap_granule(region, offset + done, region->team->near.size);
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
  for (int rank = 0; rank < region->team->near.size; rank++)
    if (*region_peer(region, rank))
      gpu_unreserve(&own_gpu, *region_peer(region, rank), reserved_size(region));
}

const backing_t backing_device = {.default_size = device_default_size,
                                  .open = device_open,
                                  .close = device_close,
                                  .commit = device_commit,
                                  .release = device_release,
                                  .commits_together = true};
