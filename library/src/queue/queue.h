/* The program's queues of staged copies: their checks, their order and their lives. */
#ifndef QUEUE_QUEUE_H
#define QUEUE_QUEUE_H

#include <stddef.h>

typedef struct shmemi_queue queue_t;

/* Calls that return int give a status and leave a cause. */
int queue_create(void *stream, queue_t **made);
void queue_destroy(queue_t *queue);

/* remote is symmetric, or device memory of the caller's own. buffer is host memory. */
int queue_put(queue_t *queue, void *remote, const void *buffer, size_t size, int pe);
int queue_get(queue_t *queue, void *buffer, const void *remote, size_t size, int pe);

int queue_flush(queue_t *queue);
int queue_wait(queue_t *queue);

/* Completes the copies of the program's queues before the heaps go away, and adds to the report. */
void queues_drain(void);

#endif
