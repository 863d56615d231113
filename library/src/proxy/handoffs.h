/* The collectives that kernels hand to the host. Each runs on a thread of its own, so it holds up
 * neither other requests nor the call of another team, which other PEs may have begun first. */
#ifndef PROXY_HANDOFFS_H
#define PROXY_HANDOFFS_H

#include <slabshmem/collectives/arguments.h>

void handoffs_open(shmemi_mailbox_t *mailbox);
/* Once no kernel runs any more. */
void handoffs_close(void);

/* For the proxy. Returns the number of the handoff at which the kernel is to wait. */
uint64_t handoffs_start(const shmemi_handed_call_t *call);

#endif
