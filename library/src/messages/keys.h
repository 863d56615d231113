/* This PE's keys to other PEs' memory, one for each chunk that it has addressed. */
#ifndef MESSAGES_KEYS_H
#define MESSAGES_KEYS_H

#include "bootstrap/network.h"
#include "route/route.h"

/* Under transfers_lock, for an operation that is about to start. Without a key that goes as a
 * message, and this asks for one ahead of it. So the key is here when the operation is complete. */
bool keys_find(place_t place, net_target_t *target);

/* Takes the key out of use, and gives it, or NULL. Returns false while it is still on its way. */
bool keys_take(int pe, uint64_t segment_key, size_t offset, void **key);

void keys_close(void);

#endif
