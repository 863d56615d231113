/* Notices a PE that is silent, or a link that stays cut, which TCP would retry for a quarter of an
 * hour. Each PE sends heartbeats to the next, and every cut between nodes crosses that ring. */
#ifndef NETWORK_HEARTBEAT_H
#define NETWORK_HEARTBEAT_H

#include "bootstrap/network.h"

/* ROCSHMEM_PEER_TIMEOUT, in seconds. */
double heartbeat_timeout(void);

/* Sends the first beat, which connects to the next PE. */
void heartbeat_start(net_transfer_t (*send)(int pe, int tag, const void *bytes, size_t size));

/* Sends a beat if one is due. Returns the previous PE, with a cause, once that has been silent for
 * the timeout, and otherwise -1. It is called many times a second. */
int heartbeat_check(void);

/* Collective. Tells the next PE that no more beats will come, and takes the last ones of the
 * previous PE. It does nothing unless the beats have started. */
void heartbeat_part(void);
/* Ends them without a word. No thread may be checking. */
void heartbeat_stop(void);

#endif
