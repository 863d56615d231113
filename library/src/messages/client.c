#include "messages/client.h"

#include <pthread.h>

#include "messages/exposure.h"
#include "messages/requests.h"
#include "messages/transfers.h"

int remote_open(void) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  int status = progress_open();
  pthread_mutex_unlock(&lock);
  return status;
}

void remote_disconnect(void) {
  progress_stop();
  if (!node_is_whole_job()) node.network->disconnect();
  exposure_close();
}

void remote_close(void) { progress_close(); }

/* Whether an operation can go straight into a packet. */
static bool is_plain(size_t size, gpu_memory_t memory) {
  return !node.one_sided && size <= MOST_PAYLOAD && memory != GPU_DEVICE;
}

static void run(transfer_t *transfer, bool waits) {
  if (!waits) {
    transfer_queue(transfer);
    return;
  }
  transfer_start(transfer);
  for (waiter_t waiter = {&node.progress, WAITS_FOR_PE(transfer->place.pe)};
       !transfer_is_done(transfer);)
    wait_idle(&waiter);
}

void remote_put(place_t place, const void *source, size_t size, gpu_memory_t memory, bool waits) {
  if (is_plain(size, memory) && request_put(place, source, size, waits ? REQUEST_WAITS : 0))
    unsettle(place.pe, PATH_MESSAGES);
  else
    run(&(transfer_t){TRANSFER_PUT, memory, place, (char *)source, size}, waits);
}

/* For a get or a fetch. Returns false if the outbox has no room for it. */
ALWAYS_INLINE bool read_plainly(place_t place, const atomic_t *atomic, void *dest, size_t size,
                                bool waits) {
  atomic_size_t awaited = 1;
  reply_t reply = {dest, waits ? &awaited : NULL, size};
  unsigned how = waits ? REQUEST_WAITS | REQUEST_IS_URGENT : 0;
  if (!(atomic ? request_atomic(place, *atomic, &reply, how)
               : request_reply(place.pe, op_at(OP_GET, place, size), reply, how)))
    return false;
  if (waits)
    await_replies(&awaited, place.pe);
  else
    unsettle(place.pe, PATH_MESSAGES);
  return true;
}

void remote_get(place_t place, void *dest, size_t size, gpu_memory_t memory, bool waits) {
  if (!is_plain(size, memory) || !read_plainly(place, NULL, dest, size, waits))
    run(&(transfer_t){TRANSFER_GET, memory, place, dest, size}, waits);
}

void remote_fetch(place_t place, atomic_t atomic, void *before, gpu_memory_t memory, bool waits) {
  if (!is_plain(atomic.width, memory) || !read_plainly(place, &atomic, before, atomic.width, waits))
    run(&(transfer_t){TRANSFER_FETCH, memory, place, before, atomic.width, atomic}, waits);
}

void remote_post(place_t place, atomic_t atomic, bool waits) {
  bool may_overtake = waits || transfers_have_ended(transfers_queued());
  if (!node.one_sided && may_overtake &&
      request_atomic(place, atomic, NULL, waits ? REQUEST_WAITS : 0))
    unsettle(place.pe, PATH_MESSAGES);
  else
    run(&(transfer_t){TRANSFER_POST, GPU_UNKNOWN, place, NULL, atomic.width, atomic}, waits);
}

static void ask(int pe, op_kind_t kind, void *result, size_t size) {
  atomic_size_t awaited = 1;
  request_reply(pe, (op_t){.kind = kind}, (reply_t){result, &awaited, size},
                REQUEST_WAITS | REQUEST_IS_URGENT);
  await_replies(&awaited, pe);
}

pe_state_t remote_state(int pe) {
  pe_state_t state = PE_ACTIVE;
  ask(pe, OP_STATE, &state, sizeof state);
  return state;
}

uint64_t remote_stall(int pe) {
  uint64_t stall = 0;
  ask(pe, OP_STALL, &stall, sizeof stall);
  return stall;
}

void remote_quiet(void) {
  transfers_await();
  unsettled_quiet();
}
