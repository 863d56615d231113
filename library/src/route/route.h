/* Routing: turns a symmetric address and a PE into the place where that PE's copy lies. The place
 * tells whether loads and stores, the GPU's copies or only messages reach it. */
#ifndef ROUTE_ROUTE_H
#define ROUTE_ROUTE_H

#include <string.h>

#include "gpu/runtime/gpu.h"
#include "memory/region/segment.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef struct {
  char *address; /* NULL if only messages reach it */
  const segment_t *segment;
  size_t offset;
  int pe;
} place_t;

typedef enum { ACCESS_NONE, ACCESS_READ, ACCESS_WRITE } access_t;

/* These return false, with a cause, for a bad request. */
bool place_check_pe(int pe);
bool place_find(const void *address, size_t size, int pe, access_t access, place_t *place);

/* Whether a PE's accesses to itself take any memory of its GPU, as rocSHMEM's do. It needs
 * gpu_access_open. */
void place_allow_own_gpu_memory(bool is_allowed);

/* These use a place that is mapped in this process, and a buffer in host memory. They return a
 * status. */
int place_read(place_t place, void *dest, size_t size);
int place_write(place_t place, const void *source, size_t size);
int place_update(place_t place, atomic_t atomic, uint64_t *before);

/* The bits of transport_pending: where operations of this PE may still be incomplete. */
enum {
  PENDING_GPU = 1,
  PENDING_NEAR = 2, /* messages to PEs of this node, which a later store could overtake */
  PENDING_FAR = 4,
  PENDING_KERNELS = 8, /* requests that kernels have left for the host */
  PENDING_BATCHES = 16 /* a batch session is open */
};
extern atomic_uint transport_pending __attribute__((visibility("hidden")));

/* Copies a word with one store. memcpy may store it twice, and so set a flag again after its reader
 * has cleared it. */
ALWAYS_INLINE void copy_once(void *dest, const void *source, size_t size) {
  if (size == 8)
    memcpy(dest, source, 8);
  else if (size == 4)
    memcpy(dest, source, 4);
  else if (size == 2)
    memcpy(dest, source, 2);
  else if (size == 1)
    memcpy(dest, source, 1);
  else
    memmove(dest, source, size);
}

#endif
