#include "team/pipes.h"

#include "base/system/os.h"

/* A PE's pipes for one team and origin share this much. */
enum { INBOX_BYTES = 4 << 20, MOST_CELL_BYTES = 128 << 10 };

size_t pipe_cell_bytes(const team_t *team) {
  size_t share = (INBOX_BYTES / (size_t)team->near.size - sizeof(pipe_t)) / PIPE_CELLS;
  return shmemi_min(share / alignof(pipe_t) * alignof(pipe_t), MOST_CELL_BYTES);
}

static size_t node_bytes(void) { return (size_t)node.members.size * INBOX_BYTES; }

static char *inbox_of(const team_t *team, call_origin_t origin, int pe) {
  return team->pipes[origin] + (size_t)members_rank(node.members, pe) * INBOX_BYTES;
}

pipe_t *pipe_between(team_t *team, call_origin_t origin, int from_pe, int to_pe) {
  if (!team->pipes[origin])
    team->pipes[origin] = node_map_extension(
        ((size_t)team_index(team) * CALL_ORIGINS + origin) * node_bytes(), node_bytes());
  if (!team->pipes[origin]) return NULL;
  size_t pipe_bytes = sizeof(pipe_t) + PIPE_CELLS * pipe_cell_bytes(team);
  return (pipe_t *)(void *)(inbox_of(team, origin, to_pe) +
                            (size_t)members_rank(team->near, from_pe) * pipe_bytes);
}

char *pipe_next_cell(pipe_t *pipe, size_t cell_bytes, bool sends) {
  uint64_t written = atomic_load_explicit(&pipe->written, memory_order_acquire);
  uint64_t read = atomic_load_explicit(&pipe->read, memory_order_acquire);
  if (written - read == (sends ? PIPE_CELLS : 0)) return NULL;
  return pipe->cells + (sends ? written : read) % PIPE_CELLS * cell_bytes;
}

void pipe_pass_cell(pipe_t *pipe, bool sends) {
  _Atomic uint64_t *count = sends ? &pipe->written : &pipe->read;
  atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + 1,
                        memory_order_release);
}

/* This PE has read all that was written to it, so no sender will look at its pipes again. */
void pipes_close(team_t *team) {
  for (call_origin_t origin = 0; origin < CALL_ORIGINS; origin++) {
    if (!team->pipes[origin]) continue;
    os_discard(inbox_of(team, origin, node.pe), INBOX_BYTES);
    os_unmap(team->pipes[origin], node_bytes());
    team->pipes[origin] = NULL;
  }
}
