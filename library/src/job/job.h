/* A job's start and end, with the order in which the modules open and close. */
#ifndef JOB_JOB_H
#define JOB_JOB_H

#include "bootstrap/bootstrap.h"
#include "memory/heap/heap.h"

typedef struct {
  int depth; /* of nested initializations */
  int thread_level;
  heap_t *heap;
} library_t;

extern library_t library;

/* Joins the job that a launcher has started, unless this process is in one. */
void job_connect(const char *routine);
/* The same, and then opens the library, or counts one more initialization. */
void job_start(const char *routine, int thread_level, bool is_rocshmem);
/* The last shmem_finalize. */
void job_end(const char *routine);

/* The first half of a shmemx_init_* call, before it opens its bootstrap. Returns a status. */
int job_begin_start(int pe, int npes);

/* The second half. status is what the first half or the bootstrap has returned. Prints the cause of
 * a failure, after which the process is as it was before. */
int job_finish_start(const char *routine, int status, const bootstrap_t *bootstrap);

/* Whether job_finish_start makes the default heap that rocSHMEM's programs expect. */
void job_start_as_rocshmem(bool is_rocshmem);

/* Leaves a job that rocshmem_my_pe has joined and nothing has started. Collective over that job. */
void job_disconnect_if_idle(const char *routine);

#endif
