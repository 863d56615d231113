/* Pipes in shared memory between a team's PEs on this node, for data that they cannot read in each
 * other's buffers. A pipe is a ring of cells. It lies with its receiver, behind the control block
 * in the same file, and costs memory only once it is used. */
#ifndef TEAM_PIPES_H
#define TEAM_PIPES_H

#include "team/team.h"

enum { PIPE_CELLS = 4 };

typedef struct {
  alignas(64) _Atomic uint64_t written; /* cells so far */
  alignas(64) _Atomic uint64_t read;
  alignas(64) char cells[];
} pipe_t;

size_t pipe_cell_bytes(const team_t *team);

/* The pipe between two of the team's PEs on this node. NULL leaves a cause. */
pipe_t *pipe_between(team_t *team, call_origin_t origin, int from_pe, int to_pe);

/* The cell that a sender or a receiver is to use next, or NULL if it must wait. */
char *pipe_next_cell(pipe_t *pipe, size_t cell_bytes, bool sends);
void pipe_pass_cell(pipe_t *pipe, bool sends);

/* Leaves this PE's pipes empty for the next team in the slot. */
void pipes_close(team_t *team);

#endif
