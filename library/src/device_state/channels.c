#include "device_state/channels.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/system/os.h"
#include "copy/service.h"
#include "device_state/control_layout.h"
#include "device_state/scratch.h"
#include "device_state/state.h"
#include "device_state/team_table.h"
#include "gpu/own_gpu.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static team_channel_t *_Atomic channels[MOST_TEAMS];

static gpu_channel_t *copy_on(const region_t *control, const team_t *team, int pe) {
  size_t offset = control_channel_offset(control->team, team_index(team));
  return (gpu_channel_t *)(void *)(control->segment.peers[pe] + offset);
}

static int write_members(team_channel_t *channel, const team_t *team) {
  const region_t *control = channel->control;
  gpu_member_t members[CHANNEL_MOST_PES];
  int pes = team->members.size;
  for (int rank = 0; rank < pes; rank++) {
    int pe = team_pe(team, rank);
    gpu_inbox_t *inboxes = (gpu_inbox_t *)((gpu_member_t *)(copy_on(control, team, pe) + 1) + pes);
    members[rank] = (gpu_member_t){inboxes + team->rank, scratch_of(control, team, pe), pe,
                                   members_rank(node.members, pe)};
  }
  channel->is_one_gpu = control->gpu_users == control->team->members.size;
  channel->on_gpu = copy_on(control, team, node.pe);
  return copy_now(channel->on_gpu + 1, members, (size_t)pes * sizeof *members);
}

static void destroy(team_channel_t *channel) {
  gpu_event_destroy(&own_gpu, channel->eager.event);
  gpu_event_destroy(&own_gpu, channel->captured.event);
  free(channel);
}

static int open_channel(const team_t *team) {
  int status = device_state_publish();
  if (status) return status;
  int pes = team->members.size;
  const region_t *control = team_table_control_of(team);
  if (!control && pes > 1)
    return fail_because(
        SHMEMX_ERR_INVALID,
        "a team's streams meet only once a device, managed or pinned heap spans the team");
  team_channel_t *channel = os_calloc(1, sizeof *channel);
  if (!channel) return SHMEMX_ERR_NO_MEMORY;
  channel->control = control;
  channel->most_blocks = control ? scratch_most_blocks(control) : CHANNEL_MOST_BLOCKS;
  pthread_mutex_init(&channel->lock, NULL);
  status = gpu_event_create(&own_gpu, &channel->eager.event);
  if (!status) status = gpu_event_create(&own_gpu, &channel->captured.event);
  if (!status && control && control->segment.memory == SHMEMX_MEM_DEVICE &&
      team->near.size == pes && pes <= CHANNEL_MOST_PES)
    status = write_members(channel, team);
  if (status) return destroy(channel), status;
  channel->has_scratch = channel->on_gpu && scratch_commit(control, team);
  channels[team_index(team)] = channel;
  return SHMEMX_SUCCESS;
}

int channel_of(const team_t *team, team_channel_t **channel) {
  int slot = team_index(team);
  if ((*channel = channels[slot])) return SHMEMX_SUCCESS;
  pthread_mutex_lock(&lock);
  int status = channels[slot] ? SHMEMX_SUCCESS : open_channel(team);
  *channel = channels[slot];
  pthread_mutex_unlock(&lock);
  return status;
}

int channel_finish(const team_t *team) {
  pthread_mutex_lock(&lock);
  const team_channel_t *channel = channels[team_index(team)];
  gpu_event_t event = channel ? channel->eager.event : NULL;
  pthread_mutex_unlock(&lock);
  return event ? gpu_event_wait(&own_gpu, event) : SHMEMX_SUCCESS;
}

/* The next team in the slot finds zeros. */
int channel_close(const team_t *team) {
  pthread_mutex_lock(&lock);
  team_channel_t *channel = atomic_exchange(&channels[team_index(team)], NULL);
  pthread_mutex_unlock(&lock);
  if (!channel) return SHMEMX_SUCCESS;
  int status = SHMEMX_SUCCESS;
  if (channel->on_gpu) {
    size_t size = control_channel_size(team->members.size);
    void *zeros = os_calloc(1, size);
    status = zeros ? copy_now(channel->on_gpu, zeros, size) : SHMEMX_ERR_NO_MEMORY;
    free(zeros);
  }
  if (channel->has_scratch) scratch_release(channel->control, team);
  destroy(channel);
  return status;
}

bool channels_are_captured(const region_t *control) {
  bool are_captured = false;
  pthread_mutex_lock(&lock);
  for (size_t slot = 0; slot < MOST_TEAMS; slot++)
    are_captured |=
        channels[slot] && channels[slot]->control == control && channels[slot]->captures;
  pthread_mutex_unlock(&lock);
  return are_captured;
}

void channels_forget(const region_t *control) {
  pthread_mutex_lock(&lock);
  for (size_t slot = 0; slot < MOST_TEAMS; slot++) {
    team_channel_t *channel = channels[slot];
    if (!channel || (control && channel->control != control)) continue;
    channels[slot] = NULL;
    gpu_event_wait(&own_gpu, channel->eager.event);
    destroy(channel);
  }
  pthread_mutex_unlock(&lock);
}
