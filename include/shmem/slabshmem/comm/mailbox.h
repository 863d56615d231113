/* A thread's requests to the host: for other nodes, for memory that the GPU has not mapped, and for
 * bad arguments, whose cause the host then names. The host serves them in the order of their
 * tickets. */
#ifndef SHMEMI_COMM_MAILBOX_H
#define SHMEMI_COMM_MAILBOX_H

#include "../arch/atomics.h"
#include "copy.h"
#include "mapping.h"

/* A failed assertion is the one way to stop a kernel that has no mailbox. */
#if defined(SHMEMI_ON_CUDA)
extern "C" __device__ void __assertfail(const char *, const char *, unsigned, const char *, size_t);
#define SHMEMI_STOP(routine, message) __assertfail(message, "slabshmem", 0, routine, 1)
#elif defined(SHMEMI_ON_HIP)
#define SHMEMI_STOP(routine, message) __assert_fail(message, "slabshmem", 0, routine)
#else
#define SHMEMI_STOP(routine, message) shmemi_fail(routine, message)
#endif

#ifdef SHMEMI_IN_KERNEL
__attribute__((noreturn)) SHMEMI_NOINLINE void shmemi_refuse_without_job(const char *routine) {
  SHMEMI_STOP(routine, "kernels know the job only once it has a device, managed or pinned heap");
  __builtin_unreachable();
}

SHMEMI_INLINE void shmemi_copy_text(char *dest, const char *text, uint32_t capacity) {
  uint32_t length = 0;
  SHMEMI_NO_UNROLL
  for (; length < capacity - 1 && text[length]; length++) dest[length] = text[length];
  dest[length] = '\0';
}

SHMEMI_INLINE void shmemi_await_turn(const shmemi_request_t *request, uint64_t turn) {
  /* Back off in proportion to the place in the queue, so that the next in line polls undisturbed.
   */
  for (uint64_t ahead; (ahead = turn - shmemi_word_load_acquire(&request->turn, 8)) != 0;)
    SHMEMI_NO_UNROLL
  for (uint32_t naps = ahead < SHMEMI_TURNS ? 8 : (uint32_t)ahead * 512; naps; naps--)
    shmemi_pause();
}

SHMEMI_INLINE void shmemi_pass_turn(shmemi_request_t *request, uint64_t turn) {
  shmemi_system_fence();
  shmemi_word_store_relaxed(&request->turn, turn, 8);
}

SHMEMI_ALWAYS_INLINE shmemi_request_t *shmemi_request_take(const char *routine, uint64_t *lap) {
  uint64_t ticket = shmemi_fetch_add_acquire(shmemi_job.tickets, 1);
  shmemi_request_t *request = &shmemi_job.mailbox->requests[ticket % SHMEMI_MAILBOX_REQUESTS];
  *lap = ticket / SHMEMI_MAILBOX_REQUESTS * SHMEMI_TURNS;
  shmemi_await_turn(request, *lap + SHMEMI_TURN_VACANT);
  shmemi_copy_text(request->routine, routine, SHMEMI_ROUTINE_BYTES);
  return request;
}

/* If it waits, it returns true once the answer is there. Otherwise it returns false at once. */
SHMEMI_ALWAYS_INLINE bool shmemi_request_send(shmemi_request_t *request, uint64_t lap, bool waits) {
  shmemi_pass_turn(request, lap + SHMEMI_TURN_ASKED);
  if (waits) shmemi_await_turn(request, lap + SHMEMI_TURN_ANSWERED);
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

/* Whether a write must wait for its answer. A valid write to another node need not: nothing can
 * overtake it, since everything else for that PE goes through the mailbox too. */
SHMEMI_ALWAYS_INLINE bool shmemi_write_waits(const void *address, size_t size, int pe) {
#ifdef SHMEMI_IN_KERNEL
  return (unsigned)pe >= (unsigned)shmemi_job.npes ||
         shmemi_member_rank(shmemi_job.node, pe) >= 0 || !shmemi_reach_of(address, size).size;
#else
  (void)address, (void)size, (void)pe;
  return false;
#endif
}

/* A question that waits for its answer. */
SHMEMI_ALWAYS_INLINE shmemi_question_t shmemi_question(shmemi_ask_t kind, const void *address,
                                                       size_t size, int pe) {
  shmemi_question_t question = {
      kind, true, pe, (char *)address, size, {0, 0, SHMEMI_ATOMIC_FETCH, 0}};
  return question;
}

/* For a question without a payload. Returns the answer, if it waits for one. */
SHMEMI_GPU_INLINE uint64_t shmemi_ask(const char *routine, shmemi_question_t question) {
#ifdef SHMEMI_IN_KERNEL
  uint64_t answer = 0;
  if (!shmemi_job.npes) shmemi_refuse_without_job(routine);
  SHMEMI_WITHOUT_LOCKSTEP {
    uint64_t lap;
    shmemi_request_t *request = shmemi_request_take(routine, &lap);
    request->question = question;
    if (shmemi_request_send(request, lap, question.waits)) {
      answer = shmemi_word_load_relaxed(&request->question.atomic.value, 8);
      shmemi_pass_turn(request, lap + SHMEMI_TURNS);
    }
  }
  return answer;
#else
  return shmemi_cpu_ask(SHMEMI_JOB_LAYOUT, routine, &question, NULL);
#endif
}

/* For a put, a get or a reduction. A kernel's payload has SHMEMI_REQUEST_BYTES at most. */
SHMEMI_GPU_INLINE void shmemi_ask_with_payload(const char *routine, shmemi_question_t question,
                                               void *payload) {
#ifdef SHMEMI_IN_KERNEL
  uint32_t size = (uint32_t)question.size;
  bool is_get = question.kind == SHMEMI_ASK_GET;
  if (!shmemi_job.npes) shmemi_refuse_without_job(routine);
  SHMEMI_WITHOUT_LOCKSTEP {
    uint64_t lap;
    shmemi_request_t *request = shmemi_request_take(routine, &lap);
    request->question = question; /* before the payload, whose copy needs its registers */
    if (!is_get) shmemi_move_payload(request->payload, payload, size, false);
    if (shmemi_request_send(request, lap, question.waits)) {
      if (is_get) shmemi_move_payload(payload, request->payload, size, true);
      shmemi_pass_turn(request, lap + SHMEMI_TURNS);
    }
  }
#else
  shmemi_cpu_ask(SHMEMI_JOB_LAYOUT, routine, &question, payload);
#endif
}

#endif
