/* Loads UCX when a job first needs it. Linking it would cost every program its start-up time, and
 * let it install its handlers for signals. */
#ifndef NETWORK_UCX_LIBRARY_H
#define NETWORK_UCX_LIBRARY_H

#include <stdbool.h>
#include <ucm/api/ucm.h>
#include <ucp/api/ucp.h>
#include <uct/api/uct.h>

/* clang-format off */
#define UCX_FUNCTIONS(X) \
  X(get_version) X(context_print_info) \
  X(config_read) X(config_modify) X(config_release) X(init_version) X(cleanup) \
  X(worker_create) X(worker_destroy) X(worker_get_address) X(worker_release_address) \
  X(worker_progress) X(worker_get_efd) X(worker_arm) X(worker_signal) X(worker_flush_nbx) \
  X(worker_set_am_recv_handler) X(ep_create) X(ep_close_nbx) \
  X(tag_send_nbx) X(tag_recv_nbx) X(tag_probe_nb) X(am_send_nbx) X(am_data_release) \
  X(request_check_status) X(request_cancel) X(request_free) \
  X(mem_map) X(mem_unmap) X(rkey_pack) X(rkey_buffer_release) X(ep_rkey_unpack) X(rkey_destroy) \
  X(put_nbx) X(get_nbx) X(ep_flush_nbx)
#define UCX_LOWER_FUNCTIONS(X) \
  X(ucm_vm_munmap) X(uct_query_components) X(uct_release_component_list) X(uct_component_query) \
  X(uct_md_config_read) X(uct_config_release) X(uct_md_open) X(uct_md_query) X(uct_md_close)
/* clang-format on */

#define UCX_POINTER(name) __typeof__(&ucp_##name) name;
#define UCX_LOWER_POINTER(name) __typeof__(&(name)) name;

/* ucp.ep_create is UCX's ucp_ep_create, and so on. Those of its other libraries keep their names.
 */
typedef struct {
  UCX_FUNCTIONS(UCX_POINTER)
  UCX_LOWER_FUNCTIONS(UCX_LOWER_POINTER)
  __typeof__(&ucs_status_string) status_string;
} ucp_functions_t;

extern ucp_functions_t ucp;

/* Fills in ucp. Returns a status. */
int ucx_load(void);

/* Drops UCX's complaints from a call with true until the matching one with false. */
void ucx_mute(bool mutes);

#endif
