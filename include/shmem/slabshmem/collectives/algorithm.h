/* The one place that picks a collective's algorithm, for the host and kernels. All PEs of a call
 * must pick the same, so it looks only at what they have in common. */
#ifndef SHMEMI_COLLECTIVES_ALGORITHM_H
#define SHMEMI_COLLECTIVES_ALGORITHM_H

#include "arguments.h"

typedef enum { SHMEMI_FROM_HOST, SHMEMI_FROM_KERNEL } shmemi_caller_t;

typedef enum {
  SHMEMI_DIRECT,      /* the caller works on all PEs' buffers, between two barriers */
  SHMEMI_IN_MESSAGES, /* the host sends it, and each PE touches only its own buffers */
  SHMEMI_IN_BARRIER,  /* the data travels inside one of the host's barriers */
  SHMEMI_IN_PACKETS   /* it travels with its own flags, and needs no barrier */
} shmemi_algorithm_t;

typedef struct {
  int size;
  bool spans_nodes, has_packets;
  uint32_t barrier_bytes; /* that the host's barrier carries from each PE */
} shmemi_team_facts_t;

enum {
  SHMEMI_MOST_REDUCED_IN_BARRIER = 40, /* one cache line, since every PE reads all */
  SHMEMI_MOST_IN_PACKETS = 2048        /* for all PEs; beyond this, two barriers cost less */
};

SHMEMI_ALWAYS_INLINE shmemi_algorithm_t shmemi_host_algorithm(shmemi_collective_kind_t kind,
                                                              size_t size,
                                                              shmemi_team_facts_t team) {
  if (team.spans_nodes) return SHMEMI_IN_MESSAGES;
  bool fits = team.barrier_bytes && size <= team.barrier_bytes;
  switch (kind) {
    case SHMEMI_BROADCAST:
    case SHMEMI_FCOLLECT: break;
    case SHMEMI_REDUCE:
    case SHMEMI_INSCAN:
    case SHMEMI_EXSCAN: fits &= size <= SHMEMI_MOST_REDUCED_IN_BARRIER; break;
    case SHMEMI_ALLTOALL: fits = fits && size * (size_t)team.size <= team.barrier_bytes; break;
    default: fits = false;
  }
  return fits ? SHMEMI_IN_BARRIER : SHMEMI_DIRECT;
}

/* size is as in shmemi_collective_t. */
SHMEMI_ALWAYS_INLINE shmemi_algorithm_t shmemi_choose_algorithm(shmemi_caller_t caller,
                                                                shmemi_collective_kind_t kind,
                                                                size_t size,
                                                                shmemi_team_facts_t team) {
  if (caller == SHMEMI_FROM_HOST) return shmemi_host_algorithm(kind, size, team);
  if (team.has_packets && kind <= SHMEMI_REDUCE &&
      size <= (size_t)SHMEMI_PACKETS_PER_SENDER * SHMEMI_PACKET_DATA &&
      (uint32_t)size * (uint32_t)team.size <= SHMEMI_MOST_IN_PACKETS)
    return SHMEMI_IN_PACKETS;
  return SHMEMI_DIRECT;
}

#endif
