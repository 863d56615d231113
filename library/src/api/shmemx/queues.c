/* Staged copies. */
#include "api/entry.h"
#include "queue/queue.h"

static int refuse_null(const char *routine) {
  return log_failure(routine, fail_because(SHMEMX_ERR_INVALID, "the queue is NULL"));
}

int shmemx_queue_create(void *stream, shmemx_queue_t *queue) {
  require_initialized(__func__);
  if (!queue) return refuse_null(__func__);
  *queue = NULL;
  return log_failure(__func__, queue_create(stream, queue));
}

int shmemx_queue_put(shmemx_queue_t queue, void *dest, const void *source, size_t size, int pe) {
  if (!queue) return refuse_null(__func__);
  COPY_RANGE(__func__, size, pe);
  apply_own_batches();
  return size ? log_failure(__func__, queue_put(queue, dest, source, size, pe)) : SHMEMX_SUCCESS;
}

int shmemx_queue_get(shmemx_queue_t queue, void *dest, const void *source, size_t size, int pe) {
  if (!queue) return refuse_null(__func__);
  COPY_RANGE(__func__, size, pe);
  apply_own_batches();
  return size ? log_failure(__func__, queue_get(queue, dest, source, size, pe)) : SHMEMX_SUCCESS;
}

int shmemx_queue_flush(shmemx_queue_t queue) {
  return queue ? log_failure(__func__, queue_flush(queue)) : refuse_null(__func__);
}

int shmemx_queue_wait(shmemx_queue_t queue) {
  RANGE(__func__, 0);
  return queue ? log_failure(__func__, queue_wait(queue)) : refuse_null(__func__);
}

void shmemx_queue_destroy(shmemx_queue_t queue) {
  if (queue) queue_destroy(queue);
}
