/* The buffers of a collective that travels in messages: the program's, in any memory, and the
 * library's own. */
#ifndef COLLECTIVES_BUFFER_H
#define COLLECTIVES_BUFFER_H

#include "rma/rma.h"

/* Who has made the call. */
typedef struct caller {
  const char *routine;
  /* NULL for a CPU thread. A kernel waits meanwhile, and makes the copies between its own memory
   * and the host's that CUDA could hold up. The strides are those of dest and source. */
  void (*copy)(const struct caller *caller, bool to_kernel, char *dest, const char *source,
               strides_t strides);
  /* It also carries out a reduction with SHMEMI_AS_TOTALS. */
  void (*sum)(const struct caller *caller, shmemi_reduction_t share);
  uint64_t digest;     /* of a kernel's call */
  struct shelf *shelf; /* of rooms, during the call */
} caller_t;

/* The most direct way to a buffer's bytes. */
typedef enum {
  REACH_NETWORK,
  REACH_CPU,
  REACH_DEVICE_HEAP, /* by the copy service, as is the next */
  REACH_DEVICE,
  REACH_KERNEL
} reach_t;

typedef struct {
  char *bytes;
  reach_t reach;
  const caller_t *caller;
} buffer_t;

/* The bytes from the lowest to the end of the highest of `count` elements. */
typedef struct {
  const char *start;
  size_t size;
} span_t;

static inline span_t span_of(const char *first, ptrdiff_t stride, size_t count, size_t size) {
  size_t reach = count ? (count - 1) * (stride < 0 ? -(size_t)stride : (size_t)stride) : 0;
  return (span_t){stride < 0 ? first - reach : first, count ? reach + size : 0};
}

/* Ends the job over NULL, or over a bad access to symmetric memory. */
buffer_t buffer_of(const caller_t *caller, const void *address, size_t size, access_t access);

static inline buffer_t own_buffer(const void *bytes) {
  return (buffer_t){(char *)bytes, REACH_NETWORK};
}

static inline buffer_t buffer_at(buffer_t buffer, size_t offset) {
  if (offset) buffer.bytes += offset;
  return buffer;
}

/* A near PE's copy of a symmetric buffer. Its bytes are NULL if that is out of reach. */
buffer_t buffer_on(buffer_t buffer, int pe);

/* The two are the same, or do not overlap. What is written may be under way until buffer_complete,
 * but later copies see it. */
void buffer_copy(buffer_t dest, buffer_t source, size_t size);
/* One of the two is the library's own, and has its blocks back to back. */
void buffer_copy_strided(buffer_t dest, buffer_t source, strides_t strides);
void buffer_complete(buffer_t buffer);

/* The same copy, which another of the PE's cores may make meanwhile. If this returns true,
 * parallel_copy_end must follow. */
bool buffer_copy_aside(buffer_t dest, buffer_t source, size_t size);

/* The bytes themselves if the CPU reaches them, or else a copy in room. */
const char *buffer_view(buffer_t buffer, size_t size, char *room);

/* Has the GPU make the running totals of some PEs' copies, and returns whether it could. total has
 * room for a size that is rounded up to 16. */
bool buffer_sum_on_gpu(char *total, buffer_t source, size_t size, members_t members,
                       shmemi_reducer_t reducer);

/* A room is memory of the library's own. A call takes its rooms from a shelf that it has to itself,
 * and that keeps them for a later call. These end the job if there is no memory. */
void shelf_borrow(caller_t *caller);
void shelf_return(caller_t *caller);
void *room_take(const caller_t *caller, size_t size);
void room_give_back(void *room);

/* Room until the end of the enclosing block. */
#define ROOM(name, caller, size) \
  __attribute__((cleanup(room_leave))) char *name = room_take(caller, size)
static inline void room_leave(char **room) { room_give_back(*room); }

/* At the end of the job. */
void buffers_close(void);

#endif
