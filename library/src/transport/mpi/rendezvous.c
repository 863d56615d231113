/* Large transfers, which MPI moves straight between the two buffers. */
#include <stdatomic.h>

#include "transport/messages/wire.h"
#include "transport/mpi/comms.h"

_Static_assert(sizeof(MPI_Request) <= sizeof(void *), "a bulk_t holds a request");

/* Those that this PE sends and those that it asks for must not meet under one tag. */
enum { TAG_PAIRS = (MOST_TAGS - FIRST_BULK_TAG) / 2 };

bulk_t bulk_start(bool sends, void *bytes, size_t size, int pe) {
  static atomic_uint started;
  bulk_t bulk = {.tag = FIRST_BULK_TAG + 2 * (int)(started++ % TAG_PAIRS) + sends};
  MPI_Request *request = (MPI_Request *)&bulk.request;
  GATED(sends ? PMPI_Isend(bytes, (int)size, MPI_BYTE, pe, bulk.tag, comms.data, request)
              : PMPI_Irecv(bytes, (int)size, MPI_BYTE, pe, bulk.tag, comms.data, request));
  return bulk;
}

bool bulk_is_done(bulk_t *bulk) {
  int done;
  GATED(PMPI_Test((MPI_Request *)&bulk->request, &done, MPI_STATUS_IGNORE));
  return done;
}

void bulk_answer(bool sends, void *bytes, size_t size, int pe, int tag) {
  GATED(sends ? PMPI_Send(bytes, (int)size, MPI_BYTE, pe, tag, comms.data)
              : PMPI_Recv(bytes, (int)size, MPI_BYTE, pe, tag, comms.data, MPI_STATUS_IGNORE));
}
