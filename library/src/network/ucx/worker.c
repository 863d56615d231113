#include "network/ucx/worker.h"

#include <poll.h>
#include <pthread.h>
#include <slabshmem/arch/portable.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/system/os.h"
#include "base/wait.h"
#include "bootstrap/node.h"
#include "network/ucx/sockets.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_halted;
static _Thread_local bool has_halted;

static struct {
  ucx_context_t context;
  ucp_worker_h worker;
  int events;    /* the descriptor to sleep on */
  bool is_armed; /* a thread sleeps on it */
  ucp_address_t *own_address;
  size_t own_address_size;
  char *addresses; /* by PE; NULL in a job on one node, where they are in the control block */
  size_t address_size;
  ucp_ep_h *endpoints; /* by PE, and then the spare one */
  ucs_status_t loss;
  int lost_pe;
} state;

static int refuse(const char *what, ucs_status_t status) {
  return fail_because(SHMEMX_ERR_SYSTEM, "UCX cannot %s: %s; see UCX_TLS and UCX_NET_DEVICES", what,
                      ucp.status_string(status));
}

static ucs_status_t create_worker(void) {
  ucp_worker_params_t params = {
      .field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE | UCP_WORKER_PARAM_FIELD_AM_ALIGNMENT,
      .thread_mode = UCS_THREAD_MODE_SERIALIZED,
      .am_alignment = sizeof(uint64_t)};
  ucs_status_t status = ucx_context_create(node.npes, &state.context);
  if (!status) status = ucp.worker_create(state.context.handle, &params, &state.worker);
  if (!status && state.context.has_events) status = ucp.worker_get_efd(state.worker, &state.events);
  if (!status)
    status = ucp.worker_get_address(state.worker, &state.own_address, &state.own_address_size);
  return status;
}

int worker_open(void) {
  int status = ucx_load();
  if (status) return status;
  /* UCX starts a thread of its own, which must take none of the program's signals. */
  sigset_t before;
  os_block_signals(&before);
  ucs_status_t result = create_worker();
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (result) return refuse("start", result);

  state.endpoints = os_calloc((size_t)node.npes + 1, sizeof(ucp_ep_h));
  if (!state.endpoints) return SHMEMX_ERR_NO_MEMORY;
  if (!node_is_whole_job()) return SHMEMX_SUCCESS;
  if (state.own_address_size > NETWORK_ADDRESS_BYTES)
    return refuse("describe so many devices", UCS_ERR_BUFFER_TOO_SMALL);
  memcpy(node_pe_control(node.pe)->network_address, state.own_address, state.own_address_size);
  return SHMEMX_SUCCESS;
}

/* Collective. Gives every PE an array of all PEs' items, which the caller frees in any case. */
static int gather(const void *own, size_t own_size, size_t size, char **all) {
  *all = os_calloc((size_t)node.npes + 1, size);
  int status = bootstrap_agree(&node.bootstrap, *all ? SHMEMX_SUCCESS : SHMEMX_ERR_NO_MEMORY);
  if (status || !*all) return status ? status : SHMEMX_ERR_NO_MEMORY;
  char *padded = *all + (size_t)node.npes * size;
  memcpy(padded, own, own_size);
  return node.bootstrap.ops->allgather(padded, *all, size);
}

int worker_exchange_addresses(void) {
  char *sizes;
  int status = gather(&state.own_address_size, sizeof(size_t), sizeof(size_t), &sizes);
  for (int pe = 0; !status && pe < node.npes; pe++)
    state.address_size = shmemi_max(state.address_size, ((const size_t *)(void *)sizes)[pe]);
  free(sizes);
  if (status) return status;
  return gather(state.own_address, state.own_address_size, state.address_size, &state.addresses);
}

/* Nothing on it is still needed, and its PE may be gone. UCX allows this only for endpoints that
 * report failures. The others end with the worker. */
static void close_endpoint(ucp_ep_h endpoint) {
  ucp_request_param_t params = {UCP_OP_ATTR_FIELD_FLAGS, UCP_EP_CLOSE_FLAG_FORCE};
  void *request = ucp.ep_close_nbx(endpoint, &params);
  if (!UCS_PTR_IS_PTR(request)) return;
  while (ucp.request_check_status(request) == UCS_INPROGRESS) ucp.worker_progress(state.worker);
  ucp.request_free(request);
}

/* UCX 1.13 crashes if the worker ends while it is still taking down a failed endpoint. */
static void finish_closing(void) {
  enum { PATIENCE_NS = 100000000 };
  uint64_t deadline = clock_ns() + PATIENCE_NS;
  void *flush = ucp.worker_flush_nbx(state.worker, &(ucp_request_param_t){0});
  bool waits = UCS_PTR_IS_PTR(flush);
  while ((ucp.worker_progress(state.worker) ||
          (waits && ucp.request_check_status(flush) == UCS_INPROGRESS)) &&
         clock_ns() < deadline)
    continue;
  if (waits) ucp.request_free(flush);
}

void worker_hide_sockets(void) {
  if (state.context.has_events) ucx_sockets_hide(state.events);
}

const ucx_context_t *worker_context(void) { return &state.context; }

void worker_close(void) {
  ucx_sockets_forget();
  for (int i = 0; state.addresses && i <= node.npes; i++)
    if (state.endpoints[i]) close_endpoint(state.endpoints[i]);
  if (state.addresses) finish_closing();
  if (state.own_address) ucp.worker_release_address(state.worker, state.own_address);
  if (state.worker) ucp.worker_destroy(state.worker);
  if (state.context.handle) ucp.cleanup(state.context.handle);
  free(state.endpoints);
  free(state.addresses);
  memset(&state, 0, sizeof state);
}

bool worker_is_halted(void) { return atomic_load_explicit(&is_halted, memory_order_acquire); }

ucp_worker_h worker_lock(void) {
  pthread_mutex_lock(&lock);
  if (!worker_is_halted()) return state.worker;
  pthread_mutex_unlock(&lock);
  if (!os_thread_is_ours()) node.progress.leave_if_ending();
  while (!has_halted) pause();
  node.progress.leave_if_ending();
  log_line("exit", "other PEs are out of reach this late in the exit; call shmem_finalize earlier");
  fflush(NULL);
  _exit(1);
}

void worker_unlock(void) { pthread_mutex_unlock(&lock); }

/* UCX's destructors are about to run. The wait is short, since a signal handler may have called
 * exit on the thread that holds the lock. */
void worker_halt(void) {
  struct timespec deadline;
  has_halted = true;
  atomic_store_explicit(&is_halted, true, memory_order_release);
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec++;
  if (pthread_mutex_timedlock(&lock, &deadline) == 0) pthread_mutex_unlock(&lock);
}

void worker_wake(void) {
  if (!worker_is_halted()) ucp.worker_signal(state.worker);
}

/* The sleeper's descriptor says nothing of work that another thread has taken in or left over. */
static void wake_sleeper(void) {
  if (state.is_armed) ucp.worker_signal(state.worker);
  state.is_armed = false;
}

void worker_progress(void) {
  if (ucp.worker_progress(state.worker)) wake_sleeper();
}

void worker_sleep_and_unlock(uint64_t duration_ns) {
  bool sleeps = !ucp.worker_progress(state.worker) && ucp.worker_arm(state.worker) == UCS_OK;
  state.is_armed = sleeps;
  worker_unlock();
  if (!sleeps) return;
  struct timespec span = timespec_of(duration_ns);
  ppoll(&(struct pollfd){state.events, POLLIN}, 1, &span, NULL);
  worker_lock();
  state.is_armed = false;
  worker_unlock();
}

static void record_loss(int pe, ucs_status_t status) {
  if (state.loss) return;
  state.loss = status;
  state.lost_pe = pe;
}

int worker_lost_pe(void) {
  worker_lock();
  int pe = state.loss ? state.lost_pe : -1;
  if (state.loss)
    note_cause("PE %d has died or is out of reach (UCX: %s)", pe, ucp.status_string(state.loss));
  worker_unlock();
  return pe;
}

static void on_error(void *pe, ucp_ep_h endpoint, ucs_status_t status) {
  (void)endpoint;
  record_loss((int)(intptr_t)pe, status);
}

/* Asking UCX to report failures rules out its shared memory. A job on one node need not ask, since
 * its PEs watch each other. */
static ucp_ep_h connect_to(int pe) {
  ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS};
  if (node_is_whole_job()) {
    params.address = (const ucp_address_t *)node_pe_control(pe)->network_address;
  } else {
    params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    params.address = (const ucp_address_t *)(state.addresses + (size_t)pe * state.address_size);
    params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    params.err_handler = (ucp_err_handler_t){on_error, (void *)(intptr_t)pe};
  }
  ucp_ep_h endpoint;
  ucs_status_t status = ucp.ep_create(state.worker, &params, &endpoint);
  if (status) record_loss(pe, status);
  wake_sleeper();
  return status ? NULL : endpoint;
}

static ucp_ep_h endpoint_at(int index, int pe) {
  if (!state.endpoints[index]) state.endpoints[index] = connect_to(pe);
  return state.endpoints[index];
}

ucp_ep_h worker_endpoint(int pe) { return endpoint_at(pe, pe); }
ucp_ep_h worker_spare_endpoint(int pe) { return endpoint_at(node.npes, pe); }

net_transfer_t worker_track(ucs_status_ptr_t result, int pe) {
  if (UCS_PTR_IS_ERR(result)) record_loss(pe, UCS_PTR_STATUS(result));
  if (UCS_PTR_IS_PTR(result)) {
    *(int *)result = pe;
    wake_sleeper();
  }
  return (net_transfer_t){result};
}

bool worker_reap(net_transfer_t *transfer) {
  if (!UCS_PTR_IS_PTR(transfer->request)) return !transfer->request;
  ucs_status_t status = ucp.request_check_status(transfer->request);
  if (status == UCS_INPROGRESS) return false;
  if (status) record_loss(*(const int *)transfer->request, status);
  ucp.request_free(transfer->request);
  transfer->request = UCS_STATUS_PTR(status);
  return !status;
}
