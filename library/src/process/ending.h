/* Ending the whole job early, with every PE's output flushed first. */
#ifndef PROCESS_ENDING_H
#define PROCESS_ENDING_H

#include <stdbool.h>

#include "base/log.h"

/* What the entry points tell this layer. */
typedef struct {
  bool (*is_active)(void); /* whether other PEs may still depend on this one */
  void (*at_exit)(void);   /* runs if the process exits and the job is not ending early */
  /* Follows it, after the program's older exit handlers and its destructors. */
  void (*after_exit_handlers)(void);
} ending_listener_t;

/* Starts to watch for an end that another PE calls, and for PEs that die. False leaves a cause. */
bool ending_watch(const ending_listener_t *listener);
/* After the job's last barrier. The functions below then end this process alone. */
void ending_unwatch(void);

/* Does what exit would do for the job, in a process that is about to call _exit. */
void ending_before_exit(int status);

/* Whether the job is ending, in which case no collective call can be relied on. */
bool ending_has_begun(void);

/* Exits if some PE has ended the job. */
void ending_leave_if_begun(void);

/* From now on this process outlives a failure of its job, unless that has started through MPI. The
 * network and waiting kernels stop, and the library's threads sleep for good. A thread of the
 * program calls `escape`, which must jump out of the library, or return to have the process exit.
 * Locks may stay held, so it must not call again. */
void ending_survive_failures(void (*escape)(void));
/* The line that says why a job has failed which this process outlives, or NULL. */
const char *ending_failure(void);

/* Every PE exits with this status. */
_Noreturn void job_exit(int status);
/* The same, but exit handlers, which might wait for the GPU, are not run here. */
_Noreturn void job_exit_for_kernel(int status);

/* Prints one line, however many PEs find the same fault, and ends the job with status 1. */
_Noreturn void job_fail(const char *routine, const char *format, ...) PRINTF_LIKE(2)
    __attribute__((cold));

/* Unless status is 0, fails the job with the cause that was recorded last. */
static inline void job_require(const char *routine, int status) {
  if (status) job_fail(routine, "%s", failure_cause());
}

#endif
