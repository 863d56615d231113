/* The sending end of the message protocol, for places that are not mapped here. Operations on one
 * PE take effect in order. Buffers are memory that the CPU reaches. */
#ifndef MESSAGES_CLIENT_H
#define MESSAGES_CLIENT_H

#include "bootstrap/node.h"
#include "route/route.h"

/* Opens the job's network on this PE, unless it is open. Returns a status. */
int remote_open(void);
/* Once no PE sends requests any more: stops serving them. Collective if the job spans nodes. */
void remote_disconnect(void);
/* Not collective. Frees what remote_open has made. */
void remote_close(void);

/* The source has been read when this returns. */
void remote_put(place_t place, const void *source, size_t size);
/* Unless it waits, the data may come as late as the next remote_quiet. */
void remote_get(place_t place, void *dest, size_t size, bool waits);

uint64_t remote_fetch(place_t place, atomic_t atomic);
void remote_post(place_t place, atomic_t atomic);

void remote_quiet(void);

pe_state_t remote_state(int pe);
uint64_t remote_stall(int pe);

#endif
