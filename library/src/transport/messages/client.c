#include "transport/messages/client.h"

#include <pthread.h>

#include "base/os.h"
#include "base/wait.h"

#include "bootstrap/node.h"
#include "transport/messages/progress.h"
#include "transport/messages/protocol.h"

/* Above this, a transfer's extra round trip costs less than copying it through packets. */
enum { MOST_PACKED = 4 * MOST_PAYLOAD };

/* The PEs with operations that no quiet has followed yet. */
static struct {
  pthread_mutex_t lock;
  int *pes, *spare;
  atomic_bool *is_listed; /* by PE */
  int count;
} unsettled = {.lock = PTHREAD_MUTEX_INITIALIZER};

int remote_open(void) {
  pthread_mutex_lock(&unsettled.lock);
  size_t size = (size_t)node.npes * (2 * sizeof(int) + sizeof(atomic_bool));
  if (!unsettled.pes && (unsettled.pes = os_map_private(size))) {
    unsettled.spare = unsettled.pes + node.npes;
    unsettled.is_listed = (atomic_bool *)(unsettled.spare + node.npes);
  }
  pthread_mutex_unlock(&unsettled.lock);
  return unsettled.pes ? progress_start() : SHMEMX_ERR_NO_MEMORY;
}

/* After the operation is in the outbox. A quiet unlists a PE before it asks it. */
static void unsettle(int pe) {
  if (unsettled.is_listed[pe]) return;
  pthread_mutex_lock(&unsettled.lock);
  transport_pending |= node_holds(pe) ? PENDING_NEAR : PENDING_FAR;
  if (!atomic_exchange(&unsettled.is_listed[pe], true)) unsettled.pes[unsettled.count++] = pe;
  pthread_mutex_unlock(&unsettled.lock);
}

/* Returns the place for the payload. */
static void *begin(op_kind_t kind, place_t place, size_t done, size_t size, size_t payload,
                   int tag) {
  op_t *op = progress_begin_request(place.pe, sizeof *op + payload);
  *op = (op_t){place.segment ? place.segment->key : 0, place.offset + done, (uint32_t)size,
               (uint16_t)kind, (uint16_t)tag};
  return op + 1;
}

static void await_replies(const atomic_size_t *awaited) {
  for (waiter_t waiter = {&node.progress}; *awaited;) wait_idle(&waiter);
}

static void move_in_bulk(op_kind_t kind, place_t place, char *buffer, size_t size) {
  size_t most = place.segment->memory >= SHMEMX_MEM_MANAGED ? BOUNCE_BYTES : MOST_BULK_BYTES;
  for (size_t done = 0; done < size; done += most) {
    size_t part = shmemi_min(most, size - done);
    bulk_t bulk = bulk_start(kind == OP_BULK_PUT, buffer + done, part, place.pe);
    begin(kind, place, done, part, 0, bulk.tag);
    progress_end_request(true);
    for (waiter_t waiter = {&node.progress}; !bulk_is_done(&bulk);) {
      wait_idle(&waiter);
      waiter.since_ns = 0; /* MPI moves the data only while it is polled, so never sleep */
    }
  }
}

void remote_put(place_t place, const void *source, size_t size) {
  if (size > MOST_PACKED) move_in_bulk(OP_BULK_PUT, place, (char *)source, size);
  for (size_t done = 0; size <= MOST_PACKED && done < size; done += MOST_PAYLOAD) {
    size_t part = shmemi_min(MOST_PAYLOAD, size - done);
    copy_once(begin(OP_PUT, place, done, part, padded(part), 0), (const char *)source + done, part);
    progress_end_request(false);
  }
  unsettle(place.pe);
}

void remote_get(place_t place, void *dest, size_t size, bool waits) {
  if (size > MOST_PACKED) {
    move_in_bulk(OP_BULK_GET, place, dest, size);
    return;
  }
  atomic_size_t awaited = waits ? (size - 1) / MOST_PAYLOAD + 1 : 0;
  for (size_t done = 0; done < size; done += MOST_PAYLOAD) {
    size_t part = shmemi_min(MOST_PAYLOAD, size - done);
    reply_t *reply = begin(OP_GET, place, done, part, sizeof *reply, 0);
    *reply = (reply_t){(char *)dest + done, waits ? &awaited : NULL, part};
    progress_end_request(waits && done + part == size);
  }
  if (!waits) unsettle(place.pe);
  await_replies(&awaited);
}

uint64_t remote_fetch(place_t place, atomic_t atomic) {
  uint64_t before = 0;
  atomic_size_t awaited = 1;
  atomic_t *payload = begin(OP_FETCH, place, 0, atomic.width, sizeof atomic + sizeof(reply_t), 0);
  *payload = atomic;
  *(reply_t *)(payload + 1) = (reply_t){&before, &awaited, sizeof before};
  progress_end_request(true);
  await_replies(&awaited);
  return before;
}

pe_state_t remote_state(int pe) {
  pe_state_t state = PE_ACTIVE;
  atomic_size_t awaited = 1;
  *(reply_t *)begin(OP_STATE, (place_t){.pe = pe}, 0, 0, sizeof(reply_t), 0) =
      (reply_t){&state, &awaited, sizeof state};
  progress_end_request(true);
  await_replies(&awaited);
  return state;
}

void remote_post(place_t place, atomic_t atomic) {
  *(atomic_t *)begin(OP_ATOMIC, place, 0, atomic.width, sizeof atomic, 0) = atomic;
  progress_end_request(false);
  unsettle(place.pe);
}

/* One thread at a time, since another would miss the PEs that this one is still asking. */
void remote_quiet(void) {
  static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  atomic_size_t awaited = 0;
  pthread_mutex_lock(&turn);
  pthread_mutex_lock(&unsettled.lock);
  int *pes = unsettled.pes;
  int count = unsettled.count;
  unsettled.pes = unsettled.spare;
  unsettled.spare = pes;
  unsettled.count = 0;
  for (int i = 0; i < count; i++) unsettled.is_listed[pes[i]] = false;
  pthread_mutex_unlock(&unsettled.lock);

  for (int i = 0; i < count; i++) {
    awaited++;
    *(reply_t *)begin(OP_QUIET, (place_t){.pe = pes[i]}, 0, 0, sizeof(reply_t), 0) =
        (reply_t){.awaited = &awaited};
    progress_end_request(i == count - 1);
  }
  await_replies(&awaited);

  pthread_mutex_lock(&unsettled.lock);
  if (!unsettled.count) transport_pending &= ~(unsigned)(PENDING_NEAR | PENDING_FAR);
  pthread_mutex_unlock(&unsettled.lock);
  pthread_mutex_unlock(&turn);
}
