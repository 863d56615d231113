#include "bootstrap/fd_passing.h"

#include <errno.h>
#include <pthread.h>
#include <shmemx.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/log.h"
#include "base/std_fds.h"

enum { MOST_EARLY_MESSAGES = 4096 };

typedef struct {
  uint64_t tag;
  int file;
} fd_message_t;

typedef union {
  struct cmsghdr header;
  char bytes[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(sizeof(int))];
} control_t;

static int own_socket = -1;
static int probe_socket = -1; /* only ever connects, to see whether a name exists */
static const progress_t *own_progress;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Messages that came before their turn, or for another thread. */
static fd_message_t early[MOST_EARLY_MESSAGES];
static int early_count;

enum { NAME_LENGTH = offsetof(struct sockaddr_un, sun_path) + 1 + sizeof(fd_address_t) };

/* A leading zero byte makes the name abstract. */
static struct sockaddr_un name_of(const fd_address_t *address) {
  struct sockaddr_un name = {.sun_family = AF_UNIX};
  memcpy(name.sun_path + 1, address, sizeof *address);
  return name;
}

void fd_passing_close(void) {
  if (own_socket >= 0) close(own_socket);
  if (probe_socket >= 0) close(probe_socket);
  own_socket = probe_socket = -1;
  while (early_count)
    if (early[--early_count].file >= 0) close(early[early_count].file);
}

/* A child that kept the socket would make its dead parent look alive. */
static void close_in_children(void) { pthread_atfork(NULL, NULL, fd_passing_close); }

int fd_passing_open(fd_address_t *own, const progress_t *progress) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  int on = 1;
  pthread_once(&once, close_in_children);
  own_progress = progress;
  bool has_name = getentropy(own, sizeof *own) == 0;
  struct sockaddr_un name = name_of(own);
  own_socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  probe_socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (has_name && own_socket >= 0 && probe_socket >= 0 &&
      setsockopt(own_socket, SOL_SOCKET, SO_PASSCRED, &on, sizeof on) == 0 &&
      bind(own_socket, (struct sockaddr *)&name, NAME_LENGTH) == 0)
    return SHMEMX_SUCCESS;
  return fail_because(SHMEMX_ERR_SYSTEM, "cannot open a socket: %s; see ulimit -n",
                      strerror(errno));
}

bool fd_owner_is_gone(const fd_address_t *address) {
  struct sockaddr_un name = name_of(address);
  return connect(probe_socket, (struct sockaddr *)&name, NAME_LENGTH) != 0 && errno == ECONNREFUSED;
}

/* Takes one message off the socket, and drops it if another user sent it. Needs the lock. */
static bool collect_one(void) {
  fd_message_t received = {.file = -1};
  control_t control;
  struct iovec body = {&received.tag, sizeof received.tag};
  struct msghdr message = {
      .msg_iov = &body, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  if (early_count == MOST_EARLY_MESSAGES) return false;
  std_fds_reserve();
  ssize_t size = recvmsg(own_socket, &message, MSG_CMSG_CLOEXEC);
  std_fds_release();
  if (size < 0) return false;

  struct ucred sender = {.uid = (uid_t)-1};
  for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part; part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_type == SCM_CREDENTIALS) memcpy(&sender, CMSG_DATA(part), sizeof sender);
    for (size_t at = 0; part->cmsg_type == SCM_RIGHTS && CMSG_LEN(at) < part->cmsg_len;
         at += sizeof(int)) {
      if (received.file >= 0) close(received.file);
      memcpy(&received.file, CMSG_DATA(part) + at, sizeof received.file);
    }
  }
  if (sender.uid == getuid())
    early[early_count++] = received;
  else if (received.file >= 0)
    close(received.file);
  return true;
}

static int try_send(const fd_address_t *to, uint64_t tag, int file) {
  struct sockaddr_un address = name_of(to);
  control_t control = {.header = {.cmsg_len = CMSG_LEN(sizeof file),
                                  .cmsg_level = SOL_SOCKET,
                                  .cmsg_type = SCM_RIGHTS}};
  struct iovec body = {&tag, sizeof tag};
  struct msghdr message = {
      .msg_name = &address, .msg_namelen = NAME_LENGTH, .msg_iov = &body, .msg_iovlen = 1};
  if (file >= 0) {
    memcpy(control.bytes + CMSG_LEN(0), &file, sizeof file);
    message.msg_control = &control;
    message.msg_controllen = CMSG_SPACE(sizeof file);
  }
  return sendmsg(own_socket, &message, MSG_NOSIGNAL) < 0 ? errno : 0;
}

/* A full queue clears as its PE receives, and so does the count of files in flight. A receiver that
 * has died needs no message: the job is about to end. */
void fd_send(const fd_address_t *to, uint64_t tag, int file) {
  wait_set_routine("mapping memory");
  waiter_t waiter = {own_progress, WAITS_FOR("another PE of the node to take this one's memory")};
  for (int error; (error = try_send(to, tag, file)) != 0; wait_idle(&waiter)) {
    if (error == ECONNREFUSED) return;
    if (error != EAGAIN && error != ETOOMANYREFS && error != EINTR) file = -1;
    pthread_mutex_lock(&lock);
    collect_one();
    pthread_mutex_unlock(&lock);
  }
}

static bool claim(uint64_t tag, int *file) {
  for (int i = 0; i < early_count || collect_one();) {
    if (i == early_count || early[i++].tag != tag) continue;
    *file = early[i - 1].file;
    early[i - 1] = early[--early_count];
    return true;
  }
  return false;
}

int fd_receive(const fd_address_t *from, uint64_t tag) {
  int file = -1;
  wait_set_routine("mapping memory");
  for (waiter_t waiter = {own_progress, WAITS_FOR("another PE of the node to share its memory")};;
       wait_idle(&waiter)) {
    bool is_gone = from && fd_owner_is_gone(from); /* first, since it may send and then end */
    pthread_mutex_lock(&lock);
    bool arrived = claim(tag, &file);
    pthread_mutex_unlock(&lock);
    if (arrived) break;
    if (is_gone) return fail_because(-1, "another PE of this node has died");
  }
  return file >= 0 ? file : fail_because(-1, "cannot receive another PE's memory; raise ulimit -n");
}
