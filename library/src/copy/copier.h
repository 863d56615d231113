/* A copier is one stream of copies between device memory and its share of the pinned pool. None of
 * its calls waits for the GPU. One thread uses it at a time. */
#ifndef COPY_COPIER_H
#define COPY_COPIER_H

#include "copy/device_atomics.h"

/* Its share is cut into buffers of two sizes, after a page for the atomics. */
enum {
  SMALL_BUFFERS = 64,
  SMALL_BUFFER_BYTES = 32 << 10,
  LARGE_BUFFERS = 4,
  LARGE_BUFFER_BYTES = 1 << 20,
  COPIER_BUFFERS = SMALL_BUFFERS + LARGE_BUFFERS,
  COPIER_HEAD_BYTES = 4096,
  COPIER_BYTES =
      COPIER_HEAD_BYTES + SMALL_BUFFERS * SMALL_BUFFER_BYTES + LARGE_BUFFERS * LARGE_BUFFER_BYTES
};

/* Copies are numbered from 1, and end in that order. */
typedef uint64_t ticket_t;

typedef struct {
  char *bytes;
  gpu_event_t event;
  ticket_t ticket; /* of its latest copy */
  bool is_taken;
} pinned_buffer_t;

typedef struct {
  const gpu_t *gpu;
  void *stream;
  pinned_buffer_t buffers[COPIER_BUFFERS];
  gpu_event_t ends[COPIER_BUFFERS]; /* of the copies under way, by ticket */
  ticket_t started, finished;
  device_atomics_t atomics; /* on a stream of their own, since they need room on the GPU */
} copier_t;

/* Calls that return int give a status. The copier starts as zeros, and copier_close also follows a
 * failure. */
int copier_open(copier_t *copier, const gpu_t *gpu, char *pinned);
void copier_close(copier_t *copier);

/* Notices the copies that have ended, up to this one. */
int copier_poll(copier_t *copier, ticket_t ticket);
static inline bool copier_has_finished(const copier_t *copier, ticket_t ticket) {
  return copier->finished >= ticket;
}

/* Gives a buffer for up to LARGE_BUFFER_BYTES, or NULL while all are in use. */
int copier_take(copier_t *copier, size_t size, pinned_buffer_t **buffer);
/* Its copy may still be under way. */
static inline void copier_give_back(pinned_buffer_t *buffer) { buffer->is_taken = false; }

/* These start a copy, and leave its ticket in the buffer. */
int copier_write(copier_t *copier, pinned_buffer_t *buffer, void *dest, size_t size);
int copier_read(copier_t *copier, pinned_buffer_t *buffer, const void *source, size_t size);

#endif
