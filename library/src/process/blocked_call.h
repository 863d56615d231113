/* A signal handler makes sleep, poll and the like fail with EINTR, whatever SA_RESTART says. This
 * lets the handler of a signal that the program knows nothing of make such a call again. */
#ifndef PROCESS_BLOCKED_CALL_H
#define PROCESS_BLOCKED_CALL_H

#include <sys/types.h>
#include <ucontext.h>

/* The fields of /proc/PID/syscall. */
typedef struct {
  long number; /* negative if there is no call */
  unsigned long arguments[6], stack_pointer, program_counter;
} blocked_call_t;

/* Call just before the signal is sent. It neither allocates nor takes a lock. */
blocked_call_t blocked_call_of(pid_t thread);

/* For the end of the handler. Does nothing unless the signal has cut that very call short. */
void blocked_call_repeat(const blocked_call_t *call, ucontext_t *context);

#endif
