/* Holds the process's other threads still for a moment. */
#ifndef PROCESS_OTHER_THREADS_H
#define PROCESS_OTHER_THREADS_H

/* Returns a status, which is SHMEMX_ERR_UNSUPPORTED if some thread does not pause. After a success
 * no other thread and no signal handler runs. The caller must then not allocate or take a lock,
 * since a paused thread may hold it. One thread at a time may call this. */
int other_threads_pause(void);

/* Follows it, even after a failure. */
void other_threads_resume(void);

#endif
