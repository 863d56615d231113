#include "messages/pieces.h"

#include "base/sanitizer.h"
#include "base/system/os.h"
#include "messages/keys.h"
#include "messages/requests.h"

enum { PIECES = 256, STAGING_BYTES = 128 << 10 };

_Static_assert((int)MOST_BULK_BYTES <= LARGE_BUFFER_BYTES, "a pinned buffer takes a piece");

static piece_t pool[PIECES];
static piece_t *vacant; /* the latest first, so that few staging buffers are ever touched */
static char *staging;

bool pieces_open_pool(void) {
  vacant = NULL;
  for (int i = PIECES - 1; i >= 0; i--) piece_free(&pool[i]);
  staging = os_map_private((size_t)PIECES * STAGING_BYTES);
  return staging != NULL;
}

void pieces_close_pool(void) {
  os_unmap(staging, (size_t)PIECES * STAGING_BYTES);
  staging = NULL;
}

void piece_free(piece_t *piece) {
  piece->next = vacant;
  vacant = piece;
}

static char *staging_of(const piece_t *piece) { return staging + (piece - pool) * STAGING_BYTES; }
static char *buffer_of(const piece_t *piece) { return piece->transfer->buffer + piece->offset; }
static bool is_put(const piece_t *piece) { return piece->transfer->kind == TRANSFER_PUT; }
static bool is_large(const transfer_t *transfer) { return transfer->size > MOST_PACKED; }

/* The caller may have moved on, so a failure has nobody to return to. */
static void release_copier(int status) {
  copy_unlock_heaps();
  if (status) node.progress.fail_job("a put or get between nodes");
}

static bool has_copied(const piece_t *piece) {
  if (!piece->copied) return true;
  copier_t *copier = copy_lock_heaps();
  int status = copier_poll(copier, piece->copied);
  bool has_finished = copier_has_finished(copier, piece->copied);
  release_copier(status);
  return has_finished;
}

static bool take_pinned(piece_t *piece) {
  copier_t *copier = copy_lock_heaps();
  int status = copier_take(copier, piece->size, &piece->pinned);
  if (piece->pinned && is_put(piece)) {
    status = copier_read(copier, piece->pinned, buffer_of(piece), piece->size);
    piece->copied = piece->pinned->ticket;
  }
  release_copier(status);
  if (piece->pinned) piece->bytes = piece->pinned->bytes;
  return piece->is_lendable = piece->pinned != NULL;
}

static void give_pinned_back(piece_t *piece) {
  copier_t *copier = copy_lock_heaps();
  int status = SHMEMX_SUCCESS;
  if (!is_put(piece)) status = copier_write(copier, piece->pinned, buffer_of(piece), piece->size);
  piece->copied = is_put(piece) ? 0 : piece->pinned->ticket;
  copier_give_back(piece->pinned);
  piece->pinned = NULL;
  release_copier(status);
}

/* The kind of memory is known already, and asking CUDA again could hold this thread up. */
static bool may_lend(const piece_t *piece) {
  return is_large(piece->transfer) && piece->transfer->memory != GPU_MANAGED &&
         (!os_has_rdma_device() || route_is_lendable(piece->bytes, piece->size));
}

piece_t *piece_prepare(transfer_t *transfer) {
  piece_t *piece = vacant;
  if (!piece) return NULL;
  piece_t *next_vacant = piece->next;
  size_t size = shmemi_min(transfer->size - transfer->begun,
                           is_large(transfer) ? MOST_BULK_BYTES : MOST_PAYLOAD);
  if (node.one_sided && transfer->kind <= TRANSFER_GET)
    size = shmemi_min(size, CHUNK_BYTES - (transfer->place.offset + transfer->begun) % CHUNK_BYTES);
  *piece = (piece_t){next_vacant, transfer, transfer->begun, size};
  if (transfer->memory == GPU_DEVICE) {
    if (!take_pinned(piece)) return NULL;
  } else if (transfer->buffer) {
    piece->bytes = buffer_of(piece);
    piece->is_lendable = may_lend(piece);
    if (!piece->is_lendable) piece->size = shmemi_min(size, STAGING_BYTES);
  }
  vacant = next_vacant;
  piece->next = NULL;
  if (!transfer->begun)
    transfer->order =
        unsettled_order(transfer->place, transfer->size, transfer->kind != TRANSFER_GET);
  return piece;
}

/* The bytes that the network may use. */
static char *lend(piece_t *piece) {
  piece->is_moving = true;
  piece->is_staged = !piece->is_lendable;
  if (piece->is_staged && is_put(piece)) memcpy(staging_of(piece), piece->bytes, piece->size);
  char *bytes = piece->is_staged ? staging_of(piece) : piece->bytes;
  memcheck_note_transfer(bytes, piece->size);
  return bytes;
}

static void launch_one_sided(piece_t *piece, place_t place, net_target_t target) {
  piece->moving =
      (is_put(piece) ? node.one_sided->put : node.one_sided->get)(target, lend(piece), piece->size);
  if (is_put(piece)) unsettle_write(place, piece->size, PATH_ONE_SIDED);
}

/* The receive is posted before the data is sent, so that the network need not buffer any. */
static bool launch_in_bulk(piece_t *piece, place_t place) {
  op_kind_t kind = !is_put(piece) ? OP_BULK_GET : piece->offset ? OP_BULK_MORE : OP_BULK_PUT;
  if (!request_begin(place.pe, op_at(kind, place, piece->size), 0, 0)) return false;
  if (!is_put(piece))
    piece->moving = node.network->receive(place.pe, TAG_BULK_GET, lend(piece), piece->size);
  request_end(REQUEST_IS_URGENT);
  if (is_put(piece))
    piece->moving = node.network->send(place.pe, TAG_BULK_PUT, lend(piece), piece->size);
  return true;
}

static bool launch_in_packet(piece_t *piece, place_t place) {
  const transfer_t *transfer = piece->transfer;
  if (is_put(piece)) return request_put(place, piece->bytes, piece->size, 0);
  if (transfer->kind == TRANSFER_POST) return request_atomic(place, transfer->atomic, NULL, 0);
  bool is_last = piece->offset + piece->size == transfer->size;
  unsigned how = is_last && !transfer->is_queued ? REQUEST_IS_URGENT : 0;
  reply_t reply = {piece->bytes, &piece->replies, piece->size};
  atomic_store_explicit(&piece->replies, 1, memory_order_relaxed);
  bool is_sent = transfer->kind == TRANSFER_GET
                     ? request_reply(place.pe, op_at(OP_GET, place, piece->size), reply, how)
                     : request_atomic(place, transfer->atomic, &reply, how);
  if (!is_sent) atomic_store_explicit(&piece->replies, 0, memory_order_relaxed);
  return is_sent;
}

/* A fetch has taken effect when it ends, so only the other writes are left for a quiet. */
bool piece_launch(piece_t *piece) {
  const transfer_t *transfer = piece->transfer;
  place_t place = transfer->place;
  net_target_t target;
  place.offset += piece->offset;
  if (!has_copied(piece)) return false;
  bool is_one_sided = node.one_sided && transfer->kind <= TRANSFER_GET &&
                      keys_find(place, &target) && !transfer->order.needs_messages;
  if ((!is_one_sided || transfer->order.needs_flush) &&
      !unsettled_flush(place.pe, transfer->order.puts_made))
    return false;
  if (is_one_sided) {
    launch_one_sided(piece, place, target);
    return true;
  }
  if (!(is_large(transfer) ? launch_in_bulk : launch_in_packet)(piece, place)) return false;
  if (is_put(piece) || transfer->kind == TRANSFER_POST)
    unsettle_write(place, piece->size, PATH_MESSAGES);
  return true;
}

bool piece_poll(piece_t *piece) {
  if (atomic_load_explicit(&piece->replies, memory_order_acquire)) return false;
  if (piece->is_moving) {
    if (!node.network->is_done(&piece->moving)) return false;
    piece->is_moving = false;
    if (piece->is_staged && !is_put(piece)) copy_once(piece->bytes, staging_of(piece), piece->size);
  }
  if (piece->pinned) give_pinned_back(piece);
  return has_copied(piece);
}
