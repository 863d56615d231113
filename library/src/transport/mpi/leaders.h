/* What joins the nodes of a team: a communicator of all its PEs, and one of its leaders, who are
 * the first of its PEs on each node. */
#ifndef TRANSPORT_MPI_LEADERS_H
#define TRANSPORT_MPI_LEADERS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/members.h"

typedef struct bridge bridge_t;

/* Local, so that a failure can be agreed on before any PE connects. NULL leaves a cause. */
bridge_t *bridge_create(void);
/* Collective. The tag tells apart the teams that different threads connect at once. */
void bridge_connect(bridge_t *bridge, members_t members, int tag, bool is_leader);
void bridge_destroy(bridge_t *bridge);

/* Collective over all PEs. Like the last two below it spins, so a barrier comes first. */
void bridge_gather(bridge_t *bridge, const void *own, void *all, size_t size);

/* The rest is for leaders. */
int bridge_nodes(const bridge_t *bridge);
int bridge_own_node(const bridge_t *bridge);

/* Sends to the leader `distance` nodes on. The bytes must stay until the answer has come. */
void bridge_send(bridge_t *bridge, int distance, const void *bytes, size_t size);
/* Waits for a message from the leader `distance` nodes back. */
void bridge_receive(bridge_t *bridge, int distance, void *bytes, size_t size);

void bridge_broadcast(bridge_t *bridge, void *bytes, size_t size, int root_node);

/* size is a multiple of BRIDGE_UNIT, which holds whole elements of every type. */
enum { BRIDGE_UNIT = 16 };
typedef void (*bridge_combine_t)(void *total, const void *more, size_t size);
void bridge_reduce(bridge_t *bridge, void *bytes, size_t size, bridge_combine_t combine);

#endif
