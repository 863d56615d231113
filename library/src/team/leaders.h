/* How a team lies on its nodes, and the messages between its leaders, who are the first of its PEs
 * on each node. Nodes are numbered in the team's order. */
#ifndef TEAM_LEADERS_H
#define TEAM_LEADERS_H

#include <stdbool.h>
#include <stddef.h>

#include "bootstrap/members.h"

/* Collectives that the host makes, and those that kernels hand to it, may run side by side. So each
 * kind has its own tag between nodes, and its own pipes on a node. */
typedef enum { CALLS_OF_HOST, CALLS_OF_KERNELS, CALL_ORIGINS } call_origin_t;

/* A seat is a place in the list of all ranks, node by node. */
typedef struct {
  members_t members;
  int tag; /* plus the origin */
  int nodes, own_node;
  int fewest, most; /* members on a node */
  int *ranks;       /* by seat */
  int *seats;       /* by rank */
  int *first_seats; /* by node, and then the team's size */
  char *inbound;    /* ENVELOPE_BYTES */
} leaders_t;

/* Not collective. The team's slot keeps its messages apart from others'. NULL leaves a cause. */
leaders_t *leaders_create(members_t members, int slot);
void leaders_destroy(leaders_t *leaders);

/* The rank of the leader that is `distance` nodes on, or back if that is negative. */
int leaders_rank_at(const leaders_t *leaders, int distance);

/* Collective over all the team's PEs. Each has its own size bytes at the start of `all`, and gets
 * those of the following ranks after them, wrapping round. */
void leaders_gather(leaders_t *leaders, void *all, size_t size);

/* For leaders. Sends an envelope to the one `distance` nodes back, and returns the one that comes
 * from as far on. That can be read until the next call. */
const void *leaders_shift(leaders_t *leaders, int distance, const void *own, size_t size);
/* The two halves of that. The send does not wait, so its bytes must stay as they are. */
void leaders_send(leaders_t *leaders, int distance, const void *own, size_t size);
void leaders_receive(leaders_t *leaders, int distance);

#endif
