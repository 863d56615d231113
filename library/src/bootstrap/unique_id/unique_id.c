/* The start from a unique id, which holds two random keys and the address at which PE 0 listens.
 * The other PEs connect to PE 0, which relays each allgather. The sockets close after the start. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/config.h"
#include "base/digest.h"
#include "base/log.h"
#include "base/parse.h"
#include "base/system/os.h"
#include "base/wait.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/unique_id/admission.h"
#include "bootstrap/unique_id/sockets.h"

enum { MOST_UNUSED_IDS = 64 };

typedef struct {
  uint64_t checksum; /* of the rest, and of the library's version */
  secrets_t secrets;
  host_t host;
  socket_address_t address;
} contents_t;

_Static_assert(sizeof(contents_t) <= sizeof(shmemx_uniqueid_t), "an id holds its contents");

/* An id that this process has made, and with which no job has started yet. */
typedef struct {
  secret_t secret;
  int socket;
  bool is_open;
} listener_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static listener_t listeners[MOST_UNUSED_IDS];

/* The start that is under way. */
static struct {
  contents_t id;
  int pe, npes;
  int *sockets; /* by PE; PE 0 has one to each other PE, and they one to it */
} start;

static uint64_t checksum_of(const shmemx_uniqueid_t *id) {
  uint64_t digest = digest_add_text(0, SLABSHMEM_VERSION);
  for (size_t i = sizeof digest; i < sizeof id->bytes; i++)
    digest = digest_add(digest, (unsigned char)id->bytes[i]);
  return digest;
}

/* shutdown also stops the copies that children have inherited. */
static void stop_listening(listener_t *listener) {
  if (!listener->is_open) return;
  shutdown(listener->socket, SHUT_RDWR);
  close(listener->socket);
  *listener = (listener_t){0};
}

/* Takes a vacant entry, or else that of an old id. */
static void keep_listener(listener_t listener) {
  static int next;
  pthread_mutex_lock(&lock);
  for (int tries = 0; tries < MOST_UNUSED_IDS && listeners[next].is_open; tries++)
    next = (next + 1) % MOST_UNUSED_IDS;
  stop_listening(&listeners[next]);
  listeners[next] = listener;
  next = (next + 1) % MOST_UNUSED_IDS;
  pthread_mutex_unlock(&lock);
}

/* Returns the socket that listens for this start's id, or -1. */
static int find_listener(bool closes_it) {
  int socket = -1;
  pthread_mutex_lock(&lock);
  for (listener_t *listener = listeners; listener < listeners + MOST_UNUSED_IDS; listener++) {
    if (!listener->is_open || !secrets_match(&listener->secret, &start.id.secrets.from_pe))
      continue;
    socket = listener->socket;
    if (closes_it) stop_listening(listener);
  }
  pthread_mutex_unlock(&lock);
  return socket;
}

int bootstrap_make_unique_id(shmemx_uniqueid_t *id) {
  /* Not through config_read, which would change the settings of a job that is running. */
  const char *setting = getenv("ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME");
  char interface[CONFIG_TEXT_BYTES] = "";
  if (setting && !parse_trim(setting, interface, sizeof interface))
    return fail_because(SHMEMX_ERR_INVALID, "ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME is too long");

  contents_t contents;
  int socket;
  memset(&contents, 0, sizeof contents);
  contents.host = host_identify();
  if (getentropy(&contents.secrets, sizeof contents.secrets) != 0)
    return fail_because(SHMEMX_ERR_SYSTEM, "the system gives no random bytes: %s", strerror(errno));
  int status = socket_listen(interface, &contents.address, &socket);
  if (status) return status;
  keep_listener((listener_t){contents.secrets.from_pe, socket, true});
  *id = (shmemx_uniqueid_t){0};
  memcpy(id, &contents, sizeof contents);
  contents.checksum = checksum_of(id);
  memcpy(id, &contents, sizeof contents);
  return SHMEMX_SUCCESS;
}

static int lose(int pe, int error) {
  if (error == ETIMEDOUT)
    return fail_because(SHMEMX_ERR_SYSTEM,
                        "timed out: PE %d does not answer; see ROCSHMEM_BOOTSTRAP_TIMEOUT", pe);
  return fail_because(SHMEMX_ERR_SYSTEM, "PE %d has left during the start: %s", pe,
                      strerror(error));
}

/* PE 0 sends its status to all, and with a success the bytes. A PE that has gone is noticed when
 * the next is read from it. */
static int announce(int status, const void *bytes, size_t size) {
  uint64_t deadline = status ? 0 : bootstrap_deadline();
  for (int pe = 1; pe < start.npes; pe++)
    if (start.sockets[pe] >= 0 && !outcome_send(start.sockets[pe], status, deadline) && !status)
      socket_write(start.sockets[pe], bytes, size, deadline);
  return status;
}

static int await_announcement(void *bytes, size_t size, uint64_t deadline) {
  outcome_t outcome;
  int error = socket_read(start.sockets[0], &outcome, sizeof outcome, deadline);
  if (!error && outcome.status)
    return fail_because(outcome.status, "%.*s", (int)sizeof outcome.cause, outcome.cause);
  if (!error) error = socket_read(start.sockets[0], bytes, size, deadline);
  return error ? lose(0, error) : SHMEMX_SUCCESS;
}

static int allgather(const void *own, void *all, size_t size) {
  uint64_t deadline = bootstrap_deadline();
  if (start.pe != 0) {
    socket_write(start.sockets[0], own, size, deadline); /* if it fails, the read tells why */
    return await_announcement(all, size * (size_t)start.npes, deadline);
  }
  int status = SHMEMX_SUCCESS;
  memcpy(all, own, size);
  for (int pe = 1; !status && pe < start.npes; pe++) {
    int error = socket_read(start.sockets[pe], (char *)all + size * (size_t)pe, size, deadline);
    if (error) status = lose(pe, error);
  }
  return announce(status, all, size * (size_t)start.npes);
}

/* After a failure the id stays valid, so that the PEs can try again with it. */
static void finish(bool has_succeeded) {
  if (has_succeeded) find_listener(true);
  for (int pe = 0; pe < start.npes; pe++)
    if (start.sockets[pe] >= 0) close(start.sockets[pe]);
  free(start.sockets);
  memset(&start, 0, sizeof start);
}

static int lead(void) {
  int listener = find_listener(false);
  int listens = 0; /* a forked copy of this process may have used the id */
  socklen_t length = sizeof listens;
  if (listener >= 0) getsockopt(listener, SOL_SOCKET, SO_ACCEPTCONN, &listens, &length);
  if (!listens)
    return fail_because(SHMEMX_ERR_INVALID,
                        "the id is stale, or another process made it; PE 0 must be the process "
                        "that called shmemx_get_uniqueid, and an id starts one job");
  return announce(
      admit_pes(listener, &start.id.secrets, start.sockets, start.npes, bootstrap_deadline()), NULL,
      0);
}

static int explain_no_connection(int error, host_t own) {
  address_text_t address = socket_address_text(&start.id.address);
  bool is_local = own.machine == start.id.host.machine && own.network == start.id.host.network;
  if (error == ECONNREFUSED && is_local)
    return fail_because(SHMEMX_ERR_INVALID,
                        "the id is stale: its job has started, or PE 0 has ended; nothing listens "
                        "at %s",
                        address.text);
  return fail_because(error == ECONNREFUSED ? SHMEMX_ERR_INVALID : SHMEMX_ERR_SYSTEM,
                      "cannot reach PE 0 at %s: %s%s", address.text, strerror(error),
                      is_local ? ""
                               : "; the id is stale, or PE 0 must name an interface that this host "
                                 "reaches in ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME");
}

/* Returns 0 or an errno value. */
static int greet(hello_t hello, welcome_t *welcome, uint64_t deadline) {
  uint64_t now = clock_ns();
  hello.patience_ns = deadline > now ? deadline - now : 0;
  int error = socket_write(start.sockets[0], &hello, sizeof hello, deadline);
  return error ? error : socket_read(start.sockets[0], welcome, sizeof *welcome, deadline);
}

/* PE 0 hangs up on callers when an attempt of its own ends, and may be about to make another. */
static int join(void) {
  enum { MOST_CALLS = 3 };
  static uint64_t last_attempt;
  uint64_t deadline = bootstrap_deadline();
  hello_t hello = {start.id.secrets.from_pe, host_identify(), start.pe, start.npes,
                   .last_attempt = last_attempt};
  welcome_t welcome = {0};
  int error = ECONNRESET;
  for (int calls = 0; calls < MOST_CALLS && error == ECONNRESET; calls++) {
    if (calls) close(start.sockets[0]);
    start.sockets[0] = socket_connect(&start.id.address, deadline);
    if (start.sockets[0] < 0) return explain_no_connection(errno, hello.host);
    error = greet(hello, &welcome, deadline);
  }
  if (error == ETIMEDOUT)
    return fail_because(SHMEMX_ERR_SYSTEM,
                        "timed out: PE 0 never came with this id; see ROCSHMEM_BOOTSTRAP_TIMEOUT");
  if (error || !secrets_match(&welcome.secret, &start.id.secrets.from_root))
    return fail_because(SHMEMX_ERR_INVALID,
                        "the id is stale, or another process is PE %d already: %s does not take it",
                        start.pe, socket_address_text(&start.id.address).text);
  last_attempt = welcome.attempt;
  return await_announcement(NULL, 0, deadline);
}

int bootstrap_open_unique_id(bootstrap_t *bootstrap, const shmemx_uniqueid_t *id, int pe,
                             int npes) {
  static const bootstrap_ops_t ops = {allgather, finish};
  if (!id) return fail_because(SHMEMX_ERR_INVALID, "the id is NULL");
  memcpy(&start.id, id, sizeof start.id);
  if (start.id.checksum != checksum_of(id))
    return fail_because(SHMEMX_ERR_INVALID,
                        "the id is wrong: it is damaged, or does not come from shmemx_get_uniqueid "
                        "of this release; pass all its %zu bytes",
                        sizeof *id);
  start.sockets = os_calloc((size_t)npes, sizeof *start.sockets);
  if (!start.sockets) return SHMEMX_ERR_NO_MEMORY;
  start.pe = pe;
  start.npes = npes;
  for (int i = 0; i < npes; i++) start.sockets[i] = -1;
  int status = pe == 0 ? lead() : join();
  if (status) finish(false);
  *bootstrap = (bootstrap_t){&ops, pe, npes};
  return status;
}
