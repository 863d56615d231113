/* Stops a kernel, or the process, with a message. */
#ifndef SHMEMI_COMM_FAULT_H
#define SHMEMI_COMM_FAULT_H

#include "mailbox.h"

/* It never returns, so no register of the caller stays live beside its own few. */
SHMEMI_NORETURN SHMEMI_NOINLINE void shmemi_fault(const char *routine, const char *message) {
#ifdef SHMEMI_IN_KERNEL
  SHMEMI_WITHOUT_LOCKSTEP if (shmemi_job.npes) {
    uint32_t lap;
    shmemi_mail_t *mail = shmemi_mail_take(&lap);
    mail->request.kind = SHMEMI_ASK_FAULT;
    mail->request.waits = true;
    shmemi_copy_text(mail->payload, message, SHMEMI_REQUEST_BYTES);
    shmemi_mail_send(routine, mail, lap, true); /* it is refused, and the job ends */
  }
  SHMEMI_STOP(routine, message);
  SHMEMI_UNREACHABLE();
#else
  shmemi_fail(routine, message);
#endif
}

#endif
