/* The receiving end of the message protocol. It keeps each sender's operations in order, and never
 * waits for the GPU or for a large transfer. */
#ifndef MESSAGES_SERVER_H
#define MESSAGES_SERVER_H

#include <stdbool.h>

/* False leaves a cause. server_close follows in either case. */
bool server_open(void);
void server_close(void);

/* Serves one packet, and what the GPU or the network has finished, unless another thread is
 * serving. Returns whether there was any. */
bool server_poll(void);

/* Whether operations wait for either. They go on only while some thread polls. */
bool server_has_work(void);

/* Whether some thread is serving now. */
bool server_is_busy(void);

#endif
