/* Packets as UCX's active messages. */
#ifndef NETWORK_UCX_PACKETS_H
#define NETWORK_UCX_PACKETS_H

#include "bootstrap/network.h"

/* After worker_open. Returns a status. */
int ucx_packets_open(void);
/* Before worker_close, even if the above has failed or was never called. */
void ucx_packets_close(void);

/* These are operations of network_t. */
net_transfer_t ucx_send_packet(channel_t channel, int pe, void *bytes, size_t size,
                               bool wants_receipt);
bool ucx_take_packet(bool only_replies, packet_t *packet);
void ucx_release_packet(channel_t channel);
void ucx_sleep(uint64_t duration_ns);

#endif
