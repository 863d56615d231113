/* The library's own communicators, which no message of the program can reach, and the gate that
 * keeps its threads out of MPI once that is being finalized. Private to this folder. */
#ifndef NETWORK_COMMS_H
#define NETWORK_COMMS_H

#include <mpi.h>

typedef struct {
  MPI_Comm teams; /* the parent of the teams' communicators */
  MPI_Comm data;  /* packets and bulk transfers */
  MPI_Comm alarm; /* an early end, and the report */
  void (*before_finalize)(void);
} comms_t;

extern comms_t comms;

/* Tags on comms.data. The first two are the lanes. */
enum { FIRST_BULK_TAG = 2, MOST_TAGS = 32767 };

/* gate_enter does not return once the gate is closed. */
void gate_enter(void);
void gate_leave(void);
#define GATED(call) (gate_enter(), (void)(call), gate_leave())

#endif
