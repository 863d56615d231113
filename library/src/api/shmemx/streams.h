/* Checks that the calls on streams share. They end the job. */
#ifndef API_SHMEMX_STREAMS_H
#define API_SHMEMX_STREAMS_H

#include "api/entry.h"

/* The team, once its kernels can meet. SHMEM_TEAM_INVALID gives NULL. */
const team_t *stream_team(const char *routine, shmem_team_t handle);

void require_gpu_reaches(const char *routine, const void *address);

#endif
