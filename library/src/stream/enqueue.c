#include "stream/enqueue.h"

#include <string.h>

#include "gpu/own_gpu.h"
#include "stream/plan.h"

/* An event cannot order a capture after eager work or after another capture. The kernels check
 * those, by the number in their headers and by the channel's ticket. */
static int launch_in_order(team_channel_t *channel, gpu_collective_t *launch, stream_grid_t grid,
                           void *stream) {
  gpu_stream_ids_t ids;
  int status = gpu_stream_identify(&own_gpu, stream, &ids);
  if (status) return status;
  latest_call_t *latest = ids.capture ? &channel->captured : &channel->eager;
  launch->header.capture = ids.capture         ? CAPTURE_FIRST + channel->captures++
                           : channel->captures ? CAPTURE_EAGER
                                               : CAPTURE_NONE_YET;
  if (latest->ids.capture == ids.capture && (!ids.stream || latest->ids.stream != ids.stream))
    status = gpu_stream_wait_for_event(&own_gpu, stream, latest->event);
  if (!status)
    status = gpu_launch(&own_gpu, grid.kernel, grid.blocks, grid.threads, launch, stream);
  if (!status) status = gpu_event_record(&own_gpu, latest->event, stream);
  if (!status) latest->ids = ids;
  return status;
}

static int enqueue(const char *routine, const team_t *team, gpu_collective_t *launch,
                   void *stream) {
  team_channel_t *channel;
  int status = channel_of(team, &channel);
  if (status) return status;
  strncpy(launch->routine, routine, sizeof launch->routine - 1);
  stream_grid_t grid = stream_plan(launch, team, channel);
  pthread_mutex_lock(&channel->lock);
  status = launch_in_order(channel, launch, grid, stream);
  pthread_mutex_unlock(&channel->lock);
  return status;
}

int stream_collective(const char *routine, const team_t *team, const shmemi_collective_t *args,
                      void *stream) {
  return enqueue(routine, team, &(gpu_collective_t){.args = *args}, stream);
}

int stream_barrier(const char *routine, const team_t *team, bool completes_puts, void *stream) {
  gpu_collective_t launch = {
      .args = shmemi_collective(SHMEMI_BROADCAST, team_handle(team), NULL, NULL, 0),
      .is_barrier = true,
      .completes_puts = completes_puts && !node_is_whole_job()};
  return enqueue(routine, team, &launch, stream);
}
