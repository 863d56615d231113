#include "network/ucx/transfers.h"

#include "bootstrap/node.h"
#include "network/ucx/worker.h"

const ucp_request_param_t UCX_IN_HOST_MEMORY = {.op_attr_mask = UCP_OP_ATTR_FIELD_MEMORY_TYPE,
                                                .memory_type = UCS_MEMORY_TYPE_HOST};

static ucp_tag_t full_tag(int sender, int tag) { return (ucp_tag_t)sender << 32 | (ucp_tag_t)tag; }

static net_transfer_t send_on(ucp_ep_h (*endpoint_to)(int pe), int pe, int tag, const void *bytes,
                              size_t size) {
  worker_lock();
  ucp_ep_h endpoint = endpoint_to(pe);
  net_transfer_t transfer = worker_track(
      endpoint
          ? ucp.tag_send_nbx(endpoint, bytes, size, full_tag(node.pe, tag), &UCX_IN_HOST_MEMORY)
          : UCS_STATUS_PTR(UCS_ERR_UNREACHABLE),
      pe);
  worker_unlock();
  return transfer;
}

net_transfer_t ucx_send(int pe, int tag, const void *bytes, size_t size) {
  return send_on(worker_endpoint, pe, tag, bytes, size);
}

net_transfer_t ucx_send_aside(int pe, int tag, const void *bytes, size_t size) {
  return send_on(worker_spare_endpoint, pe, tag, bytes, size);
}

net_transfer_t ucx_receive(int pe, int tag, void *bytes, size_t size) {
  ucp_worker_h worker = worker_lock();
  net_transfer_t transfer = worker_track(
      ucp.tag_recv_nbx(worker, bytes, size, full_tag(pe, tag), UINT64_MAX, &UCX_IN_HOST_MEMORY),
      pe);
  worker_unlock();
  return transfer;
}

bool ucx_is_done(net_transfer_t *transfer) {
  if (!transfer->request) return true;
  worker_lock();
  bool is_done = worker_reap(transfer);
  if (!is_done) {
    worker_progress();
    is_done = worker_reap(transfer);
  }
  worker_unlock();
  return is_done;
}

/* UCX cancels only receives. A send goes on. */
void ucx_abandon(net_transfer_t *transfer) {
  if (!UCS_PTR_IS_PTR(transfer->request)) return;
  ucp.request_cancel(worker_lock(), transfer->request);
  ucp.request_free(transfer->request);
  worker_unlock();
}

int ucx_find_sender(int tag) {
  ucp_tag_recv_info_t info;
  ucp_worker_h worker = worker_lock();
  worker_progress();
  bool found = ucp.tag_probe_nb(worker, full_tag(0, tag), UINT32_MAX, 0, &info) != NULL;
  worker_unlock();
  return found ? (int)(info.sender_tag >> 32) : -1;
}
