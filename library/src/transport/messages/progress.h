/* Keeps the MPI transport moving. A thread that waits serves messages itself, which spares each a
 * hand-over. While none waits, a progress thread does, and it sleeps ever longer while all is
 * quiet. */
#ifndef TRANSPORT_MESSAGES_PROGRESS_H
#define TRANSPORT_MESSAGES_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>

/* Starts the transport, once for the process. Returns a status. */
int progress_start(void);

/* Gives room in the PE's packet of requests, and holds the outbox until progress_end_request. */
void *progress_begin_request(int pe, size_t size);

/* An urgent request leaves at once. Others leave when their packet is full, or is 50 us old. */
void progress_end_request(bool is_urgent);

#endif
