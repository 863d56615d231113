/* What the stand-ins for a GPU share: streams that run late, and memory that the CPU cannot touch.
 *
 * Work in a stream runs when a thread waits for it, or else after a delay. Only then does it read
 * its source. Device memory faults, unless some thread of the process is running as a kernel. */
#ifndef TESTS_FAKE_DEVICE_H
#define TESTS_FAKE_DEVICE_H

#include <shmem.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A thread runs as a kernel between these two. */
SHMEMI_EXPORT void fake_kernel_enter(void);
SHMEMI_EXPORT void fake_kernel_leave(void);

/* Any pointer names a stream, and a stream waits for another only by an event. */
SHMEMI_EXPORT void fake_stream_wait(const void *stream);
SHMEMI_EXPORT void fake_stream_wait_for_all(void);
/* While this is set, work runs only when a thread waits for it. */
SHMEMI_EXPORT void fake_stream_set_idle(bool is_idle);

/* The rest is for the stand-ins themselves. */

void fake_stream_copy(const void *stream, void *dest, const void *source, size_t size);
void fake_stream_fill(const void *stream, void *dest, int byte, size_t size);
/* `run` gets a copy of the argument. */
void fake_stream_call(const void *stream, void (*run)(const void *), const void *argument,
                      size_t size);
bool fake_stream_is_done(const void *stream);
void fake_stream_destroy(const void *stream);

void *fake_event_create(void);
void fake_event_destroy(void *event);
void fake_event_record(void *event, const void *stream);
bool fake_event_is_reached(void *event);
void fake_event_wait(const void *event);
void fake_stream_wait_for_event(const void *stream, const void *event);

/* Makes a shared mapping device memory, until it is unguarded. */
void fake_memory_guard(void *start, size_t size);
/* Other memory is left alone. */
void fake_memory_unguard(const void *start);
/* These reach any memory, and open none to the CPU. */
void fake_memory_copy(void *dest, const void *source, size_t size);
void fake_memory_fill(void *dest, int byte, size_t size);
void *fake_memory_reach(const void *address);

#ifdef __cplusplus
}
#endif

#endif
