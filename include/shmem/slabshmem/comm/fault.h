/* Stops a kernel, or the process, with a message. */
#ifndef SHMEMI_COMM_FAULT_H
#define SHMEMI_COMM_FAULT_H

#include "mailbox.h"

/* It never returns, so no register of the caller stays live beside its own few. */
__attribute__((noreturn)) SHMEMI_NOINLINE void shmemi_fault(const char *routine,
                                                            const char *message) {
#ifdef SHMEMI_IN_KERNEL
  SHMEMI_WITHOUT_LOCKSTEP if (shmemi_job.npes) {
    uint64_t lap;
    shmemi_request_t *request = shmemi_request_take(routine, &lap);
    request->question.kind = SHMEMI_ASK_FAULT;
    shmemi_copy_text(request->payload, message, SHMEMI_REQUEST_BYTES);
    shmemi_pass_turn(request, lap + SHMEMI_TURN_ASKED);
    shmemi_await_turn(request, lap + SHMEMI_TURN_ANSWERED); /* the job ends first */
  }
  SHMEMI_STOP(routine, message);
  __builtin_unreachable();
#else
  shmemi_fail(routine, message);
#endif
}

#endif
