/* The target's halves of bulk transfers. They go on while the server deals with other operations.
 * All but bulk_is_active runs under the server's lock. */
#ifndef MESSAGES_BULK_H
#define MESSAGES_BULK_H

#include "messages/operations.h"

/* False leaves a cause. bulk_close follows in either case. */
bool bulk_open(void);
void bulk_close(void);

bool bulk_has_room(void);
/* For device memory, the bytes pass through a pinned buffer, which this gives back. A get's buffer
 * holds them already. */
void bulk_start(const sender_t *sender, const op_t *op, char *address, pinned_buffer_t *pinned);

/* Ends those that the network is done with. Returns whether there were any. */
bool bulk_poll(void);
bool bulk_is_active(void);
bool bulk_is_receiving(int pe);

#endif
