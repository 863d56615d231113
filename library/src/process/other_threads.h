/* Counts the process's other threads, and holds them still for a moment. */
#ifndef PROCESS_OTHER_THREADS_H
#define PROCESS_OTHER_THREADS_H

#include <stdbool.h>

/* Returns -1 if /proc does not tell. */
int other_threads_count(void);

/* Runs work while no other thread and no signal handler runs. work must not allocate or take a
 * lock, since a paused thread may hold it. Returns false, without running it, if some thread does
 * not pause. A paused thread's sleep or poll returns EINTR, as after any signal. */
bool other_threads_pause_for(void (*work)(void *context), void *context);

#endif
