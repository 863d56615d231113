#include "bootstrap/notices.h"

#include "base/wait.h"
#include "bootstrap/node.h"

enum { STEP_NS = 250000 };

static const uint64_t SECOND = 1000000000;

bool notices_can_travel(void) { return !node_is_whole_job() && !node.network->is_halted(); }

/* Unlike other waits, this one serves no messages and does not look for the job's end. */
static bool finish_by(net_transfer_t transfer, uint64_t deadline) {
  for (; !node.network->is_done(&transfer); sleep_ns(STEP_NS))
    if (clock_ns() > deadline) return false;
  return true;
}

void notice_send(int pe, const notice_t *notice) {
  net_transfer_t transfer = node.network->send(pe, TAG_NOTICE, notice, sizeof *notice);
  node.network->abandon(&transfer);
}

bool notice_receive(notice_t *notice) {
  static notice_t incoming; /* outlives a receive that is given up */
  int pe = node.network->find_sender(TAG_NOTICE);
  if (pe < 0 || !finish_by(node.network->receive(pe, TAG_NOTICE, &incoming, sizeof incoming),
                           clock_ns() + SECOND))
    return false;
  *notice = incoming;
  return true;
}

bool notices_exchange(uint64_t deadline) {
  for (int distance = 1; distance < node.npes; distance *= 2) {
    int to = (node.pe + distance) % node.npes;
    int from = (node.pe + node.npes - distance) % node.npes;
    if (!finish_by(node.network->send(to, TAG_LEAVING, NULL, 0), deadline) ||
        !finish_by(node.network->receive(from, TAG_LEAVING, NULL, 0), deadline))
      return false;
  }
  return true;
}

/* The PEs of a node watch each other in a ring. One that leaves says so before its socket closes.
 */
static bool next_on_node_has_died(void) {
  int rank = (members_rank(node.members, node.pe) + 1) % node.members.size;
  int pe = members_pe(node.members, rank);
  if (pe == node.pe || !fd_owner_is_gone(&node.addresses[rank]) ||
      atomic_load_explicit(&node_pe_control(pe)->has_left, memory_order_acquire))
    return false;
  return fail_because(true, "PE %d has died", pe);
}

bool notices_find_lost_pe(void) {
  if (!node.bootstrap.ops->is_mpi && next_on_node_has_died()) return true;
  const network_t *network = node.network;
  return network && !network->is_halted() && network->lost_pe() >= 0;
}
