#include "gpu/job/proxy.h"

#include "base/os.h"
#include "base/wait.h"
#include "bootstrap/node.h"
#include "gpu/own_gpu.h"
#include "process/ending.h"
#include "rma/rma.h"

/* Mapped here and registered, so that it outlasts the GPU's runtime when the program just exits. */
static shmemi_mailbox_t *mailbox;
static bool is_registered, is_running;
static pthread_t thread;
static atomic_bool is_stopping;
static _Atomic uint64_t served;

uint64_t shmemi_host_answer(const char *routine, const shmemi_question_t *question, void *buffer) {
  char *address = question->address;
  switch (question->kind) {
    case SHMEMI_ASK_GET: rma_get(routine, buffer, address, question->size, question->pe); return 0;
    case SHMEMI_ASK_FETCH: return rma_atomic(routine, address, question->atomic, question->pe);
    case SHMEMI_ASK_CHECK:
      rma_locate(routine, address, question->size, question->pe, ACCESS_READ);
      return 0;
    case SHMEMI_ASK_EXIT: job_exit_for_kernel(question->pe);
    case SHMEMI_ASK_FAULT: job_fail(routine, "%s", (const char *)buffer);
    case SHMEMI_ASK_PUT: rma_put(routine, address, buffer, question->size, question->pe); break;
    case SHMEMI_ASK_POST:
      rma_atomic_nonfetching(routine, address, question->atomic, question->pe);
      break;
    case SHMEMI_ASK_QUIET: break;
  }
  if (question->waits) rma_settle(routine, ~(unsigned)PENDING_KERNELS);
  return 0;
}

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

static void answer(uint64_t ticket) {
  shmemi_request_t *request = request_of(ticket);
  request->question.atomic.value =
      shmemi_host_answer(request->routine, &request->question, request->payload);
  __atomic_store_n(&request->turn,
                   turn_of(ticket, request->question.waits ? SHMEMI_TURN_ANSWERED : SHMEMI_TURNS),
                   __ATOMIC_RELEASE);
}

static void explain_long_wait(void) {
  if (!node.control->told_of_mps && own_gpu_is_shared() &&
      !atomic_exchange(&node.control->told_of_mps, 1))
    log_line("a wait in a kernel",
             "warning: PEs share a GPU without MPS, so their kernels take turns and each wait for "
             "another PE costs milliseconds; start MPS with nvidia-cuda-mps-control -d");
}

static void *serve(void *unused) {
  wait_mark_background();
  for (waiter_t waiter = {&node.progress}; !is_stopping;) {
    if (is_asked(served)) {
      answer(served);
      served++;
      waiter = (waiter_t){&node.progress};
    } else if (wait_step(&waiter) && shmemi_word_load_relaxed(&mailbox->has_waited_long, 8)) {
      explain_long_wait();
    }
  }
  return unused;
}

/* A finished kernel's requests may lie behind a ticket that a running one has not yet used. */
static void await_requests(void) {
  uint64_t first = served;
  uint64_t end = first + SHMEMI_MAILBOX_REQUESTS;
  while (end > first && !is_asked(end - 1)) end--;
  for (waiter_t waiter = {&node.progress}; served < end;) wait_step(&waiter);
}

int proxy_start(shmemi_mailbox_t **made) {
  *made = mailbox = os_map_private(sizeof *mailbox);
  if (!mailbox) return SHMEMX_ERR_NO_MEMORY;
  int status = gpu_register(&own_gpu, mailbox, sizeof *mailbox);
  is_registered = !status;
  if (status) return status;
  served = 0;
  is_running = os_thread(&thread, serve, NULL);
  if (!is_running) return SHMEMX_ERR_SYSTEM;
  /* On one node every request is waited for. */
  node.progress.await_kernel_requests = await_requests;
  if (!node_is_whole_job()) transport_pending |= PENDING_KERNELS;
  return SHMEMX_SUCCESS;
}

void proxy_stop(void) {
  transport_pending &= ~(unsigned)PENDING_KERNELS;
  is_stopping = true;
  if (is_running) pthread_join(thread, NULL);
  if (is_registered) gpu_unregister(&own_gpu, mailbox);
  os_unmap(mailbox, sizeof *mailbox);
  mailbox = NULL;
  is_stopping = is_running = is_registered = false;
}
