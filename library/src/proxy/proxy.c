#include "proxy/proxy.h"

#include "base/config.h"
#include "base/log.h"
#include "base/os.h"
#include "base/wait.h"
#include "bootstrap/node.h"
#include "gpu/own_gpu.h"
#include "proxy/requests.h"
#include "rma/rma.h"

/* Mapped here and registered, so that it outlasts the GPU's runtime when the program just exits. */
static shmemi_mailbox_t *mailbox;
static bool is_registered, is_running;
static pthread_t thread;
static atomic_bool is_stopping;
static _Atomic uint64_t served;

static shmemi_request_t *request_of(uint64_t ticket) {
  return &mailbox->requests[ticket % SHMEMI_MAILBOX_REQUESTS];
}

static uint64_t turn_of(uint64_t ticket, int step) {
  return ticket / SHMEMI_MAILBOX_REQUESTS * SHMEMI_TURNS + (uint64_t)step;
}

static bool is_asked(uint64_t ticket) {
  return __atomic_load_n(&request_of(ticket)->turn, __ATOMIC_ACQUIRE) ==
         turn_of(ticket, SHMEMI_TURN_ASKED);
}

static void reply(uint64_t ticket, uint64_t value) {
  shmemi_request_t *request = request_of(ticket);
  request->question.atomic.value = value;
  __atomic_store_n(&request->turn,
                   turn_of(ticket, request->question.waits ? SHMEMI_TURN_ANSWERED : SHMEMI_TURNS),
                   __ATOMIC_RELEASE);
}

static bool is_direct_put(uint64_t ticket) {
  return is_asked(ticket) && request_of(ticket)->question.kind == SHMEMI_ASK_PUT_DIRECT;
}

static int compare_targets(const void *a, const void *b) {
  const shmemi_question_t *first = &request_of(*(const uint64_t *)a)->question;
  const shmemi_question_t *second = &request_of(*(const uint64_t *)b)->question;
  if (first->pe != second->pe) return first->pe < second->pe ? -1 : 1;
  return (first->address > second->address) - (first->address < second->address);
}

static bool share_a_segment(const void *a, const void *b) {
  const segment_t *segment = segment_find(a);
  return segment && segment_holds(segment, b);
}

/* Whether one put goes on where another ends. Checked accesses must each lie in one block. */
static bool continues(const shmemi_question_t *put, const shmemi_question_t *next) {
  return !config.check && next->pe == put->pe && next->address == put->address + put->size &&
         next->atomic.value == put->atomic.value + put->size &&
         share_a_segment(put->address, next->address) &&
         share_a_segment(question_buffer(put), question_buffer(next));
}

/* A grid's blocks often put adjacent pieces, which travel faster as one. The threads that ask are
 * all waiting, so their puts have no order among themselves. Returns how many it has served. */
static uint64_t serve_direct_puts(uint64_t first) {
  uint64_t tickets[SHMEMI_MAILBOX_REQUESTS];
  size_t count = 0;
  for (; count < SHMEMI_MAILBOX_REQUESTS && is_direct_put(first + count); count++)
    tickets[count] = first + count;
  qsort(tickets, count, sizeof *tickets, compare_targets);
  for (size_t start = 0, end = 0; start < count;) {
    const shmemi_request_t *request = request_of(tickets[end++]);
    shmemi_question_t put = request->question;
    for (; end < count && continues(&put, &request_of(tickets[end])->question); end++)
      put.size += request_of(tickets[end])->question.size;
    uint64_t value = answer_question(request->routine, &put, NULL);
    while (start < end) reply(tickets[start++], value);
  }
  return count;
}

/* Returns how many requests it has served, from this one on. */
static uint64_t serve_requests(uint64_t ticket) {
  shmemi_request_t *request = request_of(ticket);
  if (is_direct_put(ticket)) return serve_direct_puts(ticket);
  reply(ticket, answer_question(request->routine, &request->question, request->payload));
  return 1;
}

static uint64_t next_ticket(void) { return atomic_load_explicit(&served, memory_order_acquire); }

static void explain_long_wait(void) {
  if (!atomic_load_explicit(&node.control->told_of_mps, memory_order_relaxed) &&
      own_gpu_is_shared() &&
      !atomic_exchange_explicit(&node.control->told_of_mps, 1, memory_order_relaxed))
    log_line("a wait in a kernel",
             "warning: PEs share a GPU without MPS, so their kernels take turns and each wait for "
             "another PE costs milliseconds; start MPS with nvidia-cuda-mps-control -d");
}

static void *serve(void *unused) {
  wait_mark_background();
  copy_mark_proxy();
  for (waiter_t waiter = {&node.progress};
       !atomic_load_explicit(&is_stopping, memory_order_relaxed);) {
    uint64_t ticket = next_ticket();
    if (is_asked(ticket)) {
      atomic_store_explicit(&served, ticket + serve_requests(ticket), memory_order_release);
      waiter = (waiter_t){&node.progress};
    } else if (wait_step(&waiter) && shmemi_word_load_relaxed(&mailbox->has_waited_long, 8)) {
      explain_long_wait();
    }
  }
  return unused;
}

/* A finished kernel's requests may lie behind a ticket that a running one has not yet used. */
static void await_requests(void) {
  uint64_t first = next_ticket();
  uint64_t end = first + SHMEMI_MAILBOX_REQUESTS;
  while (end > first && !is_asked(end - 1)) end--;
  for (waiter_t waiter = {&node.progress}; next_ticket() < end;) wait_step(&waiter);
}

int proxy_start(shmemi_mailbox_t **made) {
  mailbox = os_map_private(sizeof *mailbox);
  if (!mailbox) return SHMEMX_ERR_NO_MEMORY;
  int status = gpu_register(&own_gpu, mailbox, sizeof *mailbox);
  is_registered = !status;
  if (!status) status = gpu_registered_address(&own_gpu, mailbox, (void **)made);
  if (status) return status;
  atomic_store_explicit(&served, 0, memory_order_relaxed);
  atomic_store_explicit(&is_stopping, false, memory_order_relaxed);
  is_running = os_thread(&thread, serve, NULL);
  if (!is_running) return SHMEMX_ERR_SYSTEM;
  /* On one node every request is waited for. */
  node.progress.await_kernel_requests = await_requests;
  if (!node_is_whole_job())
    atomic_fetch_or_explicit(&transport_pending, PENDING_KERNELS, memory_order_release);
  return SHMEMX_SUCCESS;
}

void proxy_stop(void) {
  atomic_fetch_and_explicit(&transport_pending, ~(unsigned)PENDING_KERNELS, memory_order_relaxed);
  atomic_store_explicit(&is_stopping, true, memory_order_relaxed);
  if (is_running) pthread_join(thread, NULL);
  if (is_registered) gpu_unregister(&own_gpu, mailbox);
  os_unmap(mailbox, sizeof *mailbox);
  mailbox = NULL;
  is_running = is_registered = false;
}
