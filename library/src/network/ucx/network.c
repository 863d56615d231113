/* The network back end on UCX: its table, and how its PEs connect and part. */
#include "base/log.h"
#include "base/std_fds.h"
#include "base/system/os.h"
#include "bootstrap/node.h"
#include "network/heartbeat.h"
#include "network/networks.h"
#include "network/ucx/one_sided.h"
#include "network/ucx/packets.h"
#include "network/ucx/transfers.h"
#include "network/ucx/worker.h"

static atomic_bool is_parting; /* other PEs may close their ends from now on */

static void close_network(void) {
  heartbeat_stop();
  ucx_packets_close();
  worker_close();
  if (atomic_exchange(&is_parting, false)) ucx_mute(false);
  std_fds_release();
}

static int open_network(void) {
  std_fds_reserve(); /* until the close, since UCX's thread accepts connections at any time */
  int status = worker_open();
  if (!status) status = ucx_packets_open();
  if (status) close_network();
  return status;
}

/* Gives up at the deadline, or when a PE is lost. */
static bool finish_by(net_transfer_t transfer, uint64_t deadline) {
  for (waiter_t waiter = {&node.progress, .is_local = true}; !ucx_is_done(&transfer);
       wait_idle(&waiter)) {
    if (worker_lost_pe() < 0 && clock_ns() < deadline) continue;
    ucx_abandon(&transfer);
    return false;
  }
  return true;
}

/* Waits until all that this PE has sent has arrived, and its endpoints are connected. */
static bool flush_by(int next, uint64_t deadline) {
  ucp_worker_h worker = worker_lock();
  net_transfer_t flush =
      worker_track(ucp.worker_flush_nbx(worker, &(ucp_request_param_t){0}), next);
  worker_unlock();
  return finish_by(flush, deadline);
}

/* Only the ring of heartbeats connects now. Other pairs of PEs do when they first talk. */
static int connect_network(void) {
  int next = (node.pe + 1) % node.npes;
  int status = worker_exchange_addresses();
  if (status) return status;
  heartbeat_start(ucx_send_aside);
  if (!flush_by(next, bootstrap_deadline()) || worker_lost_pe() >= 0)
    status = fail_because(SHMEMX_ERR_SYSTEM,
                          "UCX cannot reach PE %d; see UCX_TLS and UCX_NET_DEVICES", next);
  status = bootstrap_agree(&node.bootstrap, status);
  if (!status) worker_hide_sockets();
  return status;
}

/* A barrier, so that no PE closes before all expect that. It goes twice round the ring of
 * heartbeats, since UCX may crash if a PE leaves while a new connection to it is being made. If a
 * PE does close while this one waits, then all have been here, and there is nothing more to wait
 * for. */
static void disconnect(void) {
  uint64_t deadline = bootstrap_deadline();
  int next = (node.pe + 1) % node.npes;
  int previous = (node.pe + node.npes - 1) % node.npes;
  /* One PE may close before another has connected to it or read its last message, with no harm. */
  if (!atomic_exchange(&is_parting, true)) ucx_mute(true);
  bool is_whole = flush_by(next, deadline);
  for (int lap = 0; is_whole && lap < 2; lap++) {
    if (node.pe || lap)
      is_whole = finish_by(ucx_receive(previous, TAG_DISCONNECT, NULL, 0), deadline);
    if (is_whole && (next || !lap))
      is_whole = finish_by(ucx_send_aside(next, TAG_DISCONNECT, NULL, 0), deadline);
  }
  if (is_whole) flush_by(next, deadline);
}

static int lost_pe(void) {
  int pe = worker_lost_pe();
  if (pe < 0) pe = heartbeat_check();
  return atomic_load_explicit(&is_parting, memory_order_seq_cst) ? -1 : pe;
}

static bool can_sleep(void) { return worker_context()->has_events; }

bool network_ucx_finds_rdma(void) {
  ucx_context_t context = {0};
  if (!os_has_rdma_device() || ucx_load()) return false;
  sigset_t before;
  os_block_signals(&before); /* for UCX's thread */
  ucx_mute(true);
  bool is_made = ucx_context_create(node.npes, &context) == UCS_OK;
  if (is_made) ucp.cleanup(context.handle);
  ucx_mute(false);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return is_made && context.has_rdma;
}

const network_t network_ucx = {.open = open_network,
                               .connect = connect_network,
                               .disconnect = disconnect,
                               .close = close_network,
                               .halt = worker_halt,
                               .is_halted = worker_is_halted,
                               .send = ucx_send,
                               .receive = ucx_receive,
                               .is_done = ucx_is_done,
                               .abandon = ucx_abandon,
                               .find_sender = ucx_find_sender,
                               .send_packet = ucx_send_packet,
                               .take_packet = ucx_take_packet,
                               .release_packet = ucx_release_packet,
                               .one_sided = ucx_one_sided,
                               .can_sleep = can_sleep,
                               .sleep = ucx_sleep,
                               .wake = worker_wake,
                               .lost_pe = lost_pe,
                               /* It fits one TCP segment of context.c, and a core's cache. */
                               .most_in_swap = 184 << 10};
