#include "proxy/proxy.h"

#include "base/config.h"
#include "base/log.h"
#include "base/system/os.h"
#include "base/wait.h"
#include "bootstrap/node.h"
#include "gpu/own_gpu.h"
#include "process/ending.h"
#include "proxy/deferred.h"
#include "proxy/handoffs.h"
#include "proxy/requests.h"
#include "rma/rma.h"

/* Mapped here and registered, so that it outlasts the GPU's runtime when the program just exits. */
static shmemi_mailbox_t *mailbox;
static bool is_registered, is_running;
static pthread_t thread;
static atomic_bool is_stopping;
static _Atomic uint64_t served;

/* For failures that no request is to blame for, and for waits. */
static const char ANY_ROUTINE[] = "a call in a kernel";

static shmemi_mail_t *mail_of(uint64_t ticket) {
  return &mailbox->mails[ticket % SHMEMI_MAILBOX_REQUESTS];
}

static const shmemi_request_t *request_of(uint64_t ticket) { return &mail_of(ticket)->request; }

static uint32_t turn_of(uint64_t ticket, int step) {
  return (uint32_t)(ticket / SHMEMI_MAILBOX_REQUESTS) * SHMEMI_TURNS + (uint32_t)step;
}

static bool is_sent(uint64_t ticket) {
  return __atomic_load_n(&mail_of(ticket)->turn, __ATOMIC_ACQUIRE) ==
         turn_of(ticket, SHMEMI_TURN_SENT);
}

static bool is_named(void) { return __atomic_load_n(&mailbox->is_named, __ATOMIC_ACQUIRE); }

static void reply(uint64_t ticket, uint64_t value) {
  shmemi_mail_t *mail = mail_of(ticket);
  mail->request.atomic.value = value;
  __atomic_store_n(&mail->turn,
                   turn_of(ticket, mail->request.waits ? SHMEMI_TURN_REPLIED : SHMEMI_TURNS),
                   __ATOMIC_RELEASE);
}

/* Asks for the routine's name, and ends the job. The kernel may have died of another fault. */
static void refuse(uint64_t ticket) {
  const uint64_t patience_ns = 5000000000;
  shmemi_mail_t *mail = mail_of(ticket);
  uint64_t deadline_ns = mail->request.waits ? clock_ns() + patience_ns : 0;
  __atomic_store_n(&mail->turn, turn_of(ticket, SHMEMI_TURN_REPLIED) + SHMEMI_TURN_REFUSED,
                   __ATOMIC_RELEASE);
  for (waiter_t waiter = {&node.progress, .is_local = true};
       !is_named() && clock_ns() < deadline_ns;)
    wait_step(&waiter);
  job_fail(is_named() ? mailbox->refused_routine : ANY_ROUTINE, "%s", failure_cause());
}

/* Requests whose threads are all waiting have no order among themselves. */
static bool may_be_joined(const shmemi_request_t *request) {
  return request->waits && (request->kind == SHMEMI_ASK_PUT_DIRECT ||
                            request->kind == SHMEMI_ASK_PUT || request->kind == SHMEMI_ASK_GET);
}

static bool is_like(uint64_t ticket, const shmemi_request_t *first) {
  const shmemi_request_t *request = request_of(ticket);
  return is_sent(ticket) && request->kind == first->kind && request->waits &&
         request_is_valid(request, NULL);
}

static int compare_targets(const void *a, const void *b) {
  const shmemi_request_t *first = request_of(*(const uint64_t *)a);
  const shmemi_request_t *second = request_of(*(const uint64_t *)b);
  if (first->pe != second->pe) return first->pe < second->pe ? -1 : 1;
  return (first->address > second->address) - (first->address < second->address);
}

static bool share_a_segment(const void *a, const void *b) {
  const segment_t *segment = segment_find(a);
  return segment && segment_holds(segment, b);
}

/* Whether one copy goes on where another ends. Checked accesses must each lie in one block. */
static bool continues(const shmemi_request_t *copy, const shmemi_request_t *next) {
  if (config.check || next->pe != copy->pe || next->address != copy->address + copy->size ||
      !share_a_segment(copy->address, next->address))
    return false;
  return copy->kind != SHMEMI_ASK_PUT_DIRECT ||
         (next->atomic.value == copy->atomic.value + copy->size &&
          share_a_segment(request_buffer(copy), request_buffer(next)));
}

/* Serves the requests with these tickets as one copy, which spans them all. */
static void serve_as_one(const shmemi_request_t *copy, const uint64_t *tickets, size_t count) {
  static char joined[SHMEMI_MAILBOX_REQUESTS * SHMEMI_REQUEST_BYTES];
  if (deferred_start(ANY_ROUTINE, copy, tickets, count)) return;
  for (size_t i = 0; copy->kind == SHMEMI_ASK_PUT && i < count; i++) {
    const shmemi_mail_t *mail = mail_of(tickets[i]);
    memcpy(joined + (mail->request.address - copy->address), mail->payload, mail->request.size);
  }
  request_serve(ANY_ROUTINE, copy, joined);
  for (size_t i = 0; i < count; i++) {
    shmemi_mail_t *mail = mail_of(tickets[i]);
    if (copy->kind == SHMEMI_ASK_GET)
      memcpy(mail->payload, joined + (mail->request.address - copy->address), mail->request.size);
    reply(tickets[i], 0);
  }
}

/* A grid's threads often copy adjacent pieces, which travel faster as one. Returns how many
 * requests it has served. */
static uint64_t serve_copies(uint64_t first) {
  uint64_t tickets[SHMEMI_MAILBOX_REQUESTS] = {first};
  size_t count = 1;
  for (; count < SHMEMI_MAILBOX_REQUESTS && is_like(first + count, request_of(first)); count++)
    tickets[count] = first + count;
  qsort(tickets, count, sizeof *tickets, compare_targets);
  for (size_t start = 0, end = 0; start < count; start = end) {
    shmemi_request_t copy = *request_of(tickets[end++]);
    for (; end < count && continues(&copy, request_of(tickets[end])); end++)
      copy.size += request_of(tickets[end])->size;
    serve_as_one(&copy, tickets + start, end - start);
  }
  return count;
}

/* Returns how many requests it has served, from this one on. */
static uint64_t serve_requests(uint64_t ticket) {
  shmemi_mail_t *mail = mail_of(ticket);
  if (!request_is_valid(&mail->request, mail->payload)) refuse(ticket);
  if (may_be_joined(&mail->request)) return serve_copies(ticket);
  if (!deferred_start(ANY_ROUTINE, &mail->request, &ticket, 1))
    reply(ticket, request_serve(ANY_ROUTINE, &mail->request, mail->payload));
  return 1;
}

static uint64_t next_ticket(void) { return atomic_load_explicit(&served, memory_order_acquire); }

static waiter_t new_waiter(void) {
  return deferred_exist() ? (waiter_t){&node.progress, WAITS_FOR("its puts to other nodes")}
                          : (waiter_t){&node.progress};
}

static void *serve(void *unused) {
  wait_mark_background();
  wait_set_routine(ANY_ROUTINE);
  copy_mark_proxy();
  for (waiter_t waiter = {&node.progress};
       !atomic_load_explicit(&is_stopping, memory_order_relaxed);) {
    uint64_t ticket = next_ticket();
    uint64_t finished;
    if (deferred_take(ANY_ROUTINE, &finished)) {
      reply(finished, 0);
      waiter = new_waiter();
    } else if (is_sent(ticket)) {
      atomic_store_explicit(&served, ticket + serve_requests(ticket), memory_order_release);
      waiter = new_waiter();
    } else {
      wait_step(&waiter);
    }
  }
  return unused;
}

/* A finished kernel's requests may lie behind a ticket that a running one has not yet used. */
static void await_requests(void) {
  uint64_t first = next_ticket();
  uint64_t end = first + SHMEMI_MAILBOX_REQUESTS;
  while (end > first && !is_sent(end - 1)) end--;
  for (waiter_t waiter = {&node.progress, WAITS_FOR("the requests of its kernels")};
       next_ticket() < end;)
    wait_step(&waiter);
}

int proxy_start(shmemi_mailbox_t **made) {
  mailbox = os_map_private(sizeof *mailbox);
  if (!mailbox) return SHMEMX_ERR_NO_MEMORY;
  int status = gpu_register(&own_gpu, mailbox, sizeof *mailbox);
  is_registered = !status;
  if (!status) status = gpu_registered_address(&own_gpu, mailbox, (void **)made);
  if (status) return status;
  handoffs_open(mailbox);
  atomic_store_explicit(&served, 0, memory_order_relaxed);
  atomic_store_explicit(&is_stopping, false, memory_order_relaxed);
  is_running = os_thread(&thread, "proxy", serve, NULL);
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
  handoffs_close();
  if (is_registered) gpu_unregister(&own_gpu, mailbox);
  os_unmap(mailbox, sizeof *mailbox);
  mailbox = NULL;
  is_running = is_registered = false;
}
