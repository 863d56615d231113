/* For scenarios that fork their own PEs, and start jobs on them. */
#ifndef TESTS_START_PROCESSES_H
#define TESTS_START_PROCESSES_H

#include "harness.h"

enum { MOST_PROCESSES = 8 };

/* Forks count - 1 children. Returns 0 in this process, and from 1 up in them. From here on, what a
 * process prints to stderr is kept for has_printed, and shown when it exits. */
int fork_processes(int count);
/* A child exits. The parent checks that all have ended with status 0. */
void join_processes(void);

/* Whether this process has printed these words since the last time that this returned true. */
bool has_printed(const char *words);

/* A barrier, and a shmemx_allgather_t, over all the forked processes. */
void meet_processes(void);
int gather_processes(void *context, const void *own, void *all, size_t size);

/* The id that process `maker` gets from shmemx_get_uniqueid. All processes call this. */
shmemx_uniqueid_t share_new_id(int maker);

/* Checks this process's numbers, uses the job's heap and static data, and ends the job. */
void use_and_finalize(int pe, int count);

int count_open_files(void);

#endif
