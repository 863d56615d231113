/* Turns a failure of the job into JobError, once survive_failures has been called. The library's
 * failures do not return, so a thread jumps from there back to the start of its call. */
#ifndef PYTHON_FAILURES_H
#define PYTHON_FAILURES_H

#include "calls.h"

/* Needs no GIL. Returns 0 if a failure cuts the call short. */
uint64_t failures_run_guarded(const call_t *call);

/* Replaces the place that this thread would jump to, and returns the former. NULL is none. */
void *failures_swap_guard(void *guard);

/* False leaves JobError: if the job has failed, and if that has cut this thread's call short. */
bool failures_check_job(void);
bool failures_check_call(void);

#endif
