#include "base/std_fds.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <slabshmem/arch/portable.h>
#include <unistd.h>

enum { STD_FDS = 3 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int reservations;
static bool has_placeholder[STD_FDS];

static void fill_closed_fds(void) {
  for (int fd = 0; fd < STD_FDS; fd++) {
    if (fcntl(fd, F_GETFD) >= 0) continue;
    int placeholder = open("/", O_PATH | O_CLOEXEC); /* takes the lowest free number */
    if (placeholder >= STD_FDS)
      close(placeholder); /* another thread took the number first */
    else if (placeholder >= 0)
      has_placeholder[placeholder] = true;
  }
}

static void close_placeholders(void) {
  for (int fd = 0; fd < STD_FDS; fd++) {
    /* The program may have replaced it with dup2. */
    if (has_placeholder[fd] && fcntl(fd, F_GETFL) == O_PATH) close(fd);
    has_placeholder[fd] = false;
  }
}

void std_fds_reserve(void) {
  int saved_errno = errno;
  pthread_mutex_lock(&lock);
  reservations++;
  fill_closed_fds();
  pthread_mutex_unlock(&lock);
  errno = saved_errno;
}

void std_fds_release(void) {
  int saved_errno = errno;
  pthread_mutex_lock(&lock);
  SHMEMI_ASSERT(reservations > 0);
  if (--reservations == 0) close_placeholders();
  pthread_mutex_unlock(&lock);
  errno = saved_errno;
}
