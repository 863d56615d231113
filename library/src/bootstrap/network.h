/* What a network back end provides: packets for the message protocol, perhaps one-sided calls, and
 * tagged transfers for all else. Large puts and gets, collectives between nodes and the notice that
 * a job ends are built on those. Any thread may call any operation, unless its comment says
 * otherwise. */
#ifndef BOOTSTRAP_NETWORK_H
#define BOOTSTRAP_NETWORK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Requests and replies have a channel each, with buffers of its own. A reply causes no further
 * packet, so replies always drain, and PEs that flood each other cannot deadlock. */
typedef enum { CHANNEL_REQUESTS, CHANNEL_REPLIES, CHANNELS } channel_t;

enum {
  PACKET_BYTES = 32 << 10,
  PACKET_TRAILER_BYTES = 8, /* of those, behind the contents, for the back end's own use */
  MOST_TRANSFER_BYTES = 1 << 30
};

typedef struct {
  channel_t channel;
  int pe;
  const char *bytes, *end; /* bytes is a multiple of 8 */
} packet_t;

/* MPI promises tags up to 32767. Those below TAG_NOTICE are the back end's own. */
enum {
  TAG_NOTICE = 4,
  TAG_HEARTBEAT,
  TAG_LEAVING,
  TAG_TEXT,
  TAG_LETTER,
  FIRST_TEAM_TAG,
  FIRST_BULK_TAG = 24576
};

/* A send or receive in flight. It ends when is_done returns true, or by abandon. */
typedef struct {
  void *request;
} net_transfer_t;

/* What another PE needs to reach registered memory, as it travels. */
typedef struct {
  char bytes[496];
} net_key_t;

typedef struct {
  int pe;
  void *key; /* from import_key */
  uint64_t address;
} net_target_t;

/* Puts and gets that the target's network card serves. They have no order. */
typedef struct {
  /* Registers memory. Returns NULL if the card cannot have it. */
  void *(*expose)(void *address, size_t size, bool is_on_gpu, net_key_t *key);
  void (*withdraw)(void *registration, void *address, size_t size);
  bool (*reaches_gpu)(void);

  void *(*import_key)(int pe, const net_key_t *key); /* or NULL */
  void (*drop_key)(void *key);

  /* The bytes are host memory. A put is done once they have been read. */
  net_transfer_t (*put)(net_target_t to, void *bytes, size_t size);
  net_transfer_t (*get)(net_target_t from, void *bytes, size_t size);
  /* Is done once the earlier calls on this PE's memory are complete there. */
  net_transfer_t (*flush)(int pe);
} one_sided_t;

typedef struct {
  /* Prepares this PE to send and receive. Returns a status. */
  int (*open)(void);
  /* Collective over a job that spans nodes, after open and during the start. Returns the same
   * status on all PEs. */
  int (*connect)(void);
  /* Collective over such a job. Returns once no PE needs this one any more. */
  void (*disconnect)(void);
  void (*close)(void);
  /* Keeps all threads out of the back end while the process exits. May be NULL. */
  void (*halt)(void);
  bool (*is_halted)(void);

  /* Transfers with the same sender and tag arrive in order. A receive may have room for more. */
  net_transfer_t (*send)(int pe, int tag, const void *bytes, size_t size);
  net_transfer_t (*receive)(int pe, int tag, void *bytes, size_t size);
  /* Also moves all traffic forward. */
  bool (*is_done)(net_transfer_t *transfer);
  void (*abandon)(net_transfer_t *transfer);
  /* A PE from which a transfer with this tag is waiting to be received, or -1. */
  int (*find_sender)(int tag);

  /* Packets of one channel from one PE arrive in order. One that wants a receipt is not done until
   * it has reached its PE, which bounds what a slow PE must buffer. */
  net_transfer_t (*send_packet)(channel_t channel, int pe, void *bytes, size_t size,
                                bool wants_receipt);
  /* For one thread at a time, which releases a packet before it takes the next of that channel. */
  bool (*take_packet)(bool only_replies, packet_t *packet);
  void (*release_packet)(channel_t channel);

  /* After open. These give NULL and false where the network lacks the means, and may be NULL. */
  const one_sided_t *(*one_sided)(void);
  bool (*can_sleep)(void);

  /* For one thread. Returns when there may be traffic, after wake, or after the duration. */
  void (*sleep)(uint64_t duration_ns);
  void (*wake)(void);

  /* A PE that has died or is out of reach, with a cause, or -1. One thread calls this many times
   * a second. */
  int (*lost_pe)(void);

  /* The most that two PEs should swap at a time when they sum host buffers, or 0 for any size. */
  size_t most_in_swap;
} network_t;

#endif
