/* Packets and bulk transfers between PEs. Packets of one channel from one PE arrive in order.
 *
 * Requests and replies have a channel each, with buffers of its own. A reply causes no further
 * packet, so replies always drain, and PEs that flood each other cannot deadlock. */
#ifndef TRANSPORT_MESSAGES_WIRE_H
#define TRANSPORT_MESSAGES_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { CHANNEL_REQUESTS, CHANNEL_REPLIES, CHANNELS } channel_t;

enum { PACKET_BYTES = 32 << 10 };

/* Once for the process. False leaves a cause. */
bool outbox_open(int npes);
bool inbox_open(void);

/* One thread at a time uses a channel's outbox. Gives room for size bytes in the PE's packet, or
 * NULL while all buffers are on their way. */
void *outbox_reserve(channel_t channel, int pe, size_t size);
/* Sends the packets that were begun at or before this time of clock_ns. */
void outbox_flush(channel_t channel, uint64_t begun_by);
/* Any thread may ask. */
bool outbox_has_unsent(channel_t channel);

typedef struct {
  channel_t channel;
  int pe;
  const char *bytes, *end;
} packet_t;

/* One thread at a time uses the inbox. A packet is given back before its channel is asked again. */
bool inbox_take(bool only_replies, packet_t *packet);
void inbox_give_back(channel_t channel);

/* A transfer of up to MOST_BULK_BYTES with no copy. One PE starts it and names its tag in a packet.
 * The other answers with the opposite direction, which needs nothing more of the first than MPI. */
enum { MOST_BULK_BYTES = 1 << 30 };
typedef struct {
  void *request;
  int tag;
} bulk_t;

bulk_t bulk_start(bool sends, void *bytes, size_t size, int pe);
bool bulk_is_done(bulk_t *bulk);
void bulk_answer(bool sends, void *bytes, size_t size, int pe, int tag);

#endif
