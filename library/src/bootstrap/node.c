#include "bootstrap/node.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/config.h"
#include "base/log.h"
#include "base/system/os.h"
#include "bootstrap/host.h"
#include "bootstrap/placement.h"

/* What each PE tells all others at the start. */
typedef struct {
  host_t host;
  uint64_t affinity; /* equal on PEs that may run on the same cores */
  fd_address_t address;
  int pe;
  int transport;
} profile_t;

node_t node;

static size_t control_bytes(void) {
  return sizeof(node_control_t) + (size_t)node.members.size * sizeof(pe_control_t);
}

static int share_control_block(void) {
  bool is_first = node.pe == node.members.start;
  int file = is_first ? os_shared_file(control_bytes()) : fd_receive(&node.addresses[0], 0);
  for (int rank = 1; is_first && rank < node.members.size; rank++)
    fd_send(&node.addresses[rank], 0, file);
  if (file < 0) return SHMEMX_ERR_SYSTEM;
  node.control = os_map_shared(file, control_bytes(), os_page_size(), NULL);
  node.control_file = file;
  if (!node.control) close(file);
  return node.control ? SHMEMX_SUCCESS : SHMEMX_ERR_NO_MEMORY;
}

void *node_map_extension(size_t offset, size_t size) {
  return os_map_growing(node.control_file,
                        shmemi_round_up(control_bytes(), os_page_size()) + offset, size);
}

/* PEs that the launcher left on the same cores divide them. */
static void share_machine(const profile_t *all, const profile_t *own) {
  int rank = 0;
  int sharers = 0;
  for (const profile_t *other = all; other < all + node.npes; other++) {
    if (other->host.machine != own->host.machine) continue;
    node.on_machine++;
    if (other->affinity != own->affinity) continue;
    rank += other->pe < own->pe;
    sharers++;
  }
  placement_choose(rank, sharers);
  progress_init(&node.progress, placement.crowded);
}

static int compare_hosts(const profile_t *a, const profile_t *b) {
  return memcmp(&a->host, &b->host, sizeof a->host);
}

static int by_host_and_pe(const void *a, const void *b) {
  int order = compare_hosts(a, b);
  return order ? order : ((const profile_t *)a)->pe - ((const profile_t *)b)->pe;
}

/* Cuts each host's PEs into evenly spaced runs. Returns the first profile of this PE's run. */
static const profile_t *find_nodes(profile_t *all) {
  const profile_t *own_first = all;
  qsort(all, (size_t)node.npes, sizeof *all, by_host_and_pe);
  for (const profile_t *first = all; first < all + node.npes;) {
    members_t run = {first->pe, 1, 1};
    const profile_t *next = first + 1;
    while (node.transport == TRANSPORT_AUTO && next < all + node.npes &&
           compare_hosts(first, next) == 0 && members_extend(&run, next->pe))
      next++;
    for (int rank = 0; rank < run.size; rank++) node.node_of[first[rank].pe] = first->pe;
    if (members_rank(run, node.pe) >= 0) {
      node.members = run;
      own_first = first;
    }
    first = next;
  }
  return own_first;
}

static int join_node(profile_t *all, const profile_t *own) {
  for (int pe = 0; pe < node.npes; pe++)
    if (all[pe].transport > node.transport) node.transport = all[pe].transport;
  share_machine(all, own);
  if (node.on_machine > MOST_PES_ON_NODE)
    return fail_because(SHMEMX_ERR_UNSUPPORTED, "a node holds %d PEs at most", MOST_PES_ON_NODE);
  const profile_t *first = find_nodes(all);
  for (int rank = 0; rank < node.members.size; rank++) node.addresses[rank] = first[rank].address;
  return share_control_block();
}

int node_connect(bootstrap_t bootstrap) {
  static fd_address_t addresses[MOST_PES_ON_NODE];
  node = (node_t){bootstrap.pe, bootstrap.npes, .addresses = addresses, .bootstrap = bootstrap};
  log_set_pe(node.pe);
  profile_t own = {host_identify(), placement_affinity(), .pe = node.pe, config.transport};
  profile_t *all = os_calloc((size_t)node.npes, sizeof *all);
  node.node_of = os_calloc((size_t)node.npes, sizeof *node.node_of);
  int status = all && node.node_of ? SHMEMX_SUCCESS : SHMEMX_ERR_NO_MEMORY;
  if (!status && node.npes > 1) status = fd_passing_open(&own.address, &node.progress);
  int agreed = bootstrap_agree(&bootstrap, status);
  status = agreed ? agreed : status;
  if (!status) status = bootstrap.ops->allgather(&own, all, sizeof own);
  if (!status) status = bootstrap_agree(&bootstrap, join_node(all, &own));
  free(all);
  return status;
}

void node_leave(void) {
  atomic_store_explicit(&node_pe_control(node.pe)->has_left, true, memory_order_release);
}

void node_disconnect(void) {
  if (node.control) node_leave();
  if (node.control) close(node.control_file);
  os_unmap(node.control, control_bytes());
  fd_passing_close();
  free(node.node_of);
  if (node.bootstrap.ops->close) node.bootstrap.ops->close();
  node = (node_t){node.pe, node.npes, node.members, node.on_machine};
}
