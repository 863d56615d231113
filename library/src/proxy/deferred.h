/* Requests whose replies come later, so that the proxy serves other kernels meanwhile: large puts
 * to other nodes, and quiets behind the host's _nbi calls. Only the proxy calls these. */
#ifndef PROXY_DEFERRED_H
#define PROXY_DEFERRED_H

#include <slabshmem/abi/job.h>
#include <stdbool.h>

/* Starts a request that stands for these tickets, or returns false if it is to be served at once.
 */
bool deferred_start(const char *routine, const shmemi_request_t *request, const uint64_t *tickets,
                    size_t count);

/* Gives a ticket that needs only its reply now, or returns false. */
bool deferred_take(const char *routine, uint64_t *ticket);

/* Whether there is any. */
bool deferred_exist(void);

#endif
