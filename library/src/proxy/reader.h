/* Reads a running kernel's buffer for the proxy, on a thread of its own.
 *
 * While the program waits for that kernel inside cudaFree, or inside a cudaMemcpy of pageable
 * memory, CUDA holds up the copies of all other threads. The proxy must not wait with them, so it
 * gives up on a read that takes too long. One thread uses the reader. */
#ifndef PROXY_READER_H
#define PROXY_READER_H

#include <stdbool.h>
#include <stddef.h>

enum { READER_BYTES = 1 << 20 };

/* Returns a status. reader_close also follows a failure. */
int reader_open(void);
void reader_close(void);

/* Starts to read up to READER_BYTES. Returns false if it is not open, or is still held up. */
bool reader_start(const void *source, size_t size);

/* The bytes, which last until the next start but one, or NULL if they did not come in time. */
const void *reader_finish(void);

#endif
