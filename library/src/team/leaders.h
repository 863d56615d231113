/* What joins the nodes of a team: messages between its leaders, who are the first of its PEs on
 * each node, and the collectives that are built on them. Nodes are numbered in the team's order. */
#ifndef TEAM_LEADERS_H
#define TEAM_LEADERS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/members.h"

typedef struct leaders leaders_t;

/* Not collective. The team's slot keeps its messages apart from others'. NULL leaves a cause. */
leaders_t *leaders_create(members_t members, int slot);
void leaders_destroy(leaders_t *leaders);

/* Collective over all the team's PEs. Each has its own size bytes at the start of `all`, and gets
 * those of the following ranks after them, wrapping round. */
void leaders_gather(leaders_t *leaders, void *all, size_t size);

/* The rest is for leaders. */
int leaders_nodes(const leaders_t *leaders);
int leaders_own_node(const leaders_t *leaders);

/* Sends `own` to the leader `distance` nodes on, and receives `other` from the one as far back. */
void leaders_shift(leaders_t *leaders, int distance, const void *own, void *other, size_t size);
/* The two halves of that. The send does not wait, so its bytes must stay as they are. */
void leaders_send(leaders_t *leaders, int distance, const void *bytes, size_t size);
void leaders_receive(leaders_t *leaders, int distance, void *bytes, size_t size);

void leaders_broadcast(leaders_t *leaders, void *bytes, size_t size, int root_node);

/* size is a multiple of LEADERS_UNIT, which holds whole elements of every type. All leaders get the
 * same bits. */
enum { LEADERS_UNIT = 16 };
typedef void (*leaders_combine_t)(void *total, const void *more, size_t size);
void leaders_reduce(leaders_t *leaders, void *bytes, size_t size, leaders_combine_t combine);

#endif
