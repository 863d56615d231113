/* Hands file descriptors between the PEs of a node, over Unix sockets with abstract names. Such a
 * name vanishes with its process, which also shows whether a PE is alive. */
#ifndef BOOTSTRAP_FD_PASSING_H
#define BOOTSTRAP_FD_PASSING_H

#include <stdbool.h>
#include <stdint.h>

#include "base/wait.h"

typedef struct {
  char name[16];
} fd_address_t;

/* Returns a status. The calls below wait through progress. */
int fd_passing_open(fd_address_t *own, const progress_t *progress);
void fd_passing_close(void);

/* A file of -1 tells the receiver that there is none. The tag tells messages in flight apart. */
void fd_send(const fd_address_t *to, uint64_t tag, int file);
/* Waits for the message with this tag, and returns its file, or -1 with a cause. It gives up if the
 * owner of `from` dies. With NULL it goes on waiting, for whoever ends the job. */
int fd_receive(const fd_address_t *from, uint64_t tag);

/* Whether that PE's process has ended, or has closed its socket. */
bool fd_owner_is_gone(const fd_address_t *address);

#endif
