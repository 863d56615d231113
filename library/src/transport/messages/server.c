#include "transport/messages/server.h"

#include <pthread.h>

#include "base/wait.h"
#include "bootstrap/node.h"
#include "process/ending.h"
#include "rma/rma.h"
#include "transport/messages/protocol.h"
#include "transport/staging/gpu_access.h"

static const char ROUTINE[] = "an access from another PE";

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* over the inbox and all that follows */
static char bounce[BOUNCE_BYTES];
static bool has_staged; /* puts to device memory may still be on their way */

static void deliver(packet_t packet) {
  while (packet.bytes < packet.end) {
    const reply_t *reply = (const void *)packet.bytes;
    if (reply->size) copy_once(reply->home, reply + 1, reply->size);
    if (reply->awaited) atomic_fetch_sub(reply->awaited, 1);
    packet.bytes += sizeof *reply + padded(reply->size);
  }
  inbox_give_back(CHANNEL_REPLIES);
}

/* Returns the place for its data. */
static void *begin_reply(int pe, const reply_t *reply) {
  reply_t *room;
  for (waiter_t waiter = {&node.progress, .is_local = true};
       !(room = outbox_reserve(CHANNEL_REPLIES, pe, sizeof *reply + padded(reply->size)));) {
    packet_t packet;
    if (inbox_take(true, &packet))
      deliver(packet);
    else
      wait_idle(&waiter);
  }
  *room = *reply;
  return room + 1;
}

static void settle_staged(void) {
  if (has_staged) job_require(ROUTINE, gpu_access_drain());
  has_staged = false;
}

/* Operations take effect in order, so what goes to host memory waits for the GPU's stream. */
static place_t find_target(int pe, const op_t *op) {
  const segment_t *segment = segment_with_key(op->key);
  if (!segment || op->offset + op->size > segment->size)
    job_fail(ROUTINE, "PE %d uses a heap that this PE has destroyed", pe);
  if (segment->memory == SHMEMX_MEM_DEVICE)
    has_staged = true;
  else
    settle_staged();
  atomic_thread_fence(memory_order_release);
  return (place_t){segment->base + op->offset, segment};
}

static void answer_bulk(int pe, const op_t *op, place_t place) {
  bool is_get = op->kind == OP_BULK_GET;
  bool bounces = place.segment->memory >= SHMEMX_MEM_MANAGED;
  if (bounces && is_get) job_require(ROUTINE, place_read(place, bounce, op->size));
  bulk_answer(is_get, bounces ? bounce : place.address, op->size, pe, op->tag);
  if (bounces && !is_get) job_require(ROUTINE, place_write(place, bounce, op->size));
}

/* Returns the size of the operation's payload. */
static size_t apply(int pe, const op_t *op) {
  const void *payload = op + 1;
  if (op->kind == OP_STATE) {
    *(pe_state_t *)begin_reply(pe, payload) = node_pe_control(node.pe)->state;
    return sizeof(reply_t);
  }
  if (op->kind == OP_QUIET) {
    settle_staged();
    atomic_thread_fence(memory_order_seq_cst);
    begin_reply(pe, payload);
    return sizeof(reply_t);
  }
  place_t place = find_target(pe, op);
  const atomic_t *atomic = payload;
  uint64_t before = 0;
  switch (op->kind) {
    case OP_PUT:
      job_require(ROUTINE, place_write(place, payload, op->size));
      return padded(op->size);
    case OP_GET:
      job_require(ROUTINE, place_read(place, begin_reply(pe, payload), op->size));
      return sizeof(reply_t);
    case OP_ATOMIC:
      job_require(ROUTINE, place_update(place, *atomic, &before));
      return sizeof *atomic;
    case OP_FETCH:
      job_require(ROUTINE, place_update(place, *atomic, &before));
      memcpy(begin_reply(pe, (const void *)(atomic + 1)), &before, sizeof before);
      return sizeof *atomic + sizeof(reply_t);
    default: answer_bulk(pe, op, place); return 0;
  }
}

bool server_poll(void) {
  packet_t packet;
  if (pthread_mutex_trylock(&lock) != 0) return false;
  bool found = inbox_take(false, &packet);
  if (found && packet.channel == CHANNEL_REPLIES) {
    deliver(packet);
  } else if (found) {
    while (packet.bytes < packet.end)
      packet.bytes += sizeof(op_t) + apply(packet.pe, (const void *)packet.bytes);
    outbox_flush(CHANNEL_REPLIES, UINT64_MAX);
    inbox_give_back(CHANNEL_REQUESTS);
  }
  pthread_mutex_unlock(&lock);
  return found;
}
