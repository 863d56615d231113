/* Writes each kind of operation into the outbox. Those that return bool give false if they found no
 * room, and were not told to wait for some. */
#ifndef MESSAGES_REQUESTS_H
#define MESSAGES_REQUESTS_H

#include "bootstrap/node.h"
#include "messages/progress.h"
#include "messages/protocol.h"
#include "route/route.h"

enum { REQUEST_WAITS = 1, REQUEST_IS_URGENT = 2 };

/* Returns the place for the payload, or NULL. */
ALWAYS_INLINE void *request_begin(int pe, op_t op, size_t payload, unsigned how) {
  op_t *room = progress_begin_request(pe, sizeof op + payload, how & REQUEST_WAITS);
  if (!room) return NULL;
  *room = op;
  return room + 1;
}

ALWAYS_INLINE bool request_end(unsigned how) {
  progress_end_request(how & REQUEST_IS_URGENT);
  return true;
}

ALWAYS_INLINE op_t op_at(op_kind_t kind, place_t place, size_t size) {
  return (op_t){place.segment->key, place.offset, (uint32_t)size, kind};
}

ALWAYS_INLINE bool request_put(place_t place, const void *source, size_t size, unsigned how) {
  void *payload = request_begin(place.pe, op_at(OP_PUT, place, size), padded(size), how);
  if (payload) copy_once(payload, source, size);
  return payload && request_end(how);
}

/* For an operation whose payload is only a reply_t. */
ALWAYS_INLINE bool request_reply(int pe, op_t op, reply_t reply, unsigned how) {
  reply_t *payload = request_begin(pe, op, sizeof reply, how);
  if (payload) *payload = reply;
  return payload && request_end(how);
}

/* reply is NULL if the result is not wanted. */
ALWAYS_INLINE bool request_atomic(place_t place, atomic_t atomic, const reply_t *reply,
                                  unsigned how) {
  op_t op = op_at(reply ? OP_FETCH : OP_ATOMIC, place, atomic.width);
  atomic_t *payload = request_begin(place.pe, op, sizeof atomic + (reply ? sizeof *reply : 0), how);
  if (!payload) return false;
  *payload = atomic;
  if (reply) *(reply_t *)(payload + 1) = *reply;
  return request_end(how);
}

static inline void await_replies(const atomic_size_t *awaited, int pe) {
  for (waiter_t waiter = {&node.progress, WAITS_FOR_PE(pe)};
       atomic_load_explicit(awaited, memory_order_acquire);)
    wait_idle(&waiter);
}

#endif
