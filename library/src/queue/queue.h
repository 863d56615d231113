/* Staged copies: small ones are packed into batches, and large ones are cut into chunks. */
#ifndef QUEUE_QUEUE_H
#define QUEUE_QUEUE_H

#include "copy/ring.h"

typedef struct shmemi_queue queue_t;

typedef struct {
  char *address;
  engine_t engine;
} endpoint_t;

/* Calls that return int give a status and leave a cause. */
int queue_create(void *stream, bool is_internal, queue_t **made);
void queue_destroy(queue_t *queue);

/* remote is symmetric, or device memory of the caller's own. buffer is host memory. */
int queue_put(queue_t *queue, void *remote, const void *buffer, size_t size, int pe);
int queue_get(queue_t *queue, void *buffer, const void *remote, size_t size, int pe);

/* A put that is neither packed nor held back. */
void queue_send(queue_t *queue, endpoint_t remote, const void *buffer, size_t size);

int queue_flush(queue_t *queue);
int queue_wait(queue_t *queue);

/* Completes the copies of the program's queues before the heaps go away, and adds to the report. */
void queues_drain(void);

#endif
