/* What the host does for a request from a kernel, or from a CPU thread that runs kernel code. */
#ifndef PROXY_REQUESTS_H
#define PROXY_REQUESTS_H

#include <slabshmem/abi/job.h>

/* False, with a cause, for a fault that the kernel reports or a bad PE or address. */
bool request_is_valid(const shmemi_request_t *request, const void *payload);

/* Returns the reply. A failure ends the job in the name of the routine. */
uint64_t request_serve(const char *routine, const shmemi_request_t *request, void *payload);

/* The kernel's own buffer, in a direct put or a swap. */
static inline void *request_buffer(const shmemi_request_t *request) {
  return (void *)(uintptr_t)request->atomic.value;
}

#endif
