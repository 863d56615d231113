/* Ends a job in which some PEs have exited or are finalizing, and all others wait for a word, a
 * lock or a barrier that nobody is left to give them. */
#ifndef JOB_DEADLOCK_H
#define JOB_DEADLOCK_H

/* Call once a job has started. Its long waits then look for a deadlock. */
void deadlock_watch(void);

#endif
