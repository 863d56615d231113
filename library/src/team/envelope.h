/* Until the PEs of a team know that they are all in the same call, each of their messages between
 * nodes starts with an envelope that names the call, and each receive has room for the largest.
 *
 * Every call begins with each leader sending one to the leader before it, and receiving one from
 * the leader after it, whatever else it waits for. So if any two differ, some leader says so. */
#ifndef TEAM_ENVELOPE_H
#define TEAM_ENVELOPE_H

#include <string.h>

#include "team/node_barrier.h"

/* With the data. MPI and UCX send this much over TCP without asking the receiver first. */
enum { ENVELOPE_BYTES = 60 << 10 };

typedef struct {
  uint64_t call, skipped;
  int pe;
  char routine[44];
} envelope_t;

static inline envelope_t envelope_of(const team_t *team, call_t call) {
  envelope_t envelope = {call_identity(call), team->skipped, node.pe};
  memcpy(envelope.routine, call.routine, strnlen(call.routine, sizeof envelope.routine - 1));
  return envelope;
}

/* Ends the job if the sender is in a different call. */
static inline void envelope_check(const envelope_t *other, const team_t *team, call_t call) {
  if (other->call != call_identity(call) || other->skipped != team->skipped)
    barrier_refuse(call, other->pe, other->call, other->routine);
}

#endif
