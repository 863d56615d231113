/* Collectives on untyped data. Each PE may pass buffers of its own, which may overlap in any way,
 * and NULL as its source if it has nothing to give. */
#ifndef COLLECTIVES_COLLECTIVES_H
#define COLLECTIVES_COLLECTIVES_H

#include "collectives/buffer.h"
#include "collectives/combine.h"
#include "collectives/group.h"

/* These take no notice of args->team. They return an alltoallv's status, with a cause, which is the
 * same on all PEs. combine is NULL unless the call is a reduction or a scan. */
int collective(group_t group, const shmemi_collective_t *args, const combine_t *combine);
/* Takes buffers in any memory, where the other needs them to be symmetric. */
int collective_on_any_memory(team_t *team, const char *routine, const shmemi_collective_t *args);
/* For a kernel's call. It may run beside the host's own calls on the team. */
int collective_of_kernel(team_t *team, caller_t *kernel, const shmemi_collective_t *args);

#endif
