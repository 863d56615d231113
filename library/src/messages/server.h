/* The receiving end of the message protocol: applies other PEs' operations, and delivers replies.
 */
#ifndef MESSAGES_SERVER_H
#define MESSAGES_SERVER_H

#include <stdbool.h>

/* Serves one packet, unless another thread is serving. Returns whether there was one. */
bool server_poll(void);

/* Whether some thread is serving now. A large transfer keeps it for long. */
bool server_is_busy(void);

#endif
