#include "messages/unsettled.h"

#include <pthread.h>

#include "base/system/os.h"
#include "messages/requests.h"

/* The writes to one PE on one path. */
typedef struct {
  uint64_t made, arrived;
  /* Of those that may not have arrived: the local addresses that bound them, and the fences before
   * the oldest. */
  uintptr_t low, high;
  uint64_t fences;
} writes_t;

typedef struct {
  writes_t writes[PATHS];
  net_transfer_t flush;
  uint64_t flushed_puts; /* what that flush covers, or 0 if there is none */
} peer_t;

/* What a quiet waits for from one PE. */
typedef struct {
  int pe;
  unsigned paths;
  atomic_size_t replies;
  uint64_t writes[PATHS];
} debt_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* over the list and the peers */
static peer_t *peers;                                    /* by PE; used only for one-sided calls */
static debt_t *debts;
static int *listed, listed_count;
static atomic_uchar *listed_paths; /* by PE: a bit for each path */
static _Atomic uint64_t fences;

static size_t mapped_bytes(void) {
  return (size_t)node.npes *
         (sizeof *peers + sizeof *debts + sizeof *listed + sizeof *listed_paths);
}

bool unsettled_open(void) {
  peers = os_map_private(mapped_bytes());
  if (!peers) return false;
  debts = (debt_t *)(peers + node.npes);
  listed = (int *)(debts + node.npes);
  listed_paths = (atomic_uchar *)(listed + node.npes);
  return true;
}

void unsettled_close(void) {
  os_unmap(peers, mapped_bytes());
  peers = NULL;
  listed_count = 0;
}

/* A quiet takes a PE off the list before it sends its own request or flush, and the lock of the
 * outbox or of the network orders the two. So if the PE still looks listed here, that request will
 * follow the operation. */
void unsettle(int pe, path_t path) {
  if (atomic_load_explicit(&listed_paths[pe], memory_order_acquire) >> path & 1) return;
  pthread_mutex_lock(&lock);
  atomic_fetch_or_explicit(&transport_pending, node_holds(pe) ? PENDING_NEAR : PENDING_FAR,
                           memory_order_release);
  if (!atomic_fetch_or_explicit(&listed_paths[pe], 1U << path, memory_order_release))
    listed[listed_count++] = pe;
  pthread_mutex_unlock(&lock);
}

static bool are_under_way(const writes_t *writes) { return writes->made != writes->arrived; }

static uintptr_t local_address(place_t place) {
  return (uintptr_t)place.segment->base + place.offset;
}

void unsettle_write(place_t place, size_t size, path_t path) {
  if (node.one_sided) {
    writes_t *writes = &peers[place.pe].writes[path];
    pthread_mutex_lock(&lock);
    if (!are_under_way(writes))
      *writes = (writes_t){writes->made, writes->arrived, UINTPTR_MAX, 0, fences};
    writes->made++;
    writes->low = shmemi_min(writes->low, local_address(place));
    writes->high = shmemi_max(writes->high, local_address(place) + size);
    pthread_mutex_unlock(&lock);
  }
  unsettle(place.pe, path);
}

static bool may_touch(const writes_t *writes, place_t place, size_t size) {
  return are_under_way(writes) && local_address(place) < writes->high &&
         local_address(place) + size > writes->low;
}

/* A get sees the PE's own earlier writes, with or without a fence. */
order_t unsettled_order(place_t place, size_t size, bool is_write) {
  if (!node.one_sided) return (order_t){.needs_messages = true};
  const writes_t *messages = &peers[place.pe].writes[PATH_MESSAGES];
  const writes_t *puts = &peers[place.pe].writes[PATH_ONE_SIDED];
  pthread_mutex_lock(&lock);
  order_t order = {is_write ? are_under_way(messages) : may_touch(messages, place, size),
                   is_write ? puts->fences != fences : may_touch(puts, place, size),
                   are_under_way(puts) ? puts->made : 0};
  pthread_mutex_unlock(&lock);
  return order;
}

bool unsettled_flush(int pe, uint64_t puts) {
  if (!puts) return true;
  peer_t *peer = &peers[pe];
  writes_t *writes = &peer->writes[PATH_ONE_SIDED];
  pthread_mutex_lock(&lock);
  if (writes->arrived < puts && !peer->flushed_puts) {
    peer->flushed_puts = writes->made;
    peer->flush = node.one_sided->flush(pe);
  }
  if (peer->flushed_puts && node.network->is_done(&peer->flush)) {
    writes->arrived = peer->flushed_puts;
    peer->flushed_puts = 0;
  }
  bool have_arrived = writes->arrived >= puts;
  pthread_mutex_unlock(&lock);
  return have_arrived;
}

/* The next one-sided put to each PE does the waiting. */
void unsettled_fence(void) {
  if (node.one_sided) fences++;
}

static int take_debts(void) {
  pthread_mutex_lock(&lock);
  int count = listed_count;
  for (debt_t *debt = debts; debt < debts + count; debt++) {
    debt->pe = listed[debt - debts];
    debt->paths = atomic_exchange_explicit(&listed_paths[debt->pe], 0, memory_order_relaxed);
    for (path_t path = 0; path < PATHS; path++)
      debt->writes[path] = node.one_sided ? peers[debt->pe].writes[path].made : 0;
  }
  listed_count = 0;
  pthread_mutex_unlock(&lock);
  return count;
}

static void ask_for(debt_t *debt) {
  unsettled_flush(debt->pe, debt->writes[PATH_ONE_SIDED]);
  atomic_store_explicit(&debt->replies, debt->paths >> PATH_MESSAGES & 1, memory_order_relaxed);
  if (debt->paths >> PATH_MESSAGES & 1)
    request_reply(debt->pe, (op_t){.kind = OP_QUIET}, (reply_t){.awaited = &debt->replies},
                  REQUEST_WAITS);
}

static void collect(debt_t *debt) {
  await_replies(&debt->replies, debt->pe);
  if (!node.one_sided) return;
  for (waiter_t waiter = {&node.progress, WAITS_FOR_PE(debt->pe)};
       !unsettled_flush(debt->pe, debt->writes[PATH_ONE_SIDED]);)
    wait_idle(&waiter);
  pthread_mutex_lock(&lock);
  if (debt->paths >> PATH_MESSAGES & 1)
    peers[debt->pe].writes[PATH_MESSAGES].arrived = debt->writes[PATH_MESSAGES];
  pthread_mutex_unlock(&lock);
}

/* One thread at a time, since another would miss the PEs that this one is still asking. */
void unsettled_quiet(void) {
  static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&turn);
  int count = take_debts();
  for (int i = 0; i < count; i++) ask_for(&debts[i]);
  progress_flush();
  for (int i = 0; i < count; i++) collect(&debts[i]);

  pthread_mutex_lock(&lock);
  if (!listed_count)
    atomic_fetch_and_explicit(&transport_pending, ~(unsigned)(PENDING_NEAR | PENDING_FAR),
                              memory_order_release);
  pthread_mutex_unlock(&lock);
  pthread_mutex_unlock(&turn);
}
