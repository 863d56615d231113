/* Joins this process to a job and takes it out again: node, teams, network and static data. */
#ifndef JOB_CONNECTION_H
#define JOB_CONNECTION_H

#include "bootstrap/node.h"
#include "process/ending.h"

/* Every start calls this first. It reads the settings, and reports a bad one only later, when the
 * PEs can agree on it. */
void connection_prepare(void);

/* Collective. Takes over the bootstrap, and returns the same status on all PEs. After a failure the
 * caller either ends the job or calls connection_close. */
int connection_open(bootstrap_t bootstrap, const char *routine, const ending_listener_t *listener);

/* Collective, right after the job's last barrier. From then on this PE may end. */
void connection_part(void);
/* The same for a process that is exiting, after node_leave. Nothing is freed. */
void connection_part_at_exit(void);
/* Collective, for a process that is exiting but goes on serving. It ends the heartbeats over MPI.
 */
void connection_keep_at_exit(void);

/* Parts, unless that has been done, and frees everything. */
void connection_close(void);

#endif
