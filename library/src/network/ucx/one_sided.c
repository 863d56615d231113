#include "network/ucx/one_sided.h"

#include <string.h>

#include "network/ucx/context.h"
#include "network/ucx/transfers.h"
#include "network/ucx/worker.h"

static bool pack_key(ucp_mem_h registration, net_key_t *key) {
  void *packed;
  size_t size;
  if (ucp.rkey_pack(worker_context()->handle, registration, &packed, &size)) return false;
  if (size <= sizeof key->bytes) memcpy(key->bytes, packed, size);
  ucp.rkey_buffer_release(packed);
  return size <= sizeof key->bytes;
}

/* A failure only means that messages are used, so UCX's complaint is dropped. */
static void *expose(void *address, size_t size, bool is_on_gpu, net_key_t *key) {
  ucp_mem_map_params_t params = {
      .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                    UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE,
      .address = address,
      .length = size,
      .memory_type = is_on_gpu ? ucx_gpu_memory() : UCS_MEMORY_TYPE_HOST};
  ucp_mem_h registration;
  worker_lock();
  ucx_mute(true);
  if (ucp.mem_map(worker_context()->handle, &params, &registration)) registration = NULL;
  if (registration && !pack_key(registration, key)) {
    ucp.mem_unmap(worker_context()->handle, registration);
    registration = NULL;
  }
  ucx_mute(false);
  worker_unlock();
  return registration;
}

/* UCX keeps registrations for later, and does not see every way in which a GPU's pages go. */
static void withdraw(void *registration, void *address, size_t size) {
  worker_lock();
  ucp.mem_unmap(worker_context()->handle, registration);
  ucp.ucm_vm_munmap(address, size);
  worker_unlock();
}

static bool reaches_gpu(void) { return ucx_gpu_memory() != UCS_MEMORY_TYPE_UNKNOWN; }

static void *import_key(int pe, const net_key_t *packed) {
  ucp_rkey_h key;
  worker_lock();
  ucp_ep_h endpoint = worker_endpoint(pe);
  if (!endpoint || ucp.ep_rkey_unpack(endpoint, packed->bytes, &key)) key = NULL;
  worker_unlock();
  return key;
}

static void drop_key(void *key) {
  worker_lock();
  ucp.rkey_destroy(key);
  worker_unlock();
}

/* In these three the endpoint exists, since a key has come through it. */
static net_transfer_t track_and_unlock(ucs_status_ptr_t result, int pe) {
  net_transfer_t transfer = worker_track(result, pe);
  worker_unlock();
  return transfer;
}

static net_transfer_t put(net_target_t to, void *bytes, size_t size) {
  worker_lock();
  return track_and_unlock(
      ucp.put_nbx(worker_endpoint(to.pe), bytes, size, to.address, to.key, &UCX_IN_HOST_MEMORY),
      to.pe);
}

static net_transfer_t get(net_target_t from, void *bytes, size_t size) {
  worker_lock();
  return track_and_unlock(ucp.get_nbx(worker_endpoint(from.pe), bytes, size, from.address, from.key,
                                      &UCX_IN_HOST_MEMORY),
                          from.pe);
}

static net_transfer_t flush(int pe) {
  worker_lock();
  return track_and_unlock(ucp.ep_flush_nbx(worker_endpoint(pe), &(ucp_request_param_t){0}), pe);
}

const one_sided_t *ucx_one_sided(void) {
  static const one_sided_t CALLS = {expose,   withdraw, reaches_gpu, import_key,
                                    drop_key, put,      get,         flush};
  return worker_context()->has_rdma ? &CALLS : NULL;
}
