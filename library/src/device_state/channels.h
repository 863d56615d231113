/* A channel is what a team's collectives on streams share. It opens at the team's first such call,
 * which waits for no other PE's program. Calls that return int give a status, and leave a cause. */
#ifndef DEVICE_STATE_CHANNELS_H
#define DEVICE_STATE_CHANNELS_H

#include "memory/region/region.h"

/* The end of the latest call, eager or captured, for the next to wait for. */
typedef struct {
  gpu_event_t event;
  gpu_stream_ids_t ids;
} latest_call_t;

typedef struct {
  const region_t *control; /* NULL if the PE is alone */
  gpu_channel_t *on_gpu;   /* NULL then too, and if the team's GPUs do not all reach each other */
  bool has_scratch, is_one_gpu;
  unsigned most_blocks;

  pthread_mutex_t lock; /* over the rest */
  latest_call_t eager, captured;
  uint64_t captures; /* calls so far */
} team_channel_t;

int channel_of(const team_t *team, team_channel_t **channel);

/* Destroying a team takes these two, with a barrier between. The first waits for its eager calls: a
 * kernel may send its packets a second time, after the member that takes them has finished. */
int channel_finish(const team_t *team);
int channel_close(const team_t *team);

/* Whether a graph may hold a call that uses this control heap. */
bool channels_are_captured(const region_t *control);
/* For a control heap that is about to go. NULL stands for all channels. */
void channels_forget(const region_t *control);

#endif
