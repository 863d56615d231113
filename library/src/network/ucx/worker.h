/* This PE's UCX worker, its endpoints to other PEs, and the lock over them. */
#ifndef NETWORK_UCX_WORKER_H
#define NETWORK_UCX_WORKER_H

#include "bootstrap/network.h"
#include "network/ucx/context.h"

/* These two return a status. worker_close follows worker_open in either case. */
int worker_open(void);
/* Collective over the job: gives each PE the addresses of all. */
int worker_exchange_addresses(void);
/* Once the ring of heartbeats is connected. */
void worker_hide_sockets(void);
void worker_close(void);

const ucx_context_t *worker_context(void);

/* Does not return once the worker is halted. */
ucp_worker_h worker_lock(void);
void worker_unlock(void);

void worker_halt(void);
bool worker_is_halted(void);
void worker_wake(void);
/* The first PE whose endpoint or transfer has failed, with a cause, or -1. */
int worker_lost_pe(void);

/* The rest needs the lock. */

void worker_progress(void);
/* Gives the lock up, and returns when there may be traffic, or after the duration. */
void worker_sleep_and_unlock(uint64_t duration_ns);

/* Connects at first use. Returns NULL, and counts the PE as lost, if there is no way to it. */
ucp_ep_h worker_endpoint(int pe);
/* The same for a second endpoint, of which there is only one. */
ucp_ep_h worker_spare_endpoint(int pe);

/* Wraps what a UCX call has returned for a transfer with this PE. */
net_transfer_t worker_track(ucs_status_ptr_t result, int pe);
/* Frees a transfer that has succeeded. One that has failed is never done, and its PE is lost. */
bool worker_reap(net_transfer_t *transfer);

#endif
