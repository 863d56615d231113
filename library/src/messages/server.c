#include "messages/server.h"

#include <pthread.h>

#include "base/log.h"
#include "base/sanitizer.h"
#include "base/wait.h"
#include "bootstrap/node.h"
#include "copy/service.h"
#include "messages/outbox.h"
#include "messages/protocol.h"
#include "route/route.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* over incoming packets and all below */
static char bounce[BOUNCE_BYTES];
static bool has_staged; /* puts to device memory may still be on their way */

static void deliver(packet_t packet) {
  while (packet.bytes < packet.end) {
    const reply_t *reply = (const void *)packet.bytes;
    if (reply->size) copy_once(reply->home, reply + 1, reply->size);
    if (reply->awaited) atomic_fetch_sub_explicit(reply->awaited, 1, memory_order_release);
    packet.bytes += sizeof *reply + padded(reply->size);
  }
  node.network->release_packet(CHANNEL_REPLIES);
}

/* Returns the place for its data. */
static void *begin_reply(int pe, const reply_t *reply) {
  reply_t *room;
  for (waiter_t waiter = {&node.progress, .is_local = true};
       !(room = outbox_reserve(CHANNEL_REPLIES, pe, sizeof *reply + padded(reply->size)));) {
    packet_t packet;
    if (node.network->take_packet(true, &packet))
      deliver(packet);
    else
      wait_idle(&waiter);
  }
  *room = *reply;
  return room + 1;
}

static int settle_staged(void) {
  int status = has_staged ? gpu_access_drain() : SHMEMX_SUCCESS;
  has_staged = false;
  return status;
}

/* Operations take effect in order, so what goes to host memory waits for the GPU's stream. */
static int find_target(int pe, const op_t *op, place_t *place) {
  const segment_t *segment = segment_with_key(op->key);
  if (!segment || op->offset + op->size > segment->size)
    return fail_because(SHMEMX_ERR_INVALID, "PE %d uses a heap that this PE has destroyed", pe);
  int status = SHMEMX_SUCCESS;
  if (segment->memory == SHMEMX_MEM_DEVICE)
    has_staged = true;
  else
    status = settle_staged();
  atomic_thread_fence(memory_order_release);
  *place = (place_t){segment->base + op->offset, segment};
  return status;
}

/* The other PE has begun its half of the transfer, so this wait needs nothing more of it. */
static int answer_bulk(int pe, const op_t *op, place_t place) {
  bool is_get = op->kind == OP_BULK_GET;
  bool bounces = place.segment->memory >= SHMEMX_MEM_MANAGED;
  int status = bounces && is_get ? place_read(place, bounce, op->size) : SHMEMX_SUCCESS;
  if (status) return status;
  char *bytes = bounces ? bounce : place.address;
  memcheck_note_transfer(bytes, op->size);
  net_transfer_t transfer = is_get ? node.network->send(pe, op->tag, bytes, op->size)
                                   : node.network->receive(pe, op->tag, bytes, op->size);
  for (waiter_t waiter = {&node.progress, .is_local = true, .never_sleeps = true};
       !node.network->is_done(&transfer);)
    wait_idle(&waiter);
  return bounces && !is_get ? place_write(place, bounce, op->size) : SHMEMX_SUCCESS;
}

static int apply_to_memory(int pe, const op_t *op) {
  const void *payload = op + 1;
  const atomic_t *atomic = payload;
  uint64_t before = 0;
  place_t place;
  int status = find_target(pe, op, &place);
  if (status) return status;
  switch (op->kind) {
    case OP_PUT: return place_write(place, payload, op->size);
    case OP_GET: return place_read(place, begin_reply(pe, payload), op->size);
    case OP_ATOMIC: return place_update(place, *atomic, &before);
    case OP_FETCH:
      status = place_update(place, *atomic, &before);
      memcpy(begin_reply(pe, (const void *)(atomic + 1)), &before, sizeof before);
      return status;
    default: return answer_bulk(pe, op, place);
  }
}

static int apply(int pe, const op_t *op) {
  const reply_t *reply = (const void *)(op + 1);
  int status = SHMEMX_SUCCESS;
  switch (op->kind) {
    case OP_STATE: *(pe_state_t *)begin_reply(pe, reply) = node_pe_state(node.pe); return status;
    case OP_STALL: *(uint64_t *)begin_reply(pe, reply) = node_pe_stall(node.pe); return status;
    case OP_QUIET:
      status = settle_staged();
      atomic_thread_fence(memory_order_seq_cst);
      begin_reply(pe, reply);
      return status;
    default: return apply_to_memory(pe, op);
  }
}

static size_t payload_bytes(const op_t *op) {
  switch (op->kind) {
    case OP_PUT: return padded(op->size);
    case OP_ATOMIC: return sizeof(atomic_t);
    case OP_FETCH: return sizeof(atomic_t) + sizeof(reply_t);
    case OP_BULK_PUT:
    case OP_BULK_GET: return 0;
    default: return sizeof(reply_t);
  }
}

/* The PE that asked has moved on, so a failure has no caller to return to. */
static void serve(packet_t packet) {
  while (packet.bytes < packet.end) {
    const op_t *op = (const void *)packet.bytes;
    if (apply(packet.pe, op)) node.progress.fail_job("an access from another PE");
    packet.bytes += sizeof *op + payload_bytes(op);
  }
  SHMEMI_ASSERT(packet.bytes == packet.end);
  outbox_flush(CHANNEL_REPLIES, UINT64_MAX);
  node.network->release_packet(CHANNEL_REQUESTS);
}

bool server_is_busy(void) {
  if (pthread_mutex_trylock(&lock) != 0) return true;
  pthread_mutex_unlock(&lock);
  return false;
}

bool server_poll(void) {
  packet_t packet;
  if (pthread_mutex_trylock(&lock) != 0) return false;
  bool found = node.network->take_packet(false, &packet);
  if (found) (packet.channel == CHANNEL_REPLIES ? deliver : serve)(packet);
  pthread_mutex_unlock(&lock);
  return found;
}
