#include "bootstrap/node.h"

#include <unistd.h>

#include "base/config.h"
#include "base/log.h"
#include "base/os.h"
#include "bootstrap/launcher.h"
#include "bootstrap/placement.h"
#include "process/mpi/lifetime.h"

node_t node;

static node_control_t *share_control_block(void) {
  size_t size = sizeof(node_control_t) + (size_t)node.members.size * sizeof(pe_control_t);
  bool is_first = node.pe == node.members.start;
  int file = is_first ? os_shared_file(size) : fd_receive(0);
  if (file < 0) return NULL;
  for (int rank = 1; is_first && rank < node.members.size; rank++)
    fd_send(&node.neighbours[rank].address, 0, file);
  node_control_t *board = os_map_shared(file, size, os_page_size(), NULL);
  close(file);
  return board;
}

/* PEs that the launcher left on the same cores divide them. */
static void place(const neighbour_t *machine, neighbour_t own) {
  int rank = 0;
  int sharers = 0;
  for (int i = 0; i < node.on_machine; i++) {
    if (machine[i].affinity != own.affinity) continue;
    rank += machine[i].pe < own.pe;
    sharers++;
  }
  placement_choose(rank, sharers);
}

/* Cuts the machine's PEs into evenly spaced runs, and keeps the one that holds this PE. */
static void find_members(neighbour_t *machine) {
  bool wants_mpi = false;
  for (int i = 0; i < node.on_machine; i++) wants_mpi |= machine[i].wants_mpi;
  int next = 0;
  do {
    node.neighbours = &machine[next];
    node.members = (members_t){machine[next++].pe, 1, 1};
    while (!wants_mpi && next < node.on_machine && members_extend(&node.members, machine[next].pe))
      next++;
  } while (!node_holds(node.pe));
}

bool node_connect(void) {
  launch_t launch;
  if (!launcher_start(&launch)) return false;
  node.pe = launch.pe;
  node.npes = launch.npes;
  node.on_machine = launch.on_machine;
  log_set_pe(node.pe);
  if (node.on_machine > MOST_PES_ON_NODE)
    return fail_because(false, "a node holds %d PEs at most", MOST_PES_ON_NODE);

  static neighbour_t machine[MOST_PES_ON_NODE];
  neighbour_t own = {node.pe, config.transport == TRANSPORT_MPI, .affinity = placement_affinity()};
  if (node.on_machine > 1 && !fd_passing_open(&own.address)) return false;
  launcher_gather_machine(&own, machine, sizeof own);
  place(machine, own);
  progress_init(&node.progress, placement.crowded);
  find_members(machine);
  if (!node_is_whole_job() && !mpi_allows_threads()) return false;
  node.control = share_control_block();
  return node.control != NULL;
}
