/* This PE's GPU: the program's choice, or else the nearest. Outside a job it is the current one. */
#ifndef GPU_OWN_GPU_H
#define GPU_OWN_GPU_H

#include <stdbool.h>

#include "gpu/runtime/gpu.h"
#include "team/barrier.h"

extern gpu_t own_gpu __attribute__((visibility("hidden")));

/* Its index, or -1 with a cause. */
int own_gpu_index(void);

/* Opens it on first use. Returns a status. */
int own_gpu_open(void);

/* The same as a collective, but each PE has its own status. Where some PE has chosen a GPU other
 * than the first, a PE that seems to have chosen none takes the first. */
int own_gpu_open_together(team_t *team, call_t call);

/* Collective over PEs that have opened theirs: how many of them use this PE's GPU. */
int own_gpu_count_users(team_t *team, call_t call);

/* These two are for a PE on this node that has opened its own. The link is what this GPU can do in
 * that PE's memory. */
bool own_gpu_is_used_by(int pe);
gpu_link_t own_gpu_link_to(int pe);

/* Whether another PE of the node has opened it too. */
bool own_gpu_is_shared(void);

#endif
