/* The library's own communicators, which no message of the program can reach, and the gate that
 * keeps its threads out of MPI once that is being finalized. Private to this folder. */
#ifndef TRANSPORT_MPI_COMMS_H
#define TRANSPORT_MPI_COMMS_H

#include <mpi.h>

#include "process/mpi/lifetime.h"

typedef struct {
  MPI_Comm teams; /* the parent of the teams' communicators */
  MPI_Comm data;  /* packets and bulk transfers */
  MPI_Comm alarm; /* an early end, and the report */
} comms_t;

extern comms_t comms;

/* Tags on comms.data. The first two are the channels. */
enum { FIRST_BULK_TAG = 2, MOST_TAGS = 32767 };

#endif
