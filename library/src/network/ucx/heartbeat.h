/* Notices a link that stays cut, which TCP would retry for a quarter of an hour. Each PE sends
 * heartbeats to the next, and every cut between nodes crosses that ring. For one thread at a time.
 */
#ifndef NETWORK_UCX_HEARTBEAT_H
#define NETWORK_UCX_HEARTBEAT_H

/* Sends the first beat, which connects to the next PE. */
void heartbeat_start(void);
/* Does nothing unless it has started. */
void heartbeat_stop(void);

/* Sends a beat if one is due. Returns the previous PE, with a cause, once that has been silent for
 * ROCSHMEM_PEER_TIMEOUT, and otherwise -1. It is called many times a second. */
int heartbeat_check(void);

#endif
