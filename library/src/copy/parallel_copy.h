/* Large copies on the host: with stores that skip the cache, and on several of the PE's cores. */
#ifndef COPY_PARALLEL_COPY_H
#define COPY_PARALLEL_COPY_H

#include <stdbool.h>
#include <stddef.h>

/* The copy threads live from the first of these calls to the last. */
void parallel_copy_retain(void);
void parallel_copy_release(void);

void parallel_copy(void *dest, const void *source, size_t size);
/* The same in two steps, between which this thread is free. The first may refuse. */
bool parallel_copy_begin(void *dest, const void *source, size_t size);
void parallel_copy_end(void);

/* On this thread alone. The data is not visible to others before stream_fence. */
void stream_copy(void *dest, const void *source, size_t size);
void stream_fence(void);

#endif
