/* Puts a team's collectives on streams, as one kernel each, in the order of their calls. Both calls
 * return a status, and leave a cause. */
#ifndef STREAM_ENQUEUE_H
#define STREAM_ENQUEUE_H

#include <slabshmem/collectives/arguments.h>

#include "team/team.h"

/* The arguments have been checked. */
int stream_collective(const char *routine, const team_t *team, const shmemi_collective_t *args,
                      void *stream);
int stream_barrier(const char *routine, const team_t *team, bool completes_puts, void *stream);

#endif
