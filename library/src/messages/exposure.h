/* Opens this PE's memory to one-sided calls. A chunk is registered with the network card when
 * another PE first asks for its key. A registration keeps the pages that it has found, so before
 * any of them is released, every PE that holds the key gives it back. */
#ifndef MESSAGES_EXPOSURE_H
#define MESSAGES_EXPOSURE_H

#include "messages/protocol.h"

void exposure_open(void);
/* Once no PE uses its keys any more. It does nothing unless it is open. */
void exposure_close(void);

/* The answer to a PE's OP_KEY. */
grant_t exposure_grant(int pe, const op_t *op);

#endif
