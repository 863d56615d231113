/* The data passes through a ring of cells that stays in the caches. For a reduction, the PEs add
 * theirs to a cell one after another, each working on another cell meanwhile. For a gather, one PE
 * fills it. Then those that want it copy it out. So a PE reads and writes each of its bytes once,
 * where messages take two more copies.
 *
 * The ring consists of the pipes from each PE to itself, which have no other use. Their two counts
 * say how many cells of the whole ring that PE has done with filling, and with emptying. */
#include "collectives/shared_cells.h"

#include "process/ending.h"
#include "team/node_barrier.h"
#include "team/pipes.h"

enum { LEAST_BYTES = 32 << 10, LEAST_CELL = 4 << 10, MOST_CELL = 64 << 10 };

typedef struct {
  const exchange_t *exchange;
  const shmemi_collective_t *args;
  buffer_t dest, source;
  const combine_t *combine;
  pipe_t **pipes; /* by rank */
  char *room;     /* for one cell */
  size_t parts;   /* whose cells take turns */
  size_t step;    /* the data in a cell */
  size_t cell_bytes;
  size_t free_until; /* the cells below this are known to have been emptied by all */
  int late;          /* the rank that this one has last found behind */
} ring_t;

typedef struct {
  char *bytes;
  int part, first, last; /* the ranks from first to last fill it */
  size_t offset, size;   /* within its part */
} cell_t;

static cell_t cell_at(const ring_t *ring, size_t index) {
  size_t ranks = (size_t)ring->exchange->size;
  int part = (int)(index % ring->parts);
  size_t offset = index / ring->parts * ring->step;
  return (cell_t){ring->pipes[index % ranks]->cells + index / ranks % PIPE_CELLS * ring->cell_bytes,
                  part,
                  ring->combine ? 0 : part,
                  ring->combine ? (int)ranks - 1 : part,
                  offset,
                  shmemi_min(ring->step, ring->args->size - offset)};
}

static bool has_filled(ring_t *ring, int rank, size_t index) {
  if (atomic_load_explicit(&ring->pipes[rank]->written, memory_order_acquire) > index) return true;
  if (rank != ring->exchange->rank) ring->late = rank;
  return false;
}

static bool is_free(ring_t *ring, size_t index) {
  if (index < ring->free_until) return true;
  size_t length = (size_t)ring->exchange->size * PIPE_CELLS;
  size_t until = SIZE_MAX;
  for (int rank = 0; rank < ring->exchange->size; rank++) {
    size_t own = atomic_load_explicit(&ring->pipes[rank]->read, memory_order_acquire) + length;
    if (own <= index && rank != ring->exchange->rank) ring->late = rank;
    until = shmemi_min(until, own);
  }
  ring->free_until = until;
  return index < until;
}

static void add_own(const ring_t *ring, cell_t cell) {
  int rank = ring->exchange->rank;
  buffer_t own = buffer_at(ring->source, (size_t)cell.part * ring->args->size + cell.offset);
  combine_accumulate(ring->combine, cell.bytes, buffer_view(own, cell.size, ring->room), cell.size,
                     rank == cell.first);
  if (rank != cell.last) return;
  const void *result =
      combine_result(ring->combine, cell.bytes, ring->room, cell.size, ring->exchange->size);
  if (result != cell.bytes) memcpy(cell.bytes, result, cell.size);
}

/* These two return false if the cell is not ready. */
static bool fill(ring_t *ring, size_t index) {
  int rank = ring->exchange->rank;
  cell_t cell = cell_at(ring, index);
  if (rank >= cell.first && rank <= cell.last) {
    if (rank == cell.first ? !is_free(ring, index) : !has_filled(ring, rank - 1, index))
      return false;
    if (ring->combine)
      add_own(ring, cell);
    else
      buffer_copy(own_buffer(cell.bytes), buffer_at(ring->source, cell.offset), cell.size);
  }
  pipe_pass_cell(ring->pipes[rank], true);
  return true;
}

static bool empty(ring_t *ring, size_t index) {
  int rank = ring->exchange->rank;
  cell_t cell = cell_at(ring, index);
  if (ring->args->kind != SHMEMI_REDUCE_SCATTER || cell.part == rank) {
    if (!has_filled(ring, cell.last, index)) return false;
    size_t start = ring->combine ? 0 : (size_t)cell.part * ring->args->size;
    buffer_copy(buffer_at(ring->dest, start + cell.offset), own_buffer(cell.bytes), cell.size);
  }
  pipe_pass_cell(ring->pipes[rank], false);
  return true;
}

static void pass_cells(ring_t *ring, size_t cells) {
  waiter_t waiter = {&node.progress, .awaits_program = true, .describe = wait_describe_pe};
  for (size_t filled = 0, emptied = 0; emptied < cells;) {
    size_t before = filled + emptied;
    if (filled < cells) filled += fill(ring, filled);
    if (emptied < filled) emptied += empty(ring, emptied);
    if (filled + emptied != before) {
      waiter.spins = 0;
      waiter.since_ns = waiter.began_ns = 0;
    } else {
      waiter.pe = team_pe(ring->exchange->team, ring->late);
      wait_step(&waiter);
    }
  }
}

bool through_shared_cells(const exchange_t *exchange, const shmemi_collective_t *args,
                          buffer_t dest, buffer_t source, const combine_t *combine) {
  team_t *team = exchange->team;
  const char *routine = exchange->call.routine;
  size_t ranks = (size_t)exchange->size;
  size_t parts = args->kind == SHMEMI_REDUCE ? 1 : ranks;
  if (team->leaders || ranks == 1 || exchange->caller->copy || args->kind > SHMEMI_REDUCE ||
      args->size < LEAST_BYTES / parts || pipe_cell_bytes(team) < LEAST_CELL)
    return false;

  ROOM(pipes, exchange->caller, ranks * sizeof(pipe_t *));
  ROOM(room, exchange->caller, MOST_CELL);
  ring_t ring = {exchange, args, dest, source, combine, (pipe_t **)(void *)pipes, room, parts};
  /* Small calls get small cells, so that all PEs are soon at work. */
  size_t wanted = shmemi_min(args->size / (ranks / parts * PIPE_CELLS), MOST_CELL);
  ring.cell_bytes =
      shmemi_min(shmemi_round_up(wanted + !wanted, LEAST_CELL), pipe_cell_bytes(team));
  ring.step = ring.cell_bytes / (combine ? combine_total_size(combine, 1) : 1);
  for (int rank = 0; rank < exchange->size; rank++) {
    ring.pipes[rank] = pipe_between(team, CALLS_OF_HOST, team_pe(team, rank), team_pe(team, rank));
    job_require(routine, !ring.pipes[rank]);
  }
  atomic_store_explicit(&ring.pipes[exchange->rank]->written, 0, memory_order_relaxed);
  atomic_store_explicit(&ring.pipes[exchange->rank]->read, 0, memory_order_relaxed);
  node_barrier(team, exchange->call, NULL, 0);
  pass_cells(&ring, ((args->size - 1) / ring.step + 1) * parts);
  /* Until then, others read this PE's counts and cells. */
  node_barrier(team, exchange->call, NULL, 0);
  return true;
}
