/* A bounded pool of packets. A PE has one only while something is being packed for it. */
#include <stdatomic.h>

#include "base/os.h"
#include "base/wait.h"
#include "transport/messages/wire.h"
#include "transport/mpi/comms.h"

enum {
  MOST_PACKETS = 255,
  REPLY_PACKETS = 32,
  /* MPI would buffer without limit at a slow receiver. So after this many bytes a packet keeps its
   * buffer until it has been received. */
  BYTES_PER_RECEIPT = 4 * PACKET_BYTES,
  MESSAGE_COST = 512
};

typedef struct {
  int pe;
  uint32_t size;
  uint64_t begun_ns;
} draft_t;

typedef struct {
  char *buffers;
  uint8_t *draft_for; /* by PE: its packet's index plus 1, or 0 */
  int count;
  draft_t drafts[MOST_PACKETS]; /* size 0 unless being packed */
  MPI_Request sends[MOST_PACKETS];
  int vacant[MOST_PACKETS], vacant_count;
  int touched; /* no packet from this index on has been used */
  atomic_int unsent;
  size_t since_receipt;
} outbox_t;

static outbox_t outboxes[CHANNELS] = {{.count = MOST_PACKETS}, {.count = REPLY_PACKETS}};

bool outbox_open(int npes) {
  for (outbox_t *box = outboxes; box < outboxes + CHANNELS; box++) {
    if (box->buffers) continue;
    box->buffers = os_map_private((size_t)box->count * PACKET_BYTES + (size_t)npes);
    if (!box->buffers) return false;
    box->draft_for = (uint8_t *)box->buffers + (size_t)box->count * PACKET_BYTES;
  }
  return true;
}

static char *buffer_of(const outbox_t *box, int index) {
  return box->buffers + (size_t)index * PACKET_BYTES;
}

static void send(channel_t channel, int index) {
  outbox_t *box = &outboxes[channel];
  draft_t *draft = &box->drafts[index];
  int done = 0;
  box->since_receipt += draft->size + MESSAGE_COST;
  bool wants_receipt = box->since_receipt >= BYTES_PER_RECEIPT;
  GATED((wants_receipt ? PMPI_Issend : PMPI_Isend)(buffer_of(box, index), (int)draft->size,
                                                   MPI_BYTE, draft->pe, (int)channel, comms.data,
                                                   &box->sends[index]));
  if (wants_receipt)
    box->since_receipt = 0;
  else
    GATED(PMPI_Test(&box->sends[index], &done, MPI_STATUS_IGNORE));
  if (done) box->vacant[box->vacant_count++] = index;
  box->draft_for[draft->pe] = 0;
  draft->size = 0;
  box->unsent--;
}

void outbox_flush(channel_t channel, uint64_t begun_by) {
  const outbox_t *box = &outboxes[channel];
  for (int index = 0; box->unsent && index < box->touched; index++)
    if (box->drafts[index].size && box->drafts[index].begun_ns <= begun_by) send(channel, index);
}

/* Used buffers come before fresh ones, which would cost memory. Returns an index, or -1. */
static int take_vacant(channel_t channel) {
  outbox_t *box = &outboxes[channel];
  if (!box->vacant_count && box->touched > box->unsent) {
    GATED(PMPI_Testsome(box->touched, box->sends, &box->vacant_count, box->vacant,
                        MPI_STATUSES_IGNORE));
    if (box->vacant_count == MPI_UNDEFINED) box->vacant_count = 0;
  }
  if (box->vacant_count) return box->vacant[--box->vacant_count];
  if (box->touched < box->count) {
    box->sends[box->touched] = MPI_REQUEST_NULL;
    return box->touched++;
  }
  outbox_flush(channel, UINT64_MAX);
  return -1;
}

void *outbox_reserve(channel_t channel, int pe, size_t size) {
  outbox_t *box = &outboxes[channel];
  int index = box->draft_for[pe] - 1;
  if (index < 0 || box->drafts[index].size + size > PACKET_BYTES) {
    if (index >= 0) send(channel, index);
    index = take_vacant(channel);
    if (index < 0) return NULL;
    box->drafts[index] = (draft_t){pe, 0, clock_ns()};
    box->draft_for[pe] = (uint8_t)(index + 1);
    box->unsent++;
  }
  char *room = buffer_of(box, index) + box->drafts[index].size;
  box->drafts[index].size += (uint32_t)size;
  return room;
}

bool outbox_has_unsent(channel_t channel) { return outboxes[channel].unsent != 0; }
