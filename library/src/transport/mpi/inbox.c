/* A few receives from any PE stand open on each channel. They are read in the order of their
 * posting, which is the order in which MPI fills them. */
#include "base/os.h"
#include "transport/messages/wire.h"
#include "transport/mpi/comms.h"

enum { DEPTH = 8 };

static char *buffers;
static MPI_Request receives[CHANNELS][DEPTH];
static int oldest[CHANNELS];

static char *oldest_buffer(channel_t channel) {
  return buffers + ((size_t)channel * DEPTH + (size_t)oldest[channel]) * PACKET_BYTES;
}

void inbox_give_back(channel_t channel) {
  GATED(PMPI_Irecv(oldest_buffer(channel), PACKET_BYTES, MPI_BYTE, MPI_ANY_SOURCE, (int)channel,
                   comms.data, &receives[channel][oldest[channel]]));
  oldest[channel] = (oldest[channel] + 1) % DEPTH;
}

static void cancel_receives(void) {
  for (int i = 0; i < CHANNELS * DEPTH; i++) {
    MPI_Request *request = &receives[i / DEPTH][i % DEPTH];
    if (*request == MPI_REQUEST_NULL) continue;
    PMPI_Cancel(request);
    PMPI_Request_free(request);
  }
}

bool inbox_open(void) {
  if (buffers) return true;
  buffers = os_map_private((size_t)CHANNELS * DEPTH * PACKET_BYTES);
  if (!buffers) return false;
  for (int i = 0; i < CHANNELS * DEPTH; i++) inbox_give_back((channel_t)(i / DEPTH));
  mpi_before_finalize(cancel_receives);
  return true;
}

bool inbox_take(bool only_replies, packet_t *packet) {
  MPI_Request heads[] = {receives[CHANNEL_REPLIES][oldest[CHANNEL_REPLIES]],
                         receives[CHANNEL_REQUESTS][oldest[CHANNEL_REQUESTS]]};
  MPI_Status status;
  int which;
  int found = 0;
  int size = 0;
  gate_enter();
  /* The first test may only bring the message in. */
  for (int tries = 0; tries < 2 && !found; tries++)
    PMPI_Testany(only_replies ? 1 : 2, heads, &which, &found, &status);
  if (found) {
    channel_t channel = which ? CHANNEL_REQUESTS : CHANNEL_REPLIES;
    receives[channel][oldest[channel]] = MPI_REQUEST_NULL;
    PMPI_Get_count(&status, MPI_BYTE, &size);
    *packet = (packet_t){channel, status.MPI_SOURCE, oldest_buffer(channel),
                         oldest_buffer(channel) + size};
  }
  gate_leave();
  return found;
}
