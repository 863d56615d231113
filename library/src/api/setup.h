/* What the ways to start have in common. */
#ifndef API_SETUP_H
#define API_SETUP_H

#include "bootstrap/bootstrap.h"

/* The first half of a shmemx_init_* call, before it opens its bootstrap. Returns a status. */
int setup_begin(int pe, int npes);

/* The second half. status is what the first half or the bootstrap has returned. Prints the cause of
 * a failure, after which the process is as it was before. */
int setup_finish(const char *routine, int status, const bootstrap_t *bootstrap);

/* Whether setup_finish makes the default heap that rocSHMEM's programs expect. */
void setup_start_as_rocshmem(bool is_rocshmem);

/* Leaves a job that rocshmem_my_pe has joined and nothing has started. Collective over that job. */
void setup_disconnect_if_idle(const char *routine);

#endif
