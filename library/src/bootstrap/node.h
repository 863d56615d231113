/* The PEs of this node, and the board in shared memory on which they meet. A node is an evenly
 * spaced run of a machine's PEs: usually all of them, and with ROCSHMEM_TRANSPORT=mpi just one.
 * The connection is made once, and outlasts shmem_finalize. */
#ifndef BOOTSTRAP_NODE_H
#define BOOTSTRAP_NODE_H

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/members.h"
#include "base/wait.h"
#include "bootstrap/fd_passing.h"

enum { BARRIER_PAYLOAD_BYTES = 40, MOST_TEAMS = 4096, MOST_PES_ON_NODE = 1024 };

/* What a PE posts on entering a collective: one cache line, which the others poll. */
typedef struct {
  alignas(64) _Atomic uint64_t epoch;
  uint64_t call;
  uint64_t skipped;
  unsigned char data[BARRIER_PAYLOAD_BYTES];
} arrival_t;

/* Notes alternate, since a PE may post its next one while others still read its last. */
typedef struct {
  alignas(128) arrival_t notes[2];
} slot_t;

typedef enum { PE_ACTIVE, PE_FINALIZING, PE_FINALIZING_AT_EXIT, PE_EXITING } pe_state_t;

typedef struct {
  alignas(4096) _Atomic pe_state_t state;
  _Atomic uint64_t gpu; /* a digest of its GPU's address, once that is open */
  slot_t slots[MOST_TEAMS];
} pe_control_t;

typedef struct {
  _Atomic uint32_t ending;   /* 0, or how the job ends early */
  _Atomic uint32_t reported; /* an error has been printed */
  _Atomic uint32_t exiting;  /* PEs inside exit */
  _Atomic uint32_t flushed;  /* PEs that are ready for an early end */
  _Atomic uint32_t told_of_mps;
  pe_control_t pes[];
} node_control_t;

typedef struct {
  int pe;
  int wants_mpi;
  fd_address_t address;
  uint64_t affinity; /* equal on PEs that may run on the same cores */
} neighbour_t;

typedef struct {
  int pe, npes;
  members_t members;
  int on_machine;          /* PEs that share its cores, memory and GPUs */
  node_control_t *control; /* NULL until connected */
  neighbour_t *neighbours; /* by rank */
  progress_t progress;
} node_t;

extern node_t node;

static inline bool node_holds(int pe) { return members_rank(node.members, pe) >= 0; }
static inline bool node_is_whole_job(void) { return node.members.size == node.npes; }
static inline pe_control_t *node_pe_control(int pe) {
  return &node.control->pes[members_rank(node.members, pe)];
}

/* Collective over the job. False leaves a cause. */
bool node_connect(void);

#endif
