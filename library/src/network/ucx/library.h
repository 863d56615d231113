/* Loads UCX when a job first needs it. Linking it would cost every program its start-up time, and
 * let it install its handlers for signals. */
#ifndef NETWORK_UCX_LIBRARY_H
#define NETWORK_UCX_LIBRARY_H

#include <stdbool.h>
#include <ucp/api/ucp.h>

/* clang-format off */
#define UCX_FUNCTIONS(X) \
  X(get_version) X(context_print_info) \
  X(config_read) X(config_modify) X(config_release) X(init_version) X(cleanup) \
  X(worker_create) X(worker_destroy) X(worker_get_address) X(worker_release_address) \
  X(worker_progress) X(worker_get_efd) X(worker_arm) X(worker_signal) X(worker_flush_nbx) \
  X(worker_set_am_recv_handler) X(ep_create) X(ep_close_nbx) \
  X(tag_send_nbx) X(tag_recv_nbx) X(tag_probe_nb) X(am_send_nbx) X(am_data_release) \
  X(request_check_status) X(request_cancel) X(request_free)
/* clang-format on */

#define UCX_POINTER(name) __typeof__(&ucp_##name) name;

/* ucp.ep_create is UCX's ucp_ep_create, and so on. */
typedef struct {
  UCX_FUNCTIONS(UCX_POINTER)
  __typeof__(&ucs_status_string) status_string;
} ucp_functions_t;

extern ucp_functions_t ucp;

/* Fills in ucp. Returns a status. */
int ucx_load(void);

/* While PEs part, one may close before another has connected to it or read its last message. That
 * does no harm, so UCX's complaints are dropped for that time. */
void ucx_mute(bool mutes);

#endif
