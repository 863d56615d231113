/* A few receives from any PE stand open on each lane. They are read in the order of their posting,
 * which is the order in which MPI fills them. */
#include "base/os.h"
#include "network/comms.h"
#include "network/wire.h"

enum { DEPTH = 8 };

static char *buffers;
static MPI_Request receives[LANES][DEPTH];
static int oldest[LANES];

static char *oldest_buffer(lane_t lane) {
  return buffers + ((size_t)lane * DEPTH + (size_t)oldest[lane]) * PACKET_BYTES;
}

void inbox_give_back(lane_t lane) {
  GATED(PMPI_Irecv(oldest_buffer(lane), PACKET_BYTES, MPI_BYTE, MPI_ANY_SOURCE, (int)lane,
                   comms.data, &receives[lane][oldest[lane]]));
  oldest[lane] = (oldest[lane] + 1) % DEPTH;
}

static void cancel_receives(void) {
  for (int i = 0; i < LANES * DEPTH; i++) {
    MPI_Request *request = &receives[i / DEPTH][i % DEPTH];
    if (*request == MPI_REQUEST_NULL) continue;
    PMPI_Cancel(request);
    PMPI_Request_free(request);
  }
}

bool inbox_open(void) {
  if (buffers) return true;
  buffers = os_map_private((size_t)LANES * DEPTH * PACKET_BYTES);
  if (!buffers) return false;
  for (int i = 0; i < LANES * DEPTH; i++) inbox_give_back((lane_t)(i / DEPTH));
  comms.before_finalize = cancel_receives;
  return true;
}

bool inbox_take(bool only_replies, packet_t *packet) {
  MPI_Request heads[] = {receives[LANE_REPLIES][oldest[LANE_REPLIES]],
                         receives[LANE_REQUESTS][oldest[LANE_REQUESTS]]};
  MPI_Status status;
  int which;
  int found = 0;
  int size = 0;
  gate_enter();
  /* The first test may only bring the message in. */
  for (int tries = 0; tries < 2 && !found; tries++)
    PMPI_Testany(only_replies ? 1 : 2, heads, &which, &found, &status);
  if (found) {
    lane_t lane = which ? LANE_REQUESTS : LANE_REPLIES;
    receives[lane][oldest[lane]] = MPI_REQUEST_NULL;
    PMPI_Get_count(&status, MPI_BYTE, &size);
    *packet = (packet_t){lane, status.MPI_SOURCE, oldest_buffer(lane), oldest_buffer(lane) + size};
  }
  gate_leave();
  return found;
}
