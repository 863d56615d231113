/* The network's transfers as UCX's tagged messages. For large ones UCX uses its rendezvous.
 * These are operations of network_t, and take the lock. */
#ifndef NETWORK_UCX_TRANSFERS_H
#define NETWORK_UCX_TRANSFERS_H

#include "bootstrap/network.h"
#include "network/ucx/library.h"

/* The back end's own tags. A receipt's tag is its packet's channel. */
enum { TAG_DISCONNECT = CHANNELS };

/* Saying so spares UCX a search for the kind of memory. */
extern const ucp_request_param_t UCX_IN_HOST_MEMORY;

net_transfer_t ucx_send(int pe, int tag, const void *bytes, size_t size);
net_transfer_t ucx_receive(int pe, int tag, void *bytes, size_t size);
bool ucx_is_done(net_transfer_t *transfer);
void ucx_abandon(net_transfer_t *transfer);
int ucx_find_sender(int tag);

/* A message that does not queue behind other traffic. It always goes to the same PE. */
net_transfer_t ucx_send_aside(int pe, int tag, const void *bytes, size_t size);

#endif
