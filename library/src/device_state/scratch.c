#include "device_state/scratch.h"

#include <stdlib.h>

#include "base/system/os.h"
#include "device_state/control_layout.h"
#include "gpu/own_gpu.h"
#include "memory/slab/growth_thread.h"
#include "memory/slab/peers.h"

typedef struct space {
  const region_t *control;
  unsigned most_blocks;
  region_t region; /* has a buffer for each slot, if its pieces have a region */
  pieces_t pieces;
  bool has_thread;
  struct space *next;
} space_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static space_t *spaces;

static space_t *space_of(const region_t *control) {
  space_t *space = spaces;
  while (space->control != control) space = space->next;
  return space;
}

/* PEs that share a GPU have a block on each compute unit between them. A PE with a GPU of its own
 * leaves most units to the program, since the links between GPUs are far slower than memory. */
static unsigned blocks_for_pe(const region_t *control) {
  int share = own_gpu.compute_units / (control->gpu_users > 1 ? control->gpu_users : 4);
  return shmemi_max32(shmemi_min32((unsigned)share, CHANNEL_MOST_BLOCKS), 1);
}

static int open_addresses(space_t *space, call_t call) {
  const region_t *control = space->control;
  region_t *region = &space->region;
  region->segment.memory = SHMEMX_MEM_DEVICE;
  region->segment.size = (size_t)MOST_TEAMS * SCRATCH_BYTES;
  region->team = control->team;
  region->link = control->link;
  region->backing = &backing_device;
  region->grain = control->grain;
  int status = region_open(region, call);
  if (status) return status;
  space->pieces = (pieces_t){region->segment.size, SCRATCH_BYTES, true, region->grain, region};
  status = pieces_open(&space->pieces);
  if (!status) status = peers_join(region);
  if (!status) status = growth_thread_hold();
  space->has_thread = !status;
  return team_status(control->team, call, status);
}

int scratch_open(const heap_t *control, call_t call) {
  team_t *team = control->region.team;
  space_t *space = os_calloc(1, sizeof *space);
  int status = team_status(team, call, space ? SHMEMX_SUCCESS : SHMEMX_ERR_NO_MEMORY);
  if (status || !space) return free(space), status;
  space->control = &control->region;
  space->most_blocks = (unsigned)team_lowest(team, call, blocks_for_pe(space->control));
  pthread_mutex_lock(&lock);
  space->next = spaces;
  spaces = space;
  pthread_mutex_unlock(&lock);
  bool can_grow = control->region.backing == &backing_device && growing_is_possible(control, true);
  return team_lowest(team, call, can_grow) && team_highest(team, call, team->near.size > 1)
             ? open_addresses(space, call)
             : SHMEMX_SUCCESS;
}

static void close_space(space_t *space) {
  if (space->has_thread) growth_thread_release();
  peers_leave(&space->region);
  pieces_close(&space->pieces);
  if (space->pieces.region) region_close(&space->region);
  free(space);
}

void scratch_close(const region_t *control) {
  pthread_mutex_lock(&lock);
  for (space_t **link = &spaces, *space; (space = *link);) {
    if (control && space->control != control) {
      link = &space->next;
      continue;
    }
    *link = space->next;
    close_space(space);
  }
  pthread_mutex_unlock(&lock);
}

unsigned scratch_most_blocks(const region_t *control) {
  pthread_mutex_lock(&lock);
  unsigned blocks = space_of(control)->most_blocks;
  pthread_mutex_unlock(&lock);
  return blocks;
}

static size_t offset_of(const team_t *team) { return (size_t)team_index(team) * SCRATCH_BYTES; }

bool scratch_commit(const region_t *control, const team_t *team) {
  if (team == control->team) return true;
  uint64_t pieces = 0;
  pthread_mutex_lock(&lock);
  space_t *space = space_of(control);
  bool has = space->has_thread && !pieces_commit(&space->pieces, offset_of(team),
                                                 offset_of(team) + SCRATCH_BYTES, 0, &pieces);
  pthread_mutex_unlock(&lock);
  return has;
}

void scratch_release(const region_t *control, const team_t *team) {
  if (team == control->team) return;
  pthread_mutex_lock(&lock);
  pieces_release(&space_of(control)->pieces, (shmemx_span_t){offset_of(team), SCRATCH_BYTES});
  pthread_mutex_unlock(&lock);
}

char *scratch_of(const region_t *control, const team_t *team, int pe) {
  if (team == control->team) return control->segment.peers[pe] + control_scratch_offset(team);
  pthread_mutex_lock(&lock);
  const space_t *space = space_of(control);
  char *base = space->has_thread ? space->region.segment.peers[pe] : NULL;
  pthread_mutex_unlock(&lock);
  return base ? base + offset_of(team) : NULL;
}
