#include "messages/transfers.h"

#include <pthread.h>

#include "base/system/os.h"
#include "bootstrap/node.h"
#include "messages/pieces.h"
#include "messages/progress.h"

/* A lane's share is small, so that a slow PE leaves pieces and pinned buffers for the others. */
enum { MOST_QUEUED = 1 << 16, LANE_PIECES = 32, LANE_BYTES = 3 << 20 };

typedef struct lane {
  transfer_t *first, *last; /* those with pieces still to begin */
  piece_t *prepared;        /* the next to be launched */
  piece_t *oldest, *newest; /* under way */
  uint32_t pieces, bytes;   /* of all these */
  struct lane *next_active;
  bool is_active, is_for_queued;
} lane_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* over all below, and pieces and keys */
static lane_t (*lanes)[2];                               /* by PE, and by is_for_queued */
static lane_t *_Atomic active;

/* The queued transfers. The ring starts again whenever it is empty, so few of its pages are used.
 */
static transfer_t *ring;
static uint64_t at_ring_start;
static _Atomic uint64_t queued, ended;

void transfers_lock(void) { pthread_mutex_lock(&lock); }
void transfers_unlock(void) { pthread_mutex_unlock(&lock); }

static size_t mapped_bytes(void) {
  return MOST_QUEUED * sizeof *ring + (size_t)node.npes * sizeof *lanes;
}

bool transfers_open(void) {
  ring = os_map_private(mapped_bytes());
  if (ring) lanes = (void *)(ring + MOST_QUEUED);
  return ring && pieces_open_pool();
}

void transfers_close(void) {
  pieces_close_pool();
  os_unmap(ring, mapped_bytes());
  ring = NULL;
  active = NULL;
  ended = queued;
}

static transfer_t *in_ring(uint64_t number) {
  return &ring[(number - at_ring_start) % MOST_QUEUED];
}

static void end_transfer(transfer_t *transfer) {
  bool is_queued = transfer->is_queued; /* its owner may take it away as soon as it is done */
  atomic_store_explicit(&transfer->is_done, true, memory_order_release);
  if (!is_queued) return;
  while (ended < queued && transfer_is_done(in_ring(ended))) ended++;
  if (ended == queued)
    atomic_fetch_and_explicit(&transport_pending, ~(unsigned)PENDING_QUEUED, memory_order_release);
}

static void end_piece(lane_t *lane, piece_t *piece) {
  transfer_t *transfer = piece->transfer;
  lane->pieces--;
  lane->bytes -= (uint32_t)piece->size;
  transfer->ended += piece->size;
  piece_free(piece);
  if (transfer->ended == transfer->size) end_transfer(transfer);
}

/* Each look polls the network, and nobody needs a queued piece before those ahead of it. */
static bool end_pieces(lane_t *lane) {
  bool has_moved = false;
  piece_t *kept = NULL;
  for (piece_t **link = &lane->oldest, *piece; (piece = *link);) {
    if (piece_poll(piece)) {
      *link = piece->next;
      if (lane->newest == piece) lane->newest = kept;
      end_piece(lane, piece);
      has_moved = true;
    } else if (lane->is_for_queued) {
      break;
    } else {
      kept = piece;
      link = &piece->next;
    }
  }
  return has_moved;
}

static void append(lane_t *lane, transfer_t *transfer) {
  transfer->next = NULL;
  *(lane->first ? &lane->last->next : &lane->first) = transfer;
  lane->last = transfer;
}

static bool prepare_piece(lane_t *lane) {
  transfer_t *transfer = lane->first;
  if (!transfer || lane->pieces == LANE_PIECES || lane->bytes >= LANE_BYTES) return false;
  piece_t *piece = lane->prepared = piece_prepare(transfer);
  if (!piece) return false;
  lane->pieces++;
  lane->bytes += (uint32_t)piece->size;
  transfer->begun += piece->size;
  bool has_more = transfer->begun < transfer->size;
  if (!has_more || !lane->is_for_queued) lane->first = transfer->next;
  if (has_more && !lane->is_for_queued) append(lane, transfer);
  return true;
}

/* It starts no more than a lane holds, so that the thread soon serves other traffic again. */
static bool launch_pieces(lane_t *lane) {
  bool has_moved = false;
  while ((lane->prepared || prepare_piece(lane)) && piece_launch(lane->prepared)) {
    *(lane->newest ? &lane->newest->next : &lane->oldest) = lane->prepared;
    lane->newest = lane->prepared;
    lane->prepared = NULL;
    has_moved = true;
  }
  return has_moved;
}

static bool advance(lane_t *lane) {
  bool has_ended = end_pieces(lane);
  if (!launch_pieces(lane)) return has_ended;
  end_pieces(lane);
  return true;
}

static bool is_idle(const lane_t *lane) { return !lane->first && !lane->pieces; }

bool transfers_are_active(void) { return active != NULL; }

bool transfers_advance(void) {
  if (!transfers_are_active() || pthread_mutex_trylock(&lock) != 0) return false;
  bool has_moved = false;
  lane_t *first = active;
  for (lane_t **link = &first, *lane; (lane = *link);) {
    has_moved |= advance(lane);
    lane->is_active = !is_idle(lane);
    if (lane->is_active)
      link = &lane->next_active;
    else
      *link = lane->next_active;
  }
  active = first;
  transfers_unlock();
  return has_moved;
}

static void enter_lane(transfer_t *transfer) {
  lane_t *lane = &lanes[transfer->place.pe][transfer->is_queued];
  SHMEMI_ASSERT(transfer->size && !transfer->begun);
  lane->is_for_queued = transfer->is_queued;
  bool is_alone = !lane->first && !lane->prepared;
  append(lane, transfer);
  if (is_alone) advance(lane);
  if (lane->is_active || is_idle(lane)) return;
  lane->is_active = true;
  lane->next_active = active;
  active = lane;
}

void transfer_start(transfer_t *transfer) {
  transfers_lock();
  enter_lane(transfer);
  transfers_unlock();
}

void transfer_queue(const transfer_t *transfer) {
  transfers_lock();
  for (waiter_t waiter = {&node.progress, WAITS_FOR("its earlier puts and gets")};
       queued - ended == MOST_QUEUED; transfers_lock()) {
    transfers_unlock();
    wait_idle(&waiter);
  }
  if (queued == ended) at_ring_start = queued;
  transfer_t *copy = in_ring(queued++);
  *copy = *transfer;
  copy->is_queued = true;
  atomic_fetch_or_explicit(&transport_pending, PENDING_QUEUED, memory_order_release);
  enter_lane(copy);
  transfers_unlock();
  if (transfers_are_active()) progress_wake();
}

uint64_t transfers_queued(void) { return queued; }
bool transfers_have_ended(uint64_t count) { return ended >= count; }

static void describe_oldest(const waiter_t *waiter, wait_text_t *text) {
  (void)waiter;
  transfers_lock();
  if (ended < queued) wait_text_add_pe(text, in_ring(ended)->place.pe);
  transfers_unlock();
}

void transfers_await(void) {
  uint64_t count = queued;
  for (waiter_t waiter = {&node.progress, .describe = describe_oldest};
       !transfers_have_ended(count);)
    wait_idle(&waiter);
}
