/* The layout of a control heap: an internal heap that holds what the GPUs of the
 * teams that it covers signal each other with.
 *
 *   | kernels' control words | their packet buffers | streams' channels | scratch |
 *
 * The first three are by slot. The scratch buffer is for the streams of the heap's own team. */
#ifndef DEVICE_STATE_CONTROL_LAYOUT_H
#define DEVICE_STATE_CONTROL_LAYOUT_H

#include <slabshmem/abi/job.h>

#include "memory/region/region.h"

/* Of the control heap of a team. */
size_t control_size(const team_t *owner, shmemx_mem_t memory);

size_t control_channel_size(int pes);
size_t control_channel_offset(const team_t *owner, int slot);
size_t control_scratch_offset(const team_t *owner);

/* A team as kernels see it, with its flags in this control heap. peers is in device memory. */
shmemi_team_t control_describe(const region_t *control, char *const *peers, const team_t *team);

/* Zeroes a team's part, for the next team in its slot. Returns a status. */
int control_clear(const region_t *control, const team_t *team);

#endif
