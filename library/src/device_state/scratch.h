/* The scratch buffers in which streams' collectives send packets and stage data. A control heap
 * holds that of its own team. For its other teams it has addresses, under which a PE commits memory
 * at a team's first call, with no help from the other PEs' programs. */
#ifndef DEVICE_STATE_SCRATCH_H
#define DEVICE_STATE_SCRATCH_H

#include "memory/heap/heap.h"

/* Collective over the control heap's team, with one status for all. */
int scratch_open(const heap_t *control, call_t call);
/* After a barrier of that team. NULL stands for all control heaps. */
void scratch_close(const region_t *control);

/* The blocks that a collective may take, which is the same number on all of its PEs. */
unsigned scratch_most_blocks(const region_t *control);

/* Returns whether this PE has a buffer for the team now. Without one its calls are only slower. */
bool scratch_commit(const region_t *control, const team_t *team);
void scratch_release(const region_t *control, const team_t *team);

/* Where this PE maps the buffer that a member has or will have. NULL if there can be none. */
char *scratch_of(const region_t *control, const team_t *team, int pe);

#endif
