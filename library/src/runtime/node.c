#include "runtime/node.h"

#include <unistd.h>

#include "base/log.h"
#include "base/os.h"
#include "runtime/launcher.h"
#include "runtime/placement.h"

node_t node;

static board_t *share_board(void) {
  size_t size = sizeof(board_t) + (size_t)node.npes * sizeof(desk_t);
  int file = node.pe == 0 ? os_shared_file(size) : courier_receive(0);
  if (file < 0) return NULL;
  for (int pe = 1; node.pe == 0 && pe < node.npes; pe++)
    courier_send(&node.neighbours[pe].address, 0, file);
  board_t *board = os_map_shared(file, size, os_page_size(), NULL);
  close(file);
  return board;
}

/* PEs that the launcher left on the same cores divide them. */
static void place(void) {
  int rank = 0;
  int sharers = 0;
  for (int pe = 0; pe < node.npes; pe++) {
    if (node.neighbours[pe].affinity != node.neighbours[node.pe].affinity) continue;
    rank += pe < node.pe;
    sharers++;
  }
  placement_choose(rank, sharers);
}

bool node_connect(void) {
  launch_t launch;
  if (!launcher_start(&launch)) return false;
  node.pe = launch.pe;
  node.npes = launch.npes;
  log_set_pe(node.pe);
  if (launch.on_node != launch.npes)
    return fail_because(false, "the job spans several nodes, and this release runs on one");
  if (launch.on_node > MOST_PES_ON_NODE)
    return fail_because(false, "a node holds %d PEs at most", MOST_PES_ON_NODE);

  neighbour_t own = {.affinity = placement_affinity()};
  node.neighbours = os_calloc((size_t)node.npes, sizeof own);
  if (!node.neighbours || (node.npes > 1 && !courier_open(&own.address))) return false;
  launcher_allgather(&own, node.neighbours, sizeof own);
  place();
  node.board = share_board();
  return node.board != NULL;
}
