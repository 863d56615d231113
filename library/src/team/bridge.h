/* What joins the nodes of a team: messages between its leaders, who are the first of its PEs on
 * each node, and the collectives that are built on them. Nodes are numbered in the team's order. */
#ifndef TEAM_BRIDGE_H
#define TEAM_BRIDGE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/members.h"

typedef struct bridge bridge_t;

/* Not collective. The team's slot keeps its messages apart from others'. NULL leaves a cause. */
bridge_t *bridge_create(members_t members, int slot);
void bridge_destroy(bridge_t *bridge);

/* Collective over all the team's PEs. Each has its own size bytes at the start of `all`, and gets
 * those of the following ranks after them, wrapping round. */
void bridge_gather(bridge_t *bridge, void *all, size_t size);

/* The rest is for leaders. */
int bridge_nodes(const bridge_t *bridge);
int bridge_own_node(const bridge_t *bridge);

/* Sends `own` to the leader `distance` nodes on, and receives `other` from the one as far back. */
void bridge_shift(bridge_t *bridge, int distance, const void *own, void *other, size_t size);
/* The two halves of that. The send does not wait, so its bytes must stay as they are. */
void bridge_send(bridge_t *bridge, int distance, const void *bytes, size_t size);
void bridge_receive(bridge_t *bridge, int distance, void *bytes, size_t size);

void bridge_broadcast(bridge_t *bridge, void *bytes, size_t size, int root_node);

/* size is a multiple of BRIDGE_UNIT, which holds whole elements of every type. All leaders get the
 * same bits. */
enum { BRIDGE_UNIT = 16 };
typedef void (*bridge_combine_t)(void *total, const void *more, size_t size);
void bridge_reduce(bridge_t *bridge, void *bytes, size_t size, bridge_combine_t combine);

#endif
