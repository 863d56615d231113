/* The network back end on MPI's sends and receives. A packet's tag is its channel. */
#include <string.h>

#include "base/std_fds.h"
#include "base/system/os.h"
#include "bootstrap/mpi.h"
#include "network/heartbeat.h"
#include "network/networks.h"
#include "process/mpi/lifetime.h"

/* This many receives from any PE stand open on each channel. They are read in the order of their
 * posting, which is the order in which MPI fills them. */
enum { DEPTH = 8, BUFFER_BYTES = CHANNELS * DEPTH * PACKET_BYTES };

_Static_assert(sizeof(MPI_Request) <= sizeof(net_transfer_t), "a transfer holds a request");

static MPI_Comm comm;
static char *buffers;
static MPI_Request receives[CHANNELS][DEPTH];
static int oldest[CHANNELS];

static net_transfer_t wrap(MPI_Request request) {
  net_transfer_t transfer = {0};
  memcpy(&transfer, &request, sizeof(MPI_Request));
  return transfer;
}

static MPI_Request unwrap(const net_transfer_t *transfer) {
  MPI_Request request;
  memcpy(&request, transfer, sizeof(MPI_Request));
  return request;
}

static net_transfer_t send(int pe, int tag, const void *bytes, size_t size) {
  MPI_Request request;
  GATED(PMPI_Isend(bytes, (int)size, MPI_BYTE, pe, tag, comm, &request));
  return wrap(request);
}

static net_transfer_t receive(int pe, int tag, void *bytes, size_t size) {
  MPI_Request request;
  GATED(PMPI_Irecv(bytes, (int)size, MPI_BYTE, pe, tag, comm, &request));
  return wrap(request);
}

static bool is_done(net_transfer_t *transfer) {
  MPI_Request request = unwrap(transfer);
  int done;
  GATED(PMPI_Test(&request, &done, MPI_STATUS_IGNORE));
  return done;
}

static void abandon(net_transfer_t *transfer) {
  MPI_Request request = unwrap(transfer);
  GATED(PMPI_Request_free(&request));
}

static int find_sender(int tag) {
  MPI_Status status;
  int found = 0;
  /* The first probe may only bring the message in. */
  for (int tries = 0; tries < 2 && !found; tries++)
    GATED(PMPI_Iprobe(MPI_ANY_SOURCE, tag, comm, &found, &status));
  return found ? status.MPI_SOURCE : -1;
}

static net_transfer_t send_packet(channel_t channel, int pe, void *bytes, size_t size,
                                  bool wants_receipt) {
  MPI_Request request;
  if (!wants_receipt) return send(pe, (int)channel, bytes, size);
  GATED(PMPI_Issend(bytes, (int)size, MPI_BYTE, pe, (int)channel, comm, &request));
  return wrap(request);
}

static char *oldest_buffer(channel_t channel) {
  return buffers + ((size_t)channel * DEPTH + (size_t)oldest[channel]) * PACKET_BYTES;
}

static bool take_packet(bool only_replies, packet_t *packet) {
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

static void post_oldest(channel_t channel) {
  GATED(PMPI_Irecv(oldest_buffer(channel), PACKET_BYTES, MPI_BYTE, MPI_ANY_SOURCE, (int)channel,
                   comm, &receives[channel][oldest[channel]]));
  oldest[channel] = (oldest[channel] + 1) % DEPTH;
}

void network_mpi_cancel_receives(void) {
  for (int i = 0; buffers && i < CHANNELS * DEPTH; i++) {
    MPI_Request *request = &receives[i / DEPTH][i % DEPTH];
    if (*request == MPI_REQUEST_NULL) continue;
    PMPI_Cancel(request);
    PMPI_Request_free(request);
  }
}

static int open_network(void) {
  if (!mpi_allows_threads()) return SHMEMX_ERR_UNSUPPORTED;
  comm = bootstrap_comm();
  buffers = os_map_private(BUFFER_BYTES);
  if (!buffers) return SHMEMX_ERR_NO_MEMORY;
  for (int i = 0; i < CHANNELS * DEPTH; i++) post_oldest((channel_t)(i / DEPTH));
  std_fds_reserve(); /* until the close, since MPI opens a socket to a PE at the first message */
  return SHMEMX_SUCCESS;
}

static int connect_network(void) {
  heartbeat_start(send);
  return SHMEMX_SUCCESS;
}

static void disconnect(void) {
  if (!mpi_is_closed()) heartbeat_part();
}

static void close_network(void) {
  heartbeat_stop();
  GATED(network_mpi_cancel_receives());
  if (buffers) std_fds_release();
  os_unmap(buffers, BUFFER_BYTES);
  buffers = NULL;
}

const network_t network_mpi = {.open = open_network,
                               .connect = connect_network,
                               .disconnect = disconnect,
                               .close = close_network,
                               .is_halted = mpi_is_closed,
                               .send = send,
                               .receive = receive,
                               .is_done = is_done,
                               .abandon = abandon,
                               .find_sender = find_sender,
                               .send_packet = send_packet,
                               .take_packet = take_packet,
                               .release_packet = post_oldest,
                               .lost_pe = heartbeat_check};
