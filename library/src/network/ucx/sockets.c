#include "network/ucx/sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_SOCKETS = 64 };

static struct {
  int fd;
  ino_t inode; /* tells whether the number still means that socket */
} sockets[MOST_SOCKETS];
static atomic_int count;

static void close_in_child(void) {
  int saved_errno = errno;
  struct stat facts;
  for (int i = 0; i < count; i++)
    if (fstat(sockets[i].fd, &facts) == 0 && S_ISSOCK(facts.st_mode) &&
        facts.st_ino == sockets[i].inode)
      close(sockets[i].fd);
  count = 0;
  errno = saved_errno;
}

/* UCX does not name its sockets. But the worker's epoll set holds each transport's, which holds
 * them, and /proc lists the members of a set. */
static void hide_from(int fd) {
  static const char MEMBER[] = "tfd:";
  char line[160];
  struct stat facts;
  if (fstat(fd, &facts) == 0 && S_ISSOCK(facts.st_mode) && count < MOST_SOCKETS) {
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    sockets[count].fd = fd;
    sockets[count].inode = facts.st_ino;
    count++;
    return;
  }
  snprintf(line, sizeof line, "/proc/thread-self/fdinfo/%d", fd);
  FILE *list = fopen(line, "re");
  if (!list) return;
  while (fgets(line, sizeof line, list))
    if (strncmp(line, MEMBER, strlen(MEMBER)) == 0)
      hide_from((int)strtol(line + strlen(MEMBER), NULL, 10));
  fclose(list);
}

static void add_fork_handler(void) { pthread_atfork(NULL, NULL, close_in_child); }

void ucx_sockets_hide(int events) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, add_fork_handler);
  hide_from(events);
}

void ucx_sockets_forget(void) { count = 0; }
