/* Packs small operations into packets, from a bounded pool. A packet is lent to a PE only while it
 * is being filled or sent. One thread at a time uses a channel's outbox. */
#ifndef MESSAGES_OUTBOX_H
#define MESSAGES_OUTBOX_H

#include "bootstrap/network.h"

/* False leaves a cause. outbox_close follows in either case. */
bool outbox_open(void);
void outbox_close(void);

/* Gives room for size bytes in the PE's packet, or NULL while all packets are in flight. */
void *outbox_reserve(channel_t channel, int pe, size_t size);
/* Sends the packets that were begun at or before this time of clock_ns. */
void outbox_flush(channel_t channel, uint64_t begun_by);
/* Any thread may ask. */
bool outbox_has_unsent(channel_t channel);

#endif
