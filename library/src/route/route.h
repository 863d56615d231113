/* The one lookup from a symmetric address and a PE to that PE's copy, and the route to it. */
#ifndef ROUTE_ROUTE_H
#define ROUTE_ROUTE_H

#include "base/pending.h"
#include "copy/copy_once.h"
#include "copy/service.h"
#include "memory/segment/segment.h"

typedef enum {
  ROUTE_CPU,     /* host or pinned memory that is mapped here */
  ROUTE_MANAGED, /* this PE's managed memory, which both the CPU and the GPU reach */
  ROUTE_GPU,     /* device memory that is mapped here, for the copy service and for kernels */
  ROUTE_MESSAGES /* another node, another PE's managed memory, or a GPU out of reach */
} route_t;

typedef struct {
  route_t route;
  int pe;
  char *address; /* NULL on ROUTE_MESSAGES */
  const segment_t *segment;
  size_t offset;
} place_t;

typedef enum { ACCESS_NONE, ACCESS_READ, ACCESS_WRITE } access_t;

/* These return false, with a cause, for a bad request. */
bool route_check_pe(int pe);
bool route_find(const void *address, size_t size, int pe, access_t access, place_t *place);

/* The same place in this PE's own copy of a segment. */
place_t route_to_own(const segment_t *segment, size_t offset);

/* Atomics go to their PE as messages where the link between two GPUs carries none. */
route_t route_for_atomic(place_t place);

/* Whether a PE's accesses to itself take any memory of its GPU, as rocSHMEM's do. */
void route_allow_own_gpu_memory(bool is_allowed);

/* Where a buffer of the program's lies, and whose it is if that is device memory. */
gpu_memory_t gpu_kind_of(const void *address);
static inline bool gpu_holds(const void *address) { return gpu_kind_of(address) == GPU_DEVICE; }
static inline copy_owner_t owner_of(const void *address) {
  return segment_find(address) ? COPY_HEAP : COPY_PROGRAM;
}
static inline copy_owner_t place_owner(place_t place) {
  return place.segment->peers ? COPY_HEAP : COPY_PROGRAM;
}

/* Whether the network may use a buffer in place. If not, copy through one of the library's own. */
bool route_is_lendable(const void *buffer, size_t size);

#endif
