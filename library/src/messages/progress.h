/* Keeps messages moving. A thread that waits serves them itself, which saves a switch of threads
 * for each. While none waits, a progress thread does. That one sleeps until traffic comes, or, on a
 * network that cannot wake it, ever longer while all is quiet. */
#ifndef MESSAGES_PROGRESS_H
#define MESSAGES_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>

/* Opens the job's network and starts the thread, unless that has been done. Returns a status. One
 * thread at a time calls these three. */
int progress_open(void);
/* Ends the thread. */
void progress_stop(void);
void progress_close(void);

/* Gives room in the PE's packet of requests, and holds the outbox until progress_end_request. If
 * there is no room, it waits for some or returns NULL. */
void *progress_begin_request(int pe, size_t size, bool waits);

/* An urgent request leaves at once. Others leave when their packet is full, or is 50 us old. */
void progress_end_request(bool is_urgent);
void progress_flush(void);

/* Has the progress thread look for work that the caller leaves behind. */
void progress_wake(void);

#endif
