/* The sending end of the message protocol, for places that are not mapped here. A call that waits
 * takes effect before later ones on the same PE, but for one-sided puts among themselves. One that
 * does not wait returns at once, and is in order after transfers_await. */
#ifndef MESSAGES_CLIENT_H
#define MESSAGES_CLIENT_H

#include "bootstrap/node.h"
#include "messages/unsettled.h"

/* Opens the job's network on this PE, unless it is open. Returns a status. */
int remote_open(void);
/* Once no PE sends requests any more: stops serving them. Collective if the job spans nodes. */
void remote_disconnect(void);
/* Not collective. Frees what remote_open has made. */
void remote_close(void);

/* Whether the calls below take this buffer. The threads that move it on must stay out of the
 * program's CUDA context, so they take no device memory that is tied to that. */
static inline bool remote_takes(const void *buffer, gpu_memory_t memory) {
  return memory != GPU_DEVICE || (owner_of(buffer) == COPY_HEAP && copy_server_copier());
}

/* Unless they wait, they may use the buffer as late as the next remote_quiet. */
void remote_put(place_t place, const void *source, size_t size, gpu_memory_t memory, bool waits);
void remote_get(place_t place, void *dest, size_t size, gpu_memory_t memory, bool waits);
void remote_fetch(place_t place, atomic_t atomic, void *before, gpu_memory_t memory, bool waits);

/* Unless it waits, it follows even the puts to that PE that have not waited. */
void remote_post(place_t place, atomic_t atomic, bool waits);

void remote_quiet(void);

pe_state_t remote_state(int pe);
uint64_t remote_stall(int pe);

#endif
