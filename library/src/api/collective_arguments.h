/* Checks that the collectives of the host and of streams share. They end the job. */
#ifndef API_COLLECTIVE_ARGUMENTS_H
#define API_COLLECTIVE_ARGUMENTS_H

#include "api/entry.h"

static inline void require_root(const char *routine, int root, int team_size) {
  if (root < 0 || root >= team_size)
    job_fail(routine, "the root is %d, and these PEs are numbered from 0 to %d", root,
             team_size - 1);
}

#endif
