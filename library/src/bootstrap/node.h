/* This PE's job and node, and the control block in shared memory through which the node's PEs meet.
 *
 * A node is a set of PEs that map each other's memory. Usually that is all PEs of a machine. PEs in
 * different network namespaces are different nodes, and so is each evenly spaced run where a
 * machine's PE numbers are uneven. With ROCSHMEM_TRANSPORT set, every PE is a node. */
#ifndef BOOTSTRAP_NODE_H
#define BOOTSTRAP_NODE_H

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/log.h"
#include "base/wait.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/fd_passing.h"
#include "bootstrap/members.h"
#include "bootstrap/network.h"

enum {
  BARRIER_PAYLOAD_BYTES = 40, /* fill the first cache line of an arrival */
  NODE_PAYLOAD_BYTES = 232,   /* fill all four */
  MOST_TEAMS = 8192, /* slots; a PE may fill half, so that any two PEs have a free one in common */
  MOST_PES_ON_NODE = 1024,
  NETWORK_ADDRESS_BYTES = 8000
};

/* What a PE posts on entering a collective. The others poll its first cache line, and most calls
 * touch no other. */
typedef struct {
  alignas(64) _Atomic uint64_t epoch;
  uint64_t call;
  uint64_t skipped;
  unsigned char data[NODE_PAYLOAD_BYTES];
} arrival_t;

/* One PE's lines for one team. It alternates between the two, since it may enter the next barrier
 * while others still read what it posted in the last. */
typedef struct {
  alignas(128) arrival_t arrivals[2];
} slot_t;

/* A PE's request that the others map a piece of its GPU memory, or drop it. */
typedef struct {
  uint64_t key, offset, size;
  bool has_file;
  _Atomic int8_t replies[MOST_PES_ON_NODE]; /* by rank on the node */
} mapping_request_t;

/* See team/founders.h. */
typedef struct {
  int pe, tag;
  uint64_t digest, value;
} letter_t;

typedef struct {
  alignas(64) _Atomic uint32_t state;
  letter_t letter;
} letter_box_t;

typedef enum { PE_ACTIVE, PE_FINALIZING, PE_FINALIZING_AT_EXIT, PE_EXITING } pe_state_t;

typedef struct {
  alignas(4096) _Atomic pe_state_t state;
  _Atomic uint64_t stall; /* see job/deadlock.c */
  atomic_bool has_left;   /* its process may end without harm to the job */
  _Atomic uint64_t gpu;   /* a digest of its GPU's address, once that is open */
  /* For a network that a job on one node opens after the start, when the bootstrap is gone. */
  alignas(8) char network_address[NETWORK_ADDRESS_BYTES];
  mapping_request_t mapping;
  letter_box_t letter_box;
  slot_t slots[MOST_TEAMS];
} pe_control_t;

typedef struct {
  _Atomic uint32_t ending;   /* 0, or how the job ends early */
  _Atomic uint32_t reported; /* some PE has an error to tell of */
  atomic_bool has_cause;
  _Atomic uint32_t exiting; /* PEs inside exit */
  _Atomic uint32_t flushed; /* PEs that are ready for an early end */
  _Atomic uint32_t told_of_mps;
  log_text_t cause; /* that error's line */
  pe_control_t pes[];
} node_control_t;

typedef struct {
  int pe, npes; /* these two keep their values after the job */
  members_t members;
  int on_machine;          /* PEs that share its cores, memory and GPUs */
  node_control_t *control; /* NULL between jobs */
  int control_file;        /* which holds it */
  fd_address_t *addresses; /* by rank on the node */
  int *node_of;            /* by PE: the lowest PE of its node */
  int transport;           /* the TRANSPORT_* that some PE has asked for */
  bootstrap_t bootstrap;
  const network_t *network;     /* NULL if the job has no way to send messages */
  const one_sided_t *one_sided; /* NULL unless the job spans nodes, and this PE has RDMA */
  progress_t progress;
} node_t;

extern node_t node;

static inline bool node_holds(int pe) { return shmemi_spaced_rank(node.members, pe) >= 0; }
static inline bool node_is_whole_job(void) { return node.members.size == node.npes; }
static inline pe_control_t *node_pe_control(int pe) {
  return &node.control->pes[shmemi_spaced_rank(node.members, pe)];
}

static inline pe_state_t node_pe_state(int pe) {
  return atomic_load_explicit(&node_pe_control(pe)->state, memory_order_acquire);
}

#define STALL_LEAVING UINT64_MAX

static inline uint64_t node_pe_stall(int pe) {
  if (node_pe_state(pe) != PE_ACTIVE) return STALL_LEAVING;
  return atomic_load_explicit(&node_pe_control(pe)->stall, memory_order_acquire);
}

/* Waits for a transfer to or from a PE, and serves messages meanwhile. */
static inline void node_await(net_transfer_t transfer, int pe) {
  for (waiter_t waiter = {&node.progress, .awaits_program = true, WAITS_FOR_PE(pe)};
       !node.network->is_done(&transfer);)
    wait_idle(&waiter);
}

/* Collective over the job, and returns the same status on all PEs. node_disconnect follows it even
 * after a failure. */
int node_connect(bootstrap_t bootstrap);

/* Maps zeros that the node's PEs share, at an offset into the space behind the control block. They
 * cost memory only once they are used. NULL leaves a cause. */
void *node_map_extension(size_t offset, size_t size);

/* Tells the node's other PEs that this process may now end. */
void node_leave(void);

/* Not collective. Closes the bootstrap too. */
void node_disconnect(void);

#endif
