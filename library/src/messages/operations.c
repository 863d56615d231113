#include "messages/operations.h"

#include "base/log.h"
#include "base/wait.h"
#include "bootstrap/node.h"
#include "messages/bulk.h"
#include "messages/exposure.h"
#include "messages/keys.h"
#include "messages/outbox.h"

void replies_deliver(packet_t packet) {
  while (packet.bytes < packet.end) {
    const reply_t *reply = (const void *)packet.bytes;
    if (reply->size) copy_once(reply->dest, reply + 1, reply->size);
    if (reply->awaited) atomic_fetch_sub_explicit(reply->awaited, 1, memory_order_release);
    packet.bytes += sizeof *reply + padded(reply->size);
  }
  node.network->release_packet(CHANNEL_REPLIES);
}

static void send_reply(int pe, const reply_t *reply, const void *data) {
  reply_t *room;
  for (waiter_t waiter = {&node.progress, .is_local = true};
       !(room = outbox_reserve(CHANNEL_REPLIES, pe, sizeof *reply + padded(reply->size)));) {
    packet_t packet;
    if (node.network->take_packet(true, &packet))
      replies_deliver(packet);
    else
      wait_idle(&waiter);
  }
  *room = *reply;
  if (data) copy_once(room + 1, data, reply->size);
}

/* The PE that asked has moved on, so a failure has no caller to return to. */
static void require(int status) {
  if (status) node.progress.fail_job("an access from another PE");
}

static bool has_finished(ticket_t ticket) {
  if (!ticket) return true;
  require(copier_poll(copy_server_copier(), ticket));
  return copier_has_finished(copy_server_copier(), ticket);
}

/* Other operations follow a sender's puts to device memory only once those have arrived. */
static bool has_written(sender_t *sender) {
  if (!*sender->latest_write) return true;
  if (!has_finished(*sender->latest_write)) return false;
  *sender->latest_write = 0;
  return true;
}

static const atomic_t *atomic_of(const op_t *op) { return (const void *)(op + 1); }

static void reply_to_atomic(int pe, const op_t *op, uint64_t before) {
  if (op->kind == OP_FETCH) send_reply(pe, (const void *)(atomic_of(op) + 1), &before);
}

/* Moves the data between the sender and memory that the CPU reaches. */
static void apply_to_bytes(int pe, const op_t *op, char *bytes) {
  switch (op->kind) {
    case OP_PUT: copy_once(bytes, op + 1, op->size); break;
    case OP_GET: send_reply(pe, (const void *)(op + 1), bytes); break;
    default: reply_to_atomic(pe, op, shmemi_atomic_apply(bytes, *atomic_of(op)));
  }
}

static bool is_bulk(const op_t *op) { return op->kind >= OP_BULK_PUT; }

void operation_write_to_gpu(pinned_buffer_t *buffer, void *dest, size_t size,
                            ticket_t *latest_write) {
  require(copier_write(copy_server_copier(), buffer, dest, size));
  *latest_write = buffer->ticket;
  copier_give_back(buffer);
}

/* Puts and gets share a stream, which keeps them in order. */
static bool write_to_gpu(sender_t *sender, const op_t *op, void *dest) {
  pinned_buffer_t *buffer;
  require(copier_take(copy_server_copier(), op->size, &buffer));
  if (!buffer) return false;
  if (is_bulk(op)) {
    bulk_start(sender, op, dest, buffer);
  } else {
    apply_to_bytes(sender->pe, op, buffer->bytes);
    operation_write_to_gpu(buffer, dest, op->size, sender->latest_write);
  }
  return true;
}

static bool read_from_gpu(sender_t *sender, const op_t *op, void *source) {
  if (!sender->read) {
    require(copier_take(copy_server_copier(), op->size, &sender->read));
    if (!sender->read) return false;
    require(copier_read(copy_server_copier(), sender->read, source, op->size));
  }
  if (!has_finished(sender->read->ticket)) return false;
  if (is_bulk(op)) {
    bulk_start(sender, op, source, sender->read);
  } else {
    apply_to_bytes(sender->pe, op, sender->read->bytes);
    copier_give_back(sender->read);
  }
  sender->read = NULL;
  return true;
}

static bool update_on_gpu(sender_t *sender, const op_t *op, void *word) {
  device_atomics_t *atomics = &copy_server_copier()->atomics;
  uint64_t before = 0;
  if (!sender->has_atomic) {
    if (!has_written(sender) || atomics->is_busy) return false;
    device_atomics_start(atomics, word, *atomic_of(op));
  }
  require(device_atomics_poll(atomics, &before));
  sender->has_atomic = atomics->is_busy;
  if (!sender->has_atomic) reply_to_atomic(sender->pe, op, before);
  return !sender->has_atomic;
}

/* An atomic set or fetch is a copy, which needs no room on the GPU. */
static bool apply_on_gpu(sender_t *sender, const op_t *op, char *address) {
  if (op->kind == OP_GET || op->kind == OP_BULK_GET) return read_from_gpu(sender, op, address);
  if (op->kind == OP_PUT || is_bulk(op)) return write_to_gpu(sender, op, address);
  if (atomic_of(op)->op == SHMEMI_ATOMIC_SET) return write_to_gpu(sender, op, address);
  if (atomic_of(op)->op == SHMEMI_ATOMIC_FETCH) return read_from_gpu(sender, op, address);
  return update_on_gpu(sender, op, address);
}

static bool apply_to_memory(sender_t *sender, const op_t *op) {
  const segment_t *segment = segment_with_key(op->key);
  if (!segment || op->offset + op->size > segment->size) {
    require(fail_because(SHMEMX_ERR_INVALID, "PE %d uses a heap that this PE has destroyed",
                         sender->pe));
    return true;
  }
  if (is_bulk(op) && !bulk_has_room()) return false;
  place_t place = route_to_own(segment, op->offset);
  if (place.route == ROUTE_GPU) return apply_on_gpu(sender, op, place.address);
  if (!has_written(sender)) return false;
  atomic_thread_fence(memory_order_release);
  if (is_bulk(op))
    bulk_start(sender, op, place.address, NULL);
  else
    apply_to_bytes(sender->pe, op, place.address);
  return true;
}

static void grant_key(int pe, const op_t *op) {
  grant_t grant = exposure_grant(pe, op);
  send_reply(pe, (const void *)(op + 1), &grant);
}

/* The key's chunk may hold live blocks too, on which calls are under way. */
static bool give_up_key(sender_t *sender, const op_t *op) {
  if (!sender->is_flushing) {
    if (!keys_take(sender->pe, op->key, op->offset, &sender->key)) return false;
    if (sender->key) sender->flush = node.one_sided->flush(sender->pe);
  }
  sender->is_flushing = sender->key && !node.network->is_done(&sender->flush);
  if (sender->is_flushing) return false;
  if (sender->key) node.one_sided->drop_key(sender->key);
  send_reply(sender->pe, (const void *)(op + 1), NULL);
  return true;
}

bool operation_apply(sender_t *sender, const op_t *op) {
  const reply_t *reply = (const void *)(op + 1);
  if (op->kind != OP_BULK_MORE && op->kind != OP_KEY && bulk_is_receiving(sender->pe)) return false;
  switch (op->kind) {
    case OP_KEY: grant_key(sender->pe, op); return true;
    case OP_REVOKE: return give_up_key(sender, op);
    case OP_STATE:
      send_reply(sender->pe, reply, &(pe_state_t){node_pe_state(node.pe)});
      return true;
    case OP_STALL: send_reply(sender->pe, reply, &(uint64_t){node_pe_stall(node.pe)}); return true;
    case OP_QUIET:
      if (!has_written(sender)) return false;
      atomic_thread_fence(memory_order_seq_cst);
      send_reply(sender->pe, reply, NULL);
      return true;
    default: return apply_to_memory(sender, op);
  }
}

size_t operation_bytes(const op_t *op) {
  switch (op->kind) {
    case OP_PUT: return sizeof *op + padded(op->size);
    case OP_ATOMIC: return sizeof *op + sizeof(atomic_t);
    case OP_FETCH: return sizeof *op + sizeof(atomic_t) + sizeof(reply_t);
    case OP_BULK_PUT:
    case OP_BULK_MORE:
    case OP_BULK_GET: return sizeof *op;
    default: return sizeof *op + sizeof(reply_t);
  }
}
