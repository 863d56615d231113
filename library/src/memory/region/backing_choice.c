#include "memory/region/backing_choice.h"

#include "base/config.h"
#include "gpu/own_gpu.h"

/* The highest wish of any PE wins. */
typedef enum {
  PINNED_ALONE,
  PINNED_SHARED,
  PINNED_FIXED,
  PINNED_PRIVATE,
  PINNED_NO_GPU
} pinned_way_t;

static pinned_way_t pinned_wish(bool has_gpu, bool serves_kernels) {
  if (!has_gpu) return PINNED_NO_GPU;
  if (own_gpu.moves_registered) return PINNED_PRIVATE;
  if (!serves_kernels) return PINNED_ALONE;
  /* A free must not wait for a kernel, which may be waiting for what the program does next. */
  return own_gpu.unmapping_waits ? PINNED_FIXED : PINNED_SHARED;
}

static gpu_link_t link_of_private_memory(const team_t *team) {
  return team->members.size > 1 ? LINK_NONE : LINK_FULL;
}

static void choose_pinned(region_t *region, call_t call, pinned_way_t wish) {
  uint64_t way = team_highest(region->team, call, wish);
  region->shares_pages = way == PINNED_SHARED && region->team->members.size > 1;
  region->backing = way == PINNED_FIXED ? &backing_fixed_pinned : &backing_pinned;
  if (way != PINNED_PRIVATE) return;
  region->backing = &backing_private_pinned;
  region->link = link_of_private_memory(region->team);
}

/* Unless the user says otherwise, running kernels must see each other's stores, and a heap grows
 * only if that waits for no kernel. */
static gpu_grain_t grain_for(backing_needs_t needs) {
  if (!gpu_has_fine_grain()) return GRAIN_COARSE;
  if (needs.grain != GRAIN_USUAL) return needs.grain;
  switch (config.heap_allocator) {
    case ALLOCATOR_COARSE: return GRAIN_COARSE;
    case ALLOCATOR_FINE: return GRAIN_FINE;
    case ALLOCATOR_UNCACHED: return GRAIN_UNCACHED;
    default: return own_gpu.mapping_waits || needs.is_whole ? GRAIN_FINE : GRAIN_UNCACHED;
  }
}

static void survey_links(region_t *region, call_t call) {
  team_t *team = region->team;
  gpu_link_t weakest = LINK_FULL;
  for (int rank = 0; rank < team->near.size; rank++) {
    gpu_link_t link = own_gpu_link_to(members_pe(team->near, rank));
    region->segment.leaves_atomics_to_owner |= link == LINK_WITHOUT_ATOMICS;
    if (link < weakest) weakest = link;
  }
  region->link = (gpu_link_t)team_lowest(team, call, weakest);
}

static void choose_device(region_t *region, call_t call, backing_needs_t needs) {
  region->grain = grain_for(needs);
  bool can_grow = !needs.is_whole && gpu_has_virtual_memory(&own_gpu, region->grain);
  region->backing =
      team_lowest(region->team, call, can_grow) ? &backing_device : &backing_fixed_device;
  survey_links(region, call);
}

int backing_choose(region_t *region, call_t call, backing_needs_t needs) {
  team_t *team = region->team;
  shmemx_mem_t memory = region->segment.memory;
  region->backing = &backing_host;
  region->link = LINK_FULL;
  if (memory == SHMEMX_MEM_HOST) return SHMEMX_SUCCESS;

  int opened = own_gpu_open_together(team, call);
  bool is_only_locked = memory == SHMEMX_MEM_PINNED && opened == SHMEMX_ERR_NO_GPU;
  int status = team_status(team, call, is_only_locked ? SHMEMX_SUCCESS : opened);
  if (status) return status;
  if (memory == SHMEMX_MEM_PINNED) {
    choose_pinned(region, call, pinned_wish(!opened, needs.serves_kernels));
    return SHMEMX_SUCCESS;
  }
  region->gpu_users = own_gpu_count_users(team, call);
  if (memory == SHMEMX_MEM_DEVICE) {
    choose_device(region, call, needs);
  } else {
    region->backing = &backing_managed;
    region->link = link_of_private_memory(team);
  }
  return SHMEMX_SUCCESS;
}
