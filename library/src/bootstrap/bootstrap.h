/* How the PEs of a new job find each other. Each way to start is one table of operations, and all
 * that the start needs from it is an allgather. */
#ifndef BOOTSTRAP_BOOTSTRAP_H
#define BOOTSTRAP_BOOTSTRAP_H

#include <shmemx.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Every function but allgather may be NULL. */
typedef struct {
  /* Gathers size bytes from every PE, in their order. Returns a status. */
  int (*allgather)(const void *own, void *all, size_t size);
  /* The start is over, and allgather is not called again. */
  void (*finish)(bool has_succeeded);
  /* The job is over, or has failed to start. */
  void (*close)(void);
  /* The job ends early, and this process is on its way out. It may not return. */
  void (*leave)(int status, bool all_are_leaving);
  /* If so, MPI can carry the job's messages, and its launcher ends the job when a PE dies. */
  bool is_mpi;
} bootstrap_ops_t;

typedef struct {
  const bootstrap_ops_t *ops;
  int pe, npes;
} bootstrap_t;

/* A job of this process alone. */
bootstrap_t bootstrap_alone(void);

/* These are collective and return a status. After a failure there is nothing to close. */
int bootstrap_open_world(bootstrap_t *bootstrap); /* MPI_COMM_WORLD; starts MPI if need be */
int bootstrap_open_callback(bootstrap_t *bootstrap, shmemx_allgather_t allgather, void *context,
                            int pe, int npes);
int bootstrap_open_unique_id(bootstrap_t *bootstrap, const shmemx_uniqueid_t *id, int pe, int npes);

/* Not collective. Returns a status. */
int bootstrap_make_unique_id(shmemx_uniqueid_t *id);

/* The time of clock_ns at which a wait of the start that begins now gives up. */
uint64_t bootstrap_deadline(void);

/* Collective. Returns the status of the first PE that has failed, with its cause, or 0. */
int bootstrap_agree(const bootstrap_t *bootstrap, int status);

#endif
