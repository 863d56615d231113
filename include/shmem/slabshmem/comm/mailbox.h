/* A thread's requests to the host: for other nodes, for memory that the GPU has not mapped, and for
 * bad arguments, whose cause the host then names. The host serves them in the order of their
 * tickets. */
#ifndef SHMEMI_COMM_MAILBOX_H
#define SHMEMI_COMM_MAILBOX_H

#include "../arch/atomics.h"
#include "copy.h"
#include "mapping.h"
#include "watchdog.h"

/* A failed assertion is the one way to stop a kernel that has no mailbox. */
#if defined(SHMEMI_ON_CUDA)
extern "C" __device__ void __assertfail(const char *, const char *, unsigned, const char *, size_t);
#define SHMEMI_STOP(routine, message) __assertfail(message, "slabshmem", 0, routine, 1)
#elif defined(SHMEMI_ON_HIP)
/* The condition hides that it never returns. See SHMEMI_NORETURN. */
SHMEMI_INLINE void shmemi_stop(const char *routine, const char *message) {
  int stops = 1;
  asm volatile("" : "+s"(stops));
  if (stops) __assert_fail(message, "slabshmem", 0, routine);
}
#define SHMEMI_STOP shmemi_stop
#else
#define SHMEMI_STOP(routine, message) shmemi_fail(routine, message)
#endif

#ifdef SHMEMI_IN_KERNEL
SHMEMI_NORETURN SHMEMI_NOINLINE void shmemi_refuse_without_job(const char *routine) {
  SHMEMI_STOP(routine, "kernels know the job only once it has a device, managed or pinned heap");
  SHMEMI_UNREACHABLE();
}

SHMEMI_INLINE void shmemi_copy_text(char *dest, const char *text, uint32_t capacity) {
  uint32_t length = 0;
  SHMEMI_NO_UNROLL
  for (; length < capacity - 1 && text[length]; length++) dest[length] = text[length];
  dest[length] = '\0';
}

/* One step of a wait. The proxy reports what it waits for itself, so this need only end. */
SHMEMI_ALWAYS_INLINE void shmemi_wait_for_proxy(uint32_t *polls) {
  if (shmemi_wait_count(polls) &&
      shmemi_word_load_relaxed(&shmemi_job.watchdog->clock, 4) == SHMEMI_JOB_ENDS)
    shmemi_end_kernel();
}

/* Returns false if the host refuses the request that this turn replies to. */
SHMEMI_ALWAYS_INLINE bool shmemi_await_turn(const shmemi_mail_t *mail, uint32_t turn) {
  for (uint32_t polls = 0;;) {
    uint32_t ahead = turn - (uint32_t)shmemi_word_load_acquire(&mail->turn, 4);
    if (ahead % SHMEMI_TURN_REFUSED == 0) return !ahead;
    shmemi_wait_for_proxy(&polls);
    /* Back off in proportion to the place in the queue, so that the next in line polls alone. */
    shmemi_nap(ahead < SHMEMI_TURNS ? 8 : ahead * 512);
  }
}

SHMEMI_INLINE void shmemi_pass_turn(shmemi_mail_t *mail, uint32_t turn) {
  shmemi_system_fence();
  shmemi_word_store_relaxed(&mail->turn, turn, 4);
}

/* The host waits for the name, and then ends the job. As a call it would cost more registers. */
SHMEMI_NORETURN SHMEMI_ALWAYS_INLINE void shmemi_name_refused(const char *routine) {
  shmemi_copy_text(shmemi_job.mailbox->refused_routine, routine, SHMEMI_ROUTINE_BYTES);
  shmemi_system_fence();
  shmemi_word_store_relaxed(&shmemi_job.mailbox->is_named, 1, 4);
  for (uint32_t polls = 0;; shmemi_pause()) shmemi_wait_for_proxy(&polls);
}

SHMEMI_ALWAYS_INLINE shmemi_mail_t *shmemi_mail_take(uint32_t *lap) {
  uint64_t ticket = shmemi_fetch_add_acquire(shmemi_job.tickets, 1);
  shmemi_mail_t *mail = &shmemi_job.mailbox->mails[ticket % SHMEMI_MAILBOX_REQUESTS];
  *lap = (uint32_t)(ticket / SHMEMI_MAILBOX_REQUESTS) * SHMEMI_TURNS;
  shmemi_await_turn(mail, *lap + SHMEMI_TURN_VACANT);
  return mail;
}

/* If it waits, it returns true once the reply is there. Otherwise it returns false at once. */
SHMEMI_ALWAYS_INLINE bool shmemi_mail_send(const char *routine, shmemi_mail_t *mail, uint32_t lap,
                                           bool waits) {
  shmemi_pass_turn(mail, lap + SHMEMI_TURN_SENT);
  if (waits && SHMEMI_UNLIKELY(!shmemi_await_turn(mail, lap + SHMEMI_TURN_REPLIED)))
    shmemi_name_refused(routine);
  return waits;
}

/* A wavefront's lanes go one by one, since each may wait for a request that another holds. */
#ifdef SHMEMI_ON_HIP
#define SHMEMI_WITHOUT_LOCKSTEP                           \
  const shmemi_lanes_t shmemi_here_now = shmemi_active(); \
  SHMEMI_IN_TURN(shmemi_here_now)
#else
#define SHMEMI_WITHOUT_LOCKSTEP
#endif
#endif

/* Whether a write must wait for its reply. A write to another node need not, if the host cannot
 * refuse it: nothing can overtake it, since everything else for that PE goes through the mailbox.
 */
SHMEMI_ALWAYS_INLINE bool shmemi_write_waits(const void *address, size_t size, int pe) {
#ifdef SHMEMI_IN_KERNEL
  if ((unsigned)pe >= (unsigned)shmemi_job.npes || shmemi_spaced_rank(shmemi_job.node, pe) >= 0 ||
      shmemi_job.checks)
    return true;
  shmemi_reach_t heap = shmemi_reach_of(address, size);
  return !heap.size || heap.lacks_some_pes;
#else
  (void)address, (void)size, (void)pe;
  return false;
#endif
}

/* A request that waits for its reply. */
SHMEMI_ALWAYS_INLINE shmemi_request_t shmemi_request(shmemi_ask_t kind, const void *address,
                                                     size_t size, int pe) {
  shmemi_request_t request = {
      kind, true, pe, (char *)address, size, {0, 0, SHMEMI_ATOMIC_FETCH, 0}};
  return request;
}

/* For a request without a payload. Returns the reply, if it waits for one. */
SHMEMI_GPU_INLINE uint64_t shmemi_ask(const char *routine, shmemi_request_t request) {
#ifdef SHMEMI_IN_KERNEL
  uint64_t reply = 0;
  if (!shmemi_job.npes) shmemi_refuse_without_job(routine);
  SHMEMI_WITHOUT_LOCKSTEP {
    uint32_t lap;
    shmemi_mail_t *mail = shmemi_mail_take(&lap);
    mail->request = request;
    if (shmemi_mail_send(routine, mail, lap, request.waits)) {
      reply = shmemi_word_load_relaxed(&mail->request.atomic.value, 8);
      shmemi_pass_turn(mail, lap + SHMEMI_TURNS);
    }
  }
  return reply;
#else
  return shmemi_cpu_ask(SHMEMI_JOB_LAYOUT, routine, &request, NULL);
#endif
}

/* For a put or a get. A kernel's payload has SHMEMI_REQUEST_BYTES at most. */
SHMEMI_GPU_INLINE void shmemi_ask_with_payload(const char *routine, shmemi_request_t request,
                                               void *payload) {
#ifdef SHMEMI_IN_KERNEL
  uint32_t size = (uint32_t)request.size;
  bool is_get = request.kind == SHMEMI_ASK_GET;
  if (!shmemi_job.npes) shmemi_refuse_without_job(routine);
  SHMEMI_WITHOUT_LOCKSTEP {
    uint32_t lap;
    shmemi_mail_t *mail = shmemi_mail_take(&lap);
    mail->request = request; /* before the payload, whose copy needs its registers */
    if (!is_get) shmemi_move_payload(mail->payload, payload, size, false);
    if (shmemi_mail_send(routine, mail, lap, request.waits)) {
      if (is_get) shmemi_move_payload(payload, mail->payload, size, true);
      shmemi_pass_turn(mail, lap + SHMEMI_TURNS);
    }
  }
#else
  shmemi_cpu_ask(SHMEMI_JOB_LAYOUT, routine, &request, payload);
#endif
}

#endif
