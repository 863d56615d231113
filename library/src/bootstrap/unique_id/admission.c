#include "bootstrap/unique_id/admission.h"

#include <errno.h>
#include <shmemx.h>
#include <slabshmem/arch/portable.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/system/os.h"
#include "base/wait.h"
#include "bootstrap/unique_id/sockets.h"

enum {
  SPARE_CALLERS = 64,
  LINGER_NS = 1000000000 /* after a failure, so that PEs on their way learn its cause too */
};

/* A connection whose hello is not complete. */
typedef struct {
  int socket;
  size_t size;
  hello_t hello;
} caller_t;

typedef struct {
  const secrets_t *secrets;
  host_t host;
  int npes;
  int *sockets; /* by PE */
  int arrivals; /* processes that have shown the id, PE 0 among them */
  int expected; /* the highest count that any of them has passed */
  uint64_t deadline;
  uint64_t attempt;
  int status;
  caller_t *callers; /* the oldest first */
  int caller_count;
} admission_t;

bool secrets_match(const secret_t *a, const secret_t *b) {
  volatile unsigned char difference = 0;
  for (size_t i = 0; i < sizeof a->bytes; i++) difference |= a->bytes[i] ^ b->bytes[i];
  return !difference;
}

int outcome_send(int socket, int status, uint64_t deadline) {
  outcome_t outcome = {status};
  if (status) snprintf(outcome.cause, sizeof outcome.cause, "%.251s", failure_cause());
  return socket_write(socket, &outcome, sizeof outcome, deadline);
}

static void turn_away(int socket, int status) {
  outcome_send(socket, status, 0);
  close(socket);
}

static void fail(admission_t *admission, int status) {
  admission->status = status;
  admission->deadline = shmemi_min(admission->deadline, clock_ns() + LINGER_NS);
}

static int check_claim(const admission_t *admission, const hello_t *hello) {
  if (hello->npes != admission->npes)
    return fail_because(SHMEMX_ERR_INVALID, "the counts differ: PE 0 says %d PEs, and PE %d %d",
                        admission->npes, hello->pe, hello->npes);
  if (hello->pe <= 0 || hello->pe >= admission->npes || admission->sockets[hello->pe] >= 0)
    return fail_because(SHMEMX_ERR_INVALID, "two processes claim to be PE %d", hello->pe);
  return SHMEMX_SUCCESS;
}

static bool is_other_user(host_t own, host_t other) {
  return own.machine == other.machine && own.network == other.network && own.user != other.user;
}

/* Takes over the socket of a caller that holds the id. */
static void admit(admission_t *admission, int socket, const hello_t *hello) {
  welcome_t welcome = {admission->secrets->from_root, admission->attempt};
  socket_write(socket, &welcome, sizeof welcome, 0);
  if (!admission->status && is_other_user(admission->host, hello->host)) {
    turn_away(socket, fail_because(SHMEMX_ERR_INVALID, "the job belongs to another user"));
    return;
  }
  admission->arrivals++;
  if (hello->npes > admission->expected) admission->expected = hello->npes;
  int status = admission->status ? admission->status : check_claim(admission, hello);
  if (status) {
    fail(admission, status);
    turn_away(socket, status);
    return;
  }
  admission->sockets[hello->pe] = socket;
  /* PE 0 gives up a little before any other PE would, since it alone knows who is missing. */
  uint64_t margin = shmemi_min(hello->patience_ns / 8, LINGER_NS);
  admission->deadline = shmemi_min(admission->deadline, clock_ns() + hello->patience_ns - margin);
}

static bool is_for_next_attempt(const admission_t *admission, const hello_t *hello) {
  return admission->status && hello->last_attempt == admission->attempt;
}

/* Returns whether the caller is dealt with. One that has hung up is left from an earlier try. */
static bool hear(admission_t *admission, caller_t *caller, short events) {
  ssize_t got = recv(caller->socket, (char *)&caller->hello + caller->size,
                     sizeof caller->hello - caller->size, 0);
  if (got < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  if (got > 0) caller->size += (size_t)got;
  bool is_stranger = caller->size >= sizeof(secret_t) &&
                     !secrets_match(&caller->hello.secret, &admission->secrets->from_pe);
  if (got <= 0 || is_stranger || events & POLLRDHUP)
    close(caller->socket);
  else if (caller->size == sizeof caller->hello && !is_for_next_attempt(admission, &caller->hello))
    admit(admission, caller->socket, &caller->hello);
  else
    return false;
  return true;
}

/* Callers that stay silent make way for new ones, so they cannot keep a PE out. */
static void accept_caller(admission_t *admission, int listener) {
  int socket = socket_accept(listener);
  bool has_no_descriptor = socket < 0 && (errno == EMFILE || errno == ENFILE);
  if (has_no_descriptor && !admission->caller_count) {
    admission->status =
        fail_because(SHMEMX_ERR_SYSTEM, "PE 0 needs a socket for each PE; raise ulimit -n");
    admission->deadline = 0;
  } else if (has_no_descriptor || admission->caller_count == admission->npes + SPARE_CALLERS) {
    close(admission->callers[0].socket);
    memmove(admission->callers, admission->callers + 1,
            (size_t)--admission->caller_count * sizeof *admission->callers);
  }
  if (socket >= 0) admission->callers[admission->caller_count++] = (caller_t){socket};
}

/* Waits for the listener, the callers and the admitted PEs. Returns false after the deadline. */
static bool take_step(admission_t *admission, int listener, struct pollfd *polled) {
  int callers = admission->caller_count;
  int count = 0;
  for (int i = 0; i < callers; i++)
    polled[count++] = (struct pollfd){admission->callers[i].socket, POLLIN | POLLRDHUP};
  polled[count++] = (struct pollfd){listener, POLLIN};
  for (int pe = 1; !admission->status && pe < admission->npes; pe++)
    if (admission->sockets[pe] >= 0)
      polled[count++] = (struct pollfd){admission->sockets[pe], POLLRDHUP};
  if (!sockets_await(polled, count, admission->deadline)) return false;

  for (int pe = 1, i = callers + 1; i < count && !admission->status; pe++)
    if (admission->sockets[pe] >= 0 && polled[i++].revents)
      fail(admission, fail_because(SHMEMX_ERR_SYSTEM, "PE %d has left before all had come", pe));
  admission->caller_count = 0;
  for (int i = 0; i < callers; i++)
    if (!polled[i].revents || !hear(admission, &admission->callers[i], polled[i].revents))
      admission->callers[admission->caller_count++] = admission->callers[i];
  if (polled[callers].revents) accept_caller(admission, listener);
  return true;
}

static int name_missing(const admission_t *admission) {
  int first = 1;
  while (admission->sockets[first] >= 0) first++;
  int others = admission->npes - admission->arrivals - 1;
  char more[32] = "";
  if (others) snprintf(more, sizeof more, " and %d more", others);
  return fail_because(SHMEMX_ERR_SYSTEM,
                      "timed out: PE %d%s never came; see ROCSHMEM_BOOTSTRAP_TIMEOUT", first, more);
}

int admit_pes(int listener, const secrets_t *secrets, int *sockets, int npes, uint64_t deadline) {
  size_t most_callers = (size_t)npes + SPARE_CALLERS;
  admission_t admission = {secrets, host_identify(), npes, sockets, 1, npes, deadline, clock_ns()};
  admission.callers = os_calloc(most_callers, sizeof *admission.callers);
  struct pollfd *polled = os_calloc(most_callers + (size_t)npes, sizeof *polled);
  if (admission.callers && polled) {
    while (admission.arrivals < admission.expected && take_step(&admission, listener, polled)) {
    }
    if (!admission.status && admission.arrivals < npes) admission.status = name_missing(&admission);
    for (int i = 0; i < admission.caller_count; i++) close(admission.callers[i].socket);
  } else {
    admission.status = SHMEMX_ERR_NO_MEMORY;
  }
  free(admission.callers);
  free(polled);
  return admission.status;
}
