/* A check that the calls on streams share. It ends the job. */
#ifndef API_SHMEMX_STREAMS_H
#define API_SHMEMX_STREAMS_H

#include "api/entry.h"

void require_gpu_reaches(const char *routine, const void *address);

#endif
