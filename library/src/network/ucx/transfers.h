/* The network's transfers as UCX's tagged messages. For large ones UCX uses its rendezvous, and
 * with it RDMA where the hardware has it. These are operations of network_t, and take the lock. */
#ifndef NETWORK_UCX_TRANSFERS_H
#define NETWORK_UCX_TRANSFERS_H

#include "bootstrap/network.h"

/* The back end's own tags. A receipt's tag is its packet's channel. */
enum { TAG_DISCONNECT = CHANNELS, TAG_HEARTBEAT };

net_transfer_t ucx_send(int pe, int tag, const void *bytes, size_t size);
net_transfer_t ucx_receive(int pe, int tag, void *bytes, size_t size);
bool ucx_is_done(net_transfer_t *transfer);
void ucx_abandon(net_transfer_t *transfer);
int ucx_find_sender(int tag);

/* An empty message that does not queue behind other traffic. It always goes to the same PE. */
net_transfer_t ucx_signal_aside(int pe, int tag);

#endif
