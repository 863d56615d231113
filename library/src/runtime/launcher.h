/* Start-up through MPI. MPI cannot start twice, so once started it stays until the process ends. */
#ifndef RUNTIME_LAUNCHER_H
#define RUNTIME_LAUNCHER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  int pe, npes;
  int on_node; /* PEs on this node */
} launch_t;

/* A program that no launcher started is one PE, and needs no MPI. False leaves a cause. */
bool launcher_start(launch_t *launch);

void launcher_allgather(const void *own, void *all, size_t size);

/* Leaves MPI on the way out of a job that ends early with status 0. It may not return. */
void launcher_leave(bool all_are_leaving);

#endif
