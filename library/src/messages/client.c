#include "messages/client.h"

#include <pthread.h>

#include "base/sanitizer.h"
#include "base/system/os.h"
#include "base/wait.h"
#include "bootstrap/node.h"
#include "messages/progress.h"
#include "messages/protocol.h"

/* Above this, a transfer's extra round trip costs less than copying it through packets. */
enum { MOST_PACKED = 4 * MOST_PAYLOAD };

/* The PEs with operations that no quiet has followed yet. */
static struct {
  pthread_mutex_t lock;
  void *memory;
  atomic_size_t *awaited; /* by a quiet, from each PE on its list */
  int *pes, *spare;
  atomic_bool *is_listed; /* by PE */
  int count;
} unsettled = {.lock = PTHREAD_MUTEX_INITIALIZER};

static size_t unsettled_bytes(void) {
  return (size_t)node.npes * (sizeof(atomic_size_t) + 2 * sizeof(int) + sizeof(atomic_bool));
}

int remote_open(void) {
  pthread_mutex_lock(&unsettled.lock);
  if (!unsettled.memory && (unsettled.memory = os_map_private(unsettled_bytes()))) {
    unsettled.awaited = unsettled.memory;
    unsettled.pes = (int *)(unsettled.awaited + node.npes);
    unsettled.spare = unsettled.pes + node.npes;
    unsettled.is_listed = (atomic_bool *)(unsettled.spare + node.npes);
  }
  int status = unsettled.memory ? progress_open() : SHMEMX_ERR_NO_MEMORY;
  pthread_mutex_unlock(&unsettled.lock);
  return status;
}

void remote_disconnect(void) {
  progress_stop();
  if (!node_is_whole_job() && node.network->disconnect) node.network->disconnect();
}

void remote_close(void) {
  progress_close();
  os_unmap(unsettled.memory, unsettled_bytes());
  unsettled.memory = NULL;
  unsettled.count = 0;
}

/* Called once the operation is in the outbox. A quiet takes a PE off the list before it sends its
 * own request, and the outbox's lock orders the two. So if the PE still looks listed here, that
 * request will follow the operation. */
static void unsettle(int pe) {
  if (atomic_load_explicit(&unsettled.is_listed[pe], memory_order_acquire)) return;
  pthread_mutex_lock(&unsettled.lock);
  atomic_fetch_or_explicit(&transport_pending, node_holds(pe) ? PENDING_NEAR : PENDING_FAR,
                           memory_order_release);
  if (!atomic_exchange_explicit(&unsettled.is_listed[pe], true, memory_order_release))
    unsettled.pes[unsettled.count++] = pe;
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

static void await_replies(const atomic_size_t *awaited, int pe) {
  for (waiter_t waiter = {&node.progress, WAITS_FOR_PE(pe)};
       atomic_load_explicit(awaited, memory_order_acquire);)
    wait_idle(&waiter);
}

/* Even tags for gets and odd ones for puts, since two PEs may choose the same number at once. */
static int next_bulk_tag(bool is_put) {
  static atomic_uint started;
  unsigned number = atomic_fetch_add_explicit(&started, 1, memory_order_relaxed);
  return FIRST_BULK_TAG + (int)(2 * number % BULK_TAGS) + is_put;
}

/* Begins a transfer with no copy, and names its tag in a packet for the target to match. */
static void move_in_bulk(op_kind_t kind, place_t place, char *buffer, size_t size) {
  size_t most =
      place.segment->memory == SHMEMX_MEM_DEVICE ? MOST_DEVICE_BULK_BYTES : MOST_TRANSFER_BYTES;
  memcheck_note_transfer(buffer, size);
  for (size_t done = 0; done < size; done += most) {
    size_t part = shmemi_min(most, size - done);
    int tag = next_bulk_tag(kind == OP_BULK_PUT);
    net_transfer_t transfer = kind == OP_BULK_PUT
                                  ? node.network->send(place.pe, tag, buffer + done, part)
                                  : node.network->receive(place.pe, tag, buffer + done, part);
    begin(kind, place, done, part, 0, tag);
    progress_end_request(true);
    for (waiter_t waiter = {&node.progress, .never_sleeps = true, WAITS_FOR_PE(place.pe)};
         !node.network->is_done(&transfer);)
      wait_idle(&waiter);
  }
}

/* A network may fail on managed memory, whose pages move, so the CPU copies that into packets. */
static bool suits_bulk(place_t place, const void *buffer, size_t size) {
  return size > MOST_PACKED && place.segment->memory != SHMEMX_MEM_MANAGED &&
         gpu_kind_of(buffer) != GPU_MANAGED;
}

void remote_put(place_t place, const void *source, size_t size) {
  bool is_bulk = suits_bulk(place, source, size);
  if (is_bulk) move_in_bulk(OP_BULK_PUT, place, (char *)source, size);
  for (size_t done = 0; !is_bulk && done < size; done += MOST_PAYLOAD) {
    size_t part = shmemi_min(MOST_PAYLOAD, size - done);
    copy_once(begin(OP_PUT, place, done, part, padded(part), 0), (const char *)source + done, part);
    progress_end_request(false);
  }
  unsettle(place.pe);
}

void remote_get(place_t place, void *dest, size_t size, bool waits) {
  if (suits_bulk(place, dest, size)) {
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
  await_replies(&awaited, place.pe);
}

uint64_t remote_fetch(place_t place, atomic_t atomic) {
  uint64_t before = 0;
  atomic_size_t awaited = 1;
  atomic_t *payload = begin(OP_FETCH, place, 0, atomic.width, sizeof atomic + sizeof(reply_t), 0);
  *payload = atomic;
  *(reply_t *)(payload + 1) = (reply_t){&before, &awaited, sizeof before};
  progress_end_request(true);
  await_replies(&awaited, place.pe);
  return before;
}

static void ask(int pe, op_kind_t kind, void *result, size_t size) {
  atomic_size_t awaited = 1;
  *(reply_t *)begin(kind, (place_t){.pe = pe}, 0, 0, sizeof(reply_t), 0) =
      (reply_t){result, &awaited, size};
  progress_end_request(true);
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

void remote_post(place_t place, atomic_t atomic) {
  *(atomic_t *)begin(OP_ATOMIC, place, 0, atomic.width, sizeof atomic, 0) = atomic;
  progress_end_request(false);
  unsettle(place.pe);
}

/* One thread at a time, since another would miss the PEs that this one is still asking. */
void remote_quiet(void) {
  static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&turn);
  pthread_mutex_lock(&unsettled.lock);
  int *pes = unsettled.pes;
  int count = unsettled.count;
  unsettled.pes = unsettled.spare;
  unsettled.spare = pes;
  unsettled.count = 0;
  for (int i = 0; i < count; i++)
    atomic_store_explicit(&unsettled.is_listed[pes[i]], false, memory_order_relaxed);
  pthread_mutex_unlock(&unsettled.lock);

  for (int i = 0; i < count; i++) {
    atomic_store_explicit(&unsettled.awaited[i], 1, memory_order_relaxed);
    *(reply_t *)begin(OP_QUIET, (place_t){.pe = pes[i]}, 0, 0, sizeof(reply_t), 0) =
        (reply_t){.awaited = &unsettled.awaited[i]};
    progress_end_request(i == count - 1);
  }
  for (int i = 0; i < count; i++) await_replies(&unsettled.awaited[i], pes[i]);

  pthread_mutex_lock(&unsettled.lock);
  if (!unsettled.count)
    atomic_fetch_and_explicit(&transport_pending, ~(unsigned)(PENDING_NEAR | PENDING_FAR),
                              memory_order_release);
  pthread_mutex_unlock(&unsettled.lock);
  pthread_mutex_unlock(&turn);
}
