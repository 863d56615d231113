#include "collectives/exchange.h"

#include "copy/parallel_copy.h"
#include "process/ending.h"
#include "team/pipes.h"

enum { PIECES_UNDER_WAY = 2, ENVELOPE_DATA = ENVELOPE_BYTES - sizeof(envelope_t) };
enum { COPIED_PIECE = 1 << 20, LENT_PIECE = 8 << 20 };

typedef struct {
  net_transfer_t transfer;
  char *room; /* NULL if the network uses the message's own buffer */
} piece_t;

typedef struct message {
  struct message *next;
  mark_t number;
  int pe;
  bool sends;
  bool is_held; /* an earlier one of the same two PEs has pieces left to start */
  size_t head;  /* the size of each piece's envelope */
  buffer_t buffer;
  size_t size, piece_size;
  size_t pieces, started, ended;
  pipe_t *pipe; /* NULL between nodes */
  int tag;      /* only between nodes */
  piece_t under_way[PIECES_UNDER_WAY];
} message_t;

static call_origin_t origin_of(const exchange_t *exchange) {
  return exchange->caller->copy ? CALLS_OF_KERNELS : CALLS_OF_HOST;
}

static size_t size_of(const message_t *message, size_t piece) {
  return shmemi_min(message->piece_size, message->size - piece * message->piece_size);
}

/* Copies a piece out of the message's buffer or into it. */
static void copy_piece(const message_t *message, size_t piece, char *bytes) {
  buffer_t place = buffer_at(message->buffer, piece * message->piece_size);
  buffer_copy(message->sends ? own_buffer(bytes) : place,
              message->sends ? place : own_buffer(bytes), size_of(message, piece));
}

static void start_piece(const exchange_t *exchange, message_t *message) {
  size_t index = message->started++;
  piece_t *piece = &message->under_way[index % PIECES_UNDER_WAY];
  size_t size =
      message->head && !message->sends ? ENVELOPE_BYTES : message->head + size_of(message, index);
  bool is_direct = !message->head && message->buffer.reach == REACH_NETWORK;
  piece->room = is_direct ? NULL : room_take(exchange->caller, size);
  char *bytes = is_direct ? message->buffer.bytes + index * message->piece_size : piece->room;
  if (!message->sends) {
    piece->transfer = node.network->receive(message->pe, message->tag, bytes, size);
    return;
  }
  if (message->head) *(envelope_t *)(void *)bytes = envelope_of(exchange->team, exchange->call);
  if (!is_direct) copy_piece(message, index, bytes + message->head);
  piece->transfer = node.network->send(message->pe, message->tag, bytes, size);
}

static bool end_piece(const exchange_t *exchange, message_t *message) {
  piece_t *piece = &message->under_way[message->ended % PIECES_UNDER_WAY];
  if (!node.network->is_done(&piece->transfer)) return false;
  if (piece->room && !message->sends) {
    if (message->head)
      envelope_check((envelope_t *)(void *)piece->room, exchange->team, exchange->call);
    copy_piece(message, message->ended, piece->room + message->head);
  }
  room_give_back(piece->room);
  message->ended++;
  return true;
}

static void use_cell(message_t *message) {
  char *cell = pipe_next_cell(message->pipe, message->piece_size, message->sends);
  if (!cell) return;
  copy_piece(message, message->started, cell);
  pipe_pass_cell(message->pipe, message->sends);
  message->ended = ++message->started;
}

static bool are_alike(const message_t *a, const message_t *b) {
  return a->pe == b->pe && a->sends == b->sends;
}

static void start_pieces(const exchange_t *exchange, message_t *message) {
  if (message->is_held || message->started == message->pieces) return;
  if (message->pipe) use_cell(message);
  while (!message->pipe &&
         message->started < shmemi_min(message->pieces, message->ended + PIECES_UNDER_WAY))
    start_piece(exchange, message);
  if (message->started < message->pieces) return;
  message_t *later = message->next;
  while (later && !are_alike(later, message)) later = later->next;
  if (later) later->is_held = false;
}

static void start(exchange_t *exchange, int rank, bool sends, buffer_t buffer, size_t size) {
  team_t *team = exchange->team;
  int pe = team_pe(team, rank);
  message_t *message = room_take(exchange->caller, sizeof *message);
  *message = (message_t){NULL,
                         ++exchange->started,
                         pe,
                         sends,
                         .buffer = buffer,
                         size,
                         exchange->is_all_lent ? LENT_PIECE : COPIED_PIECE};
  if (node_holds(pe)) {
    message->pipe =
        pipe_between(team, origin_of(exchange), sends ? node.pe : pe, sends ? pe : node.pe);
    job_require(exchange->call.routine, !message->pipe);
    message->piece_size = pipe_cell_bytes(team);
  } else {
    message->tag = team->leaders->tag + (int)origin_of(exchange);
    if (!exchange->is_agreed) {
      message->head = sizeof(envelope_t);
      message->piece_size = ENVELOPE_DATA;
    }
  }
  exchange->has_bulk |= exchange->is_agreed && size > ENVELOPE_BYTES;
  message->pieces = size ? (size - 1) / message->piece_size + 1 : 1;
  for (const message_t *earlier = exchange->oldest; earlier; earlier = earlier->next)
    message->is_held |= are_alike(earlier, message) && earlier->started < earlier->pieces;
  *(exchange->oldest ? &exchange->newest->next : &exchange->oldest) = message;
  exchange->newest = message;
  start_pieces(exchange, message);
}

void exchange_send(exchange_t *exchange, int rank, buffer_t source, size_t size) {
  if (size) start(exchange, rank, true, source, size);
}

void exchange_receive(exchange_t *exchange, int rank, buffer_t dest, size_t size) {
  if (size) start(exchange, rank, false, dest, size);
}

void exchange_compare(exchange_t *exchange, unsigned first_step) {
  team_t *team = exchange->team;
  if (exchange->is_agreed) return;
  node_barrier(team, exchange->call, NULL, 0);
  if (!team->leaders || team->near_rank) return;
  if (team->leaders->most > 1) first_step = 0;
  if (!(first_step & SENDS_BACK))
    start(exchange, leaders_rank_at(team->leaders, -1), true, own_buffer(NULL), 0);
  if (!(first_step & HEARS_NEXT))
    start(exchange, leaders_rank_at(team->leaders, 1), false, own_buffer(NULL), 0);
}

/* Returns whether any piece has moved. */
static bool advance(exchange_t *exchange) {
  bool has_moved = false;
  message_t *last = NULL;
  for (message_t **link = &exchange->oldest, *message; (message = *link);) {
    size_t before = message->ended;
    while (message->ended < message->started && end_piece(exchange, message)) continue;
    start_pieces(exchange, message);
    has_moved |= message->ended != before;
    if (message->ended < message->pieces) {
      last = message;
      link = &message->next;
    } else {
      *link = message->next;
      room_give_back(message);
    }
  }
  exchange->newest = last;
  return has_moved;
}

/* A message that is late is most likely one that should come in. */
static void describe_late(const waiter_t *waiter, wait_text_t *text) {
  const exchange_t *exchange = waiter->subject;
  const message_t *late = exchange->oldest;
  while (late->sends && late->next) late = late->next;
  wait_text_add_pe(text, (late->sends ? exchange->oldest : late)->pe);
}

/* Messages often come before a wait begins. This thread must still be seen to serve other PEs' puts
 * and gets now and then, or the progress thread would compete with it for the network. */
static void serve_if_due(void) {
  enum { SERVE_EVERY_NS = 200000 };
  static _Thread_local uint64_t served_ns;
  uint64_t now = clock_ns();
  if (now - served_ns < SERVE_EVERY_NS) return;
  served_ns = now;
  wait_after_failed_test(&node.progress);
}

/* Serving polls the network too, and would delay these messages if it took every turn. */
void exchange_await(exchange_t *exchange, mark_t mark) {
  waiter_t waiter = {&node.progress,
                     .never_sleeps = exchange->has_bulk && !node.progress.is_crowded,
                     .awaits_program = true, .describe = describe_late, .subject = exchange};
  while (exchange->oldest && exchange->oldest->number <= mark) {
    if (exchange->team->leaders) serve_if_due();
    if (advance(exchange))
      waiter.since_ns = waiter.began_ns = 0;
    else if (wait_step(&waiter))
      waiter.spins = 0;
  }
}

void exchange_keep(exchange_t *exchange, buffer_t dest, buffer_t source, size_t size) {
  exchange->copies_aside |= buffer_copy_aside(dest, source, size);
}

void exchange_finish(exchange_t *exchange) {
  exchange_await(exchange, exchange->started);
  if (exchange->copies_aside) parallel_copy_end();
  exchange->copies_aside = false;
}
