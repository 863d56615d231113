#include "bootstrap/fd_passing.h"

#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/log.h"
#include "base/wait.h"
#include "bootstrap/node.h"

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
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Parcels that came before their turn, or for another thread. */
static fd_message_t early[MOST_EARLY_MESSAGES];
static int early_count;

bool fd_passing_open(fd_address_t *own) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  socklen_t length = sizeof address;
  int on = 1;
  own_socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  /* Binding without a name makes the kernel choose an abstract one. */
  if (own_socket < 0 || setsockopt(own_socket, SOL_SOCKET, SO_PASSCRED, &on, sizeof on) != 0 ||
      bind(own_socket, (struct sockaddr *)&address, sizeof address.sun_family) != 0 ||
      getsockname(own_socket, (struct sockaddr *)&address, &length) != 0)
    return fail_because(false, "cannot open a socket: %s; see ulimit -n", strerror(errno));
  own->length = length;
  memcpy(own->name, address.sun_path, sizeof own->name);
  return true;
}

/* Takes one parcel off the socket, and drops it if another user sent it. Needs the lock. */
static bool collect_one(void) {
  fd_message_t parcel = {.file = -1};
  control_t control;
  struct iovec body = {&parcel.tag, sizeof parcel.tag};
  struct msghdr message = {
      .msg_iov = &body, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  if (early_count == MOST_EARLY_MESSAGES || recvmsg(own_socket, &message, MSG_CMSG_CLOEXEC) < 0)
    return false;

  struct ucred sender = {.uid = (uid_t)-1};
  for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part; part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_type == SCM_CREDENTIALS) memcpy(&sender, CMSG_DATA(part), sizeof sender);
    for (size_t at = 0; part->cmsg_type == SCM_RIGHTS && CMSG_LEN(at) < part->cmsg_len;
         at += sizeof(int)) {
      if (parcel.file >= 0) close(parcel.file);
      memcpy(&parcel.file, CMSG_DATA(part) + at, sizeof parcel.file);
    }
  }
  if (sender.uid == getuid())
    early[early_count++] = parcel;
  else if (parcel.file >= 0)
    close(parcel.file);
  return true;
}

static int try_send(const fd_address_t *to, uint64_t tag, int file) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  control_t control = {.header = {.cmsg_len = CMSG_LEN(sizeof file),
                                  .cmsg_level = SOL_SOCKET,
                                  .cmsg_type = SCM_RIGHTS}};
  struct iovec body = {&tag, sizeof tag};
  struct msghdr message = {
      .msg_name = &address, .msg_namelen = to->length, .msg_iov = &body, .msg_iovlen = 1};
  memcpy(address.sun_path, to->name, sizeof to->name);
  if (file >= 0) {
    memcpy(control.bytes + CMSG_LEN(0), &file, sizeof file);
    message.msg_control = &control;
    message.msg_controllen = CMSG_SPACE(sizeof file);
  }
  return sendmsg(own_socket, &message, MSG_NOSIGNAL) < 0 ? errno : 0;
}

/* A full queue clears as its PE receives, and so does the count of files on their way. If the
 * receiver has died, the launcher ends the job. */
void fd_send(const fd_address_t *to, uint64_t tag, int file) {
  waiter_t waiter = {&node.progress};
  for (int error; (error = try_send(to, tag, file)) != 0; wait_idle(&waiter)) {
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

int fd_receive(uint64_t tag) {
  int file = -1;
  for (waiter_t waiter = {&node.progress};; wait_idle(&waiter)) {
    pthread_mutex_lock(&lock);
    bool arrived = claim(tag, &file);
    pthread_mutex_unlock(&lock);
    if (arrived) break;
  }
  return file >= 0 ? file : fail_because(-1, "cannot receive another PE's memory; raise ulimit -n");
}
