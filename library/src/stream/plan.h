/* Prepares the kernel of a collective on a stream. The grid, and whether packets come first, follow
 * from the call, its size and the team alone, so they are the same on all PEs. The rest is settled
 * in the kernel, from the header that this writes. */
#ifndef STREAM_PLAN_H
#define STREAM_PLAN_H

#include "device_state/channels.h"

typedef struct {
  gpu_kernel_t kernel;
  unsigned blocks, threads;
} stream_grid_t;

/* The launch has its arguments, which have been checked. */
stream_grid_t stream_plan(gpu_collective_t *launch, const team_t *team,
                          const team_channel_t *channel);

#endif
