/* How PE 0 lets the other PEs into a job that starts from a unique id.
 *
 * A PE connects and sends a hello_t. If that begins with the id's first key, PE 0 answers with the
 * second, so each end knows that the other holds the id. Anything else is dropped unread.
 *
 * After a failure PE 0 lingers, to tell the cause to PEs that are on their way. One that has heard
 * it and calls again gets no answer. Its connection closes at the end, and it connects once more.
 */
#ifndef BOOTSTRAP_UNIQUE_ID_ADMISSION_H
#define BOOTSTRAP_UNIQUE_ID_ADMISSION_H

#include <stdbool.h>

#include "bootstrap/host.h"

typedef struct {
  unsigned char bytes[16];
} secret_t;

typedef struct {
  secret_t from_pe, from_root;
} secrets_t;

typedef struct {
  secret_t secret;
  host_t host;
  int pe, npes;
  uint64_t patience_ns;  /* for how much longer it waits */
  uint64_t last_attempt; /* from the last welcome that this process got */
} hello_t;

typedef struct {
  secret_t secret;
  uint64_t attempt; /* differs each time that PE 0 tries to start */
} welcome_t;

/* PE 0 sends this once all have come, and before the result of each allgather. */
typedef struct {
  int status;
  char cause[252];
} outcome_t;

/* Takes the same time wherever they differ. */
bool secrets_match(const secret_t *a, const secret_t *b);

/* Sends a status, and after a failure this thread's cause. Returns 0 or an errno value. */
int outcome_send(int socket, int status, uint64_t deadline);

/* Fills sockets[1] to sockets[npes - 1], which start as -1, and returns a status. The caller sends
 * the outcome to those that are filled, and closes them. */
int admit_pes(int listener, const secrets_t *secrets, int *sockets, int npes, uint64_t deadline);

#endif
