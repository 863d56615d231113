/* Keeps UCX's TCP connections out of this process's children. While a child holds one open, the PE
 * at its other end does not learn that this one has died. */
#ifndef NETWORK_UCX_SOCKETS_H
#define NETWORK_UCX_SOCKETS_H

/* For those that a worker's descriptor watches now, which are the ones of the ring of heartbeats.
 */
void ucx_sockets_hide(int events);
void ucx_sockets_forget(void);

#endif
