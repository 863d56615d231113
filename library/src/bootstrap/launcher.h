/* Start-up through MPI. MPI cannot start twice, so once started it stays until the process ends. */
#ifndef BOOTSTRAP_LAUNCHER_H
#define BOOTSTRAP_LAUNCHER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  int pe, npes;
  int on_machine; /* PEs that could share memory with this one */
} launch_t;

/* A program that no launcher started is one PE, and needs no MPI. False leaves a cause. */
bool launcher_start(launch_t *launch);

/* Collective over the PEs of the machine, in the order of their numbers. */
void launcher_gather_machine(const void *own, void *all, size_t size);

#endif
