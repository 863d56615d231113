#include "messages/outbox.h"

#include <slabshmem/arch/portable.h>
#include <stdatomic.h>

#include "base/sanitizer.h"
#include "base/system/os.h"
#include "bootstrap/node.h"

enum {
  ROOM = PACKET_BYTES - PACKET_TRAILER_BYTES,
  MOST_PACKETS = 255,
  REPLY_PACKETS = 32,
  /* The network would buffer without limit at a slow receiver. So after this many bytes, one packet
   * stays in flight until it has been received. */
  BYTES_PER_RECEIPT = 4 * PACKET_BYTES,
  MESSAGE_COST = 512 /* what the receiver spends on a packet besides its bytes */
};

/* A packet that is being filled. */
typedef struct {
  int pe;
  uint32_t size;
  uint64_t begun_ns;
} draft_t;

typedef struct {
  int count;
  char *buffers;
  uint8_t *draft_for;           /* by PE: its packet's index plus 1, or 0 */
  draft_t drafts[MOST_PACKETS]; /* size 0 unless being filled */
  net_transfer_t sends[MOST_PACKETS];
  int in_flight[MOST_PACKETS], oldest, in_flight_count; /* a ring of indices */
  int vacant[MOST_PACKETS], vacant_count;
  int touched; /* no packet from this index on has been used */
  atomic_int unsent;
  size_t since_receipt;
} outbox_t;

static outbox_t outboxes[CHANNELS];

static char *buffer_of(const outbox_t *box, int index) {
  return box->buffers + (size_t)index * PACKET_BYTES;
}

static size_t mapped_bytes(const outbox_t *box) {
  return (size_t)box->count * PACKET_BYTES + (size_t)node.npes;
}

bool outbox_open(void) {
  for (outbox_t *box = outboxes; box < outboxes + CHANNELS; box++) {
    box->count = box == &outboxes[CHANNEL_REQUESTS] ? MOST_PACKETS : REPLY_PACKETS;
    box->buffers = os_map_private(mapped_bytes(box));
    if (!box->buffers) return false;
    box->draft_for = (uint8_t *)buffer_of(box, box->count);
  }
  return true;
}

static void push_in_flight(outbox_t *box, int index) {
  box->in_flight[(box->oldest + box->in_flight_count++) % MOST_PACKETS] = index;
}

static int pop_in_flight(outbox_t *box) {
  int index = box->in_flight[box->oldest];
  box->oldest = (box->oldest + 1) % MOST_PACKETS;
  box->in_flight_count--;
  return index;
}

/* Every packet has arrived by now, though its receipt may not have. */
void outbox_close(void) {
  for (outbox_t *box = outboxes; box < outboxes + CHANNELS; box++) {
    while (box->in_flight_count && !node.network->is_halted())
      node.network->abandon(&box->sends[pop_in_flight(box)]);
    os_unmap(box->buffers, mapped_bytes(box));
    *box = (outbox_t){0};
  }
}

bool outbox_has_unsent(channel_t channel) {
  return atomic_load_explicit(&outboxes[channel].unsent, memory_order_seq_cst) != 0;
}

static void send(channel_t channel, int index) {
  outbox_t *box = &outboxes[channel];
  draft_t *draft = &box->drafts[index];
  box->since_receipt += draft->size + MESSAGE_COST;
  bool wants_receipt = box->since_receipt >= BYTES_PER_RECEIPT;
  memcheck_note_transfer(buffer_of(box, index), draft->size);
  box->sends[index] = node.network->send_packet(channel, draft->pe, buffer_of(box, index),
                                                draft->size, wants_receipt);
  if (wants_receipt) box->since_receipt = 0;
  if (!wants_receipt && node.network->is_done(&box->sends[index]))
    box->vacant[box->vacant_count++] = index;
  else
    push_in_flight(box, index);
  box->draft_for[draft->pe] = 0;
  draft->size = 0;
  atomic_fetch_sub_explicit(&box->unsent, 1, memory_order_relaxed);
}

void outbox_flush(channel_t channel, uint64_t begun_by) {
  const outbox_t *box = &outboxes[channel];
  for (int index = 0; outbox_has_unsent(channel) && index < box->touched; index++)
    if (box->drafts[index].size && box->drafts[index].begun_ns <= begun_by) send(channel, index);
}

/* Used buffers come before fresh ones, which would cost memory. Returns an index, or -1. */
static int take_vacant(channel_t channel) {
  outbox_t *box = &outboxes[channel];
  if (box->vacant_count) return box->vacant[--box->vacant_count];
  if (box->in_flight_count && node.network->is_done(&box->sends[box->in_flight[box->oldest]]))
    return pop_in_flight(box);
  if (box->touched < box->count) return box->touched++;
  /* The next try looks at another packet, so that one slow PE does not hold up all others. */
  if (box->in_flight_count) push_in_flight(box, pop_in_flight(box));
  outbox_flush(channel, UINT64_MAX);
  return -1;
}

void *outbox_reserve(channel_t channel, int pe, size_t size) {
  outbox_t *box = &outboxes[channel];
  int index = box->draft_for[pe] - 1;
  SHMEMI_ASSERT(size > 0 && size <= ROOM && size % 8 == 0);
  if (index < 0 || box->drafts[index].size + size > ROOM) {
    if (index >= 0) send(channel, index);
    index = take_vacant(channel);
    if (index < 0) return NULL;
    box->drafts[index] = (draft_t){pe, 0, clock_ns()};
    box->draft_for[pe] = (uint8_t)(index + 1);
    atomic_fetch_add_explicit(&box->unsent, 1,
                              memory_order_seq_cst); /* see `dozing` in progress.c */
  }
  char *room = buffer_of(box, index) + box->drafts[index].size;
  box->drafts[index].size += (uint32_t)size;
  return room;
}
