#include "copy/copier.h"

#include <shmemx.h>

int copier_open(copier_t *copier, const gpu_t *gpu, char *pinned) {
  char *next = pinned + COPIER_HEAD_BYTES;
  copier->gpu = gpu;
  int status = gpu_stream_create(gpu, &copier->stream);
  for (int i = 0; i < COPIER_BUFFERS && !status; i++) {
    copier->buffers[i].bytes = next;
    next += i < SMALL_BUFFERS ? SMALL_BUFFER_BYTES : LARGE_BUFFER_BYTES;
    status = gpu_event_create(gpu, &copier->buffers[i].event);
  }
  return status ? status : device_atomics_open(&copier->atomics, gpu, (void *)pinned);
}

void copier_close(copier_t *copier) {
  if (!copier->gpu) return;
  device_atomics_close(&copier->atomics);
  gpu_stream_destroy(copier->gpu, copier->stream);
  for (int i = 0; i < COPIER_BUFFERS; i++) gpu_event_destroy(copier->gpu, copier->buffers[i].event);
  *copier = (copier_t){0};
}

/* Asks for that copy's end alone, which implies the ends of all before it. */
int copier_poll(copier_t *copier, ticket_t ticket) {
  if (copier_has_finished(copier, ticket)) return SHMEMX_SUCCESS;
  bool has_ended = false;
  int status = gpu_event_query(copier->gpu, copier->ends[ticket % COPIER_BUFFERS], &has_ended);
  if (has_ended) copier->finished = ticket;
  return status;
}

/* The first that is free is the likeliest to be in the cache. */
int copier_take(copier_t *copier, size_t size, pinned_buffer_t **buffer) {
  SHMEMI_ASSERT(size <= LARGE_BUFFER_BYTES);
  bool is_small = size <= SMALL_BUFFER_BYTES;
  pinned_buffer_t *end = copier->buffers + (is_small ? SMALL_BUFFERS : COPIER_BUFFERS);
  pinned_buffer_t *oldest = NULL;
  for (pinned_buffer_t *each = copier->buffers + (is_small ? 0 : SMALL_BUFFERS); each < end;
       each++) {
    if (!each->is_taken && (!oldest || each->ticket < oldest->ticket)) oldest = each;
    if (oldest && copier_has_finished(copier, oldest->ticket)) break;
  }
  int status = oldest ? copier_poll(copier, oldest->ticket) : SHMEMX_SUCCESS;
  *buffer = !status && oldest && copier_has_finished(copier, oldest->ticket) ? oldest : NULL;
  if (*buffer) oldest->is_taken = true;
  return status;
}

/* A buffer has one unfinished copy at most, so no two of those share a place in `ends`. */
static int mark_end(copier_t *copier, pinned_buffer_t *buffer, int status) {
  SHMEMI_ASSERT(buffer->is_taken && copier_has_finished(copier, buffer->ticket));
  if (status) return status;
  buffer->ticket = ++copier->started;
  copier->ends[buffer->ticket % COPIER_BUFFERS] = buffer->event;
  return gpu_event_record(copier->gpu, buffer->event, copier->stream);
}

int copier_write(copier_t *copier, pinned_buffer_t *buffer, void *dest, size_t size) {
  return mark_end(copier, buffer,
                  gpu_upload(copier->gpu, dest, buffer->bytes, size, copier->stream));
}

int copier_read(copier_t *copier, pinned_buffer_t *buffer, const void *source, size_t size) {
  return mark_end(copier, buffer,
                  gpu_copy_by_engine(copier->gpu, buffer->bytes, source, size, copier->stream));
}
