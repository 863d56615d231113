/* The messages of one collective call, between any ranks of a team and from any memory. They go
 * through pipes on a node and over the network between nodes, in pieces, several at a time. Those
 * between two ranks arrive in order, and both must name the same size. */
#ifndef COLLECTIVES_EXCHANGE_H
#define COLLECTIVES_EXCHANGE_H

#include "collectives/buffer.h"
#include "team/envelope.h"

/* How many messages have been started. */
typedef uint64_t mark_t;

typedef struct {
  team_t *team;
  int rank, size;
  call_t call;
  const caller_t *caller;
  bool is_agreed;   /* all PEs are known to be in this call, so messages need no envelope */
  bool is_all_lent; /* the network uses every PE's buffers in place, so pieces can be large */
  bool has_bulk;    /* messages that move only while they are polled, and may take long */
  bool copies_aside;
  mark_t started;
  struct message *oldest, *newest; /* of those under way */
} exchange_t;

/* What an algorithm's first step does anyway, if each node has one of the team's PEs. */
enum { SENDS_BACK = 1, HEARS_NEXT = 2, SHIFTS = SENDS_BACK | HEARS_NEXT };

/* Sees to it that a PE in another call is found out, by the rule in team/envelope.h. An algorithm
 * calls this before its first message. */
void exchange_compare(exchange_t *exchange, unsigned first_step);

/* These start a message, unless the size is 0. Its buffer is in use until it has been awaited. */
void exchange_send(exchange_t *exchange, int rank, buffer_t source, size_t size);
void exchange_receive(exchange_t *exchange, int rank, buffer_t dest, size_t size);

/* Copies what a PE has for itself. That is done by the next exchange_finish. */
void exchange_keep(exchange_t *exchange, buffer_t dest, buffer_t source, size_t size);

/* Waits for the messages that had been started at the mark. Later ones move on meanwhile. */
void exchange_await(exchange_t *exchange, mark_t mark);
void exchange_finish(exchange_t *exchange);

/* The rank that is `distance` on, or back by up to the team's size. */
static inline int rank_after(const exchange_t *exchange, int distance) {
  return (exchange->rank + exchange->size + distance) % exchange->size;
}

#endif
