/* Hands a whole collective to the host, for a team or buffers that the GPU's loads do not reach. */
#ifndef SHMEMI_COLLECTIVES_THROUGH_HOST_H
#define SHMEMI_COLLECTIVES_THROUGH_HOST_H

#include "../comm/teams.h"
#include "arguments.h"
#include "reduce.h"

#ifdef SHMEMI_IN_KERNEL
/* One thread calls this. The host replies at once, so that the mail is soon free again. */
SHMEMI_ALWAYS_INLINE uint32_t shmemi_hand_off(const char *routine, const shmemi_collective_t *args,
                                              uint64_t digest) {
  uint32_t number = 0;
  SHMEMI_WITHOUT_LOCKSTEP {
    uint32_t lap;
    shmemi_mail_t *mail = shmemi_mail_take(&lap);
    shmemi_handed_call_t *handed = (shmemi_handed_call_t *)(void *)mail->payload;
    mail->request = shmemi_request(SHMEMI_ASK_COLLECTIVE, NULL, 0, 0);
    handed->args = *args;
    handed->digest = digest;
    shmemi_copy_text(handed->routine, routine, SHMEMI_ROUTINE_BYTES);
    shmemi_mail_send(routine, mail, lap, true);
    number = (uint32_t)shmemi_word_load_relaxed(&mail->request.atomic.value, 8);
    shmemi_pass_turn(mail, lap + SHMEMI_TURNS);
  }
  return number;
}

/* A barrier of kernels passes the host by, so only another such can find a PE that is in one. One
 * thread calls this, while the host gets on with the call. */
SHMEMI_ALWAYS_INLINE void shmemi_meet_kernels(shmemi_call_t call, shmem_team_t handle,
                                              shmemi_collective_kind_t kind) {
  shmemi_team_t team = shmemi_team_of(call, handle);
  if (!team.words || team.is_mapped) return;
  SHMEMI_AS_ONLY_CALLER(call, handle,
                        shmemi_barrier_rounds(call, team, shmemi_next_barrier(call, team),
                                              (uint64_t)(kind + 1) << SHMEMI_KIND_SHIFT, true));
}

SHMEMI_ALWAYS_INLINE uint32_t shmemi_await_step(const shmemi_handoff_t *handoff) {
  uint32_t step;
  for (uint32_t polls = 0;
       (step = (uint32_t)shmemi_word_load_acquire(&handoff->step, 4)) == SHMEMI_HANDOFF_BUSY;)
    shmemi_wait_for_proxy(&polls);
  return step;
}

SHMEMI_ALWAYS_INLINE void shmemi_copy_for_host(shmemi_workers_t workers,
                                               const shmemi_handoff_t *handoff, bool is_out,
                                               bool is_program) {
  char *own = (char *)(uintptr_t)shmemi_word_load_relaxed(&handoff->address, 8);
  char *bounce = shmemi_job.mailbox->bounce + shmemi_word_load_relaxed(&handoff->offset, 4);
  uint32_t size = (uint32_t)shmemi_word_load_relaxed(&handoff->size, 4);
  if (is_program) {
    enum { PIECE = 32 };
    SHMEMI_NO_UNROLL
    for (uint32_t at = workers.rank * PIECE; at < size; at += workers.count * PIECE)
      shmemi_move_payload((is_out ? bounce : own) + at, (is_out ? own : bounce) + at,
                          shmemi_min32(size - at, PIECE), true);
    return;
  }
  uint32_t count = (uint32_t)shmemi_word_load_relaxed(&handoff->count, 4);
  if (count == 1) {
    shmemi_move(workers, is_out ? bounce : own, is_out ? own : bounce, size, true);
    return;
  }
  int64_t stride = (int64_t)shmemi_word_load_relaxed(&handoff->stride, 8);
  SHMEMI_NO_UNROLL
  for (uint32_t i = workers.rank; i < count; i += workers.count) {
    char *block = own + (int64_t)i * stride;
    shmemi_move_payload(is_out ? bounce + i * size : block, is_out ? block : bounce + i * size,
                        size, true);
  }
}

SHMEMI_ALWAYS_INLINE void shmemi_sum_for_host(shmemi_workers_t workers,
                                              const shmemi_handoff_t *handoff,
                                              shmemi_reducer_t reducer, bool is_program) {
  shmemi_reduction_t share = {
      shmemi_job.mailbox->bounce + shmemi_word_load_relaxed(&handoff->offset, 4),
      (const char *)(uintptr_t)shmemi_word_load_relaxed(&handoff->address, 8),
      shmemi_word_load_relaxed(&handoff->size, 4),
      {(int)shmemi_word_load_relaxed(&handoff->members.start, 4),
       (int)shmemi_word_load_relaxed(&handoff->members.stride, 4),
       (int)shmemi_word_load_relaxed(&handoff->members.size, 4)},
      SHMEMI_AS_TOTALS,
      reducer};
  shmemi_expect_foreign_data();
  shmemi_reduce_vectors(workers, share, 0, share.size, shmemi_bytes_per_total(reducer),
                        is_program ? 1 : SHMEMI_DEPTH);
}
#endif

/* All threads of the scope call this, and get the status once the call is complete on this PE. The
 * PEs' digests must be equal, but 0 matches any. A program's kernel gets code that needs few
 * registers, and has no alltoalls.
 *
 * Meanwhile the threads sum the data of their node, and copy what the host cannot: CUDA holds up
 * its launches and copies while the program waits for this very kernel, in cudaFree or a copy of
 * pageable memory. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_collective_through_host(shmemi_call_t call,
                                                             const shmemi_collective_t *args,
                                                             uint64_t digest, bool is_program) {
#ifdef SHMEMI_IN_KERNEL
  bool leads = shmemi_scope_leads(call.scope);
  uint32_t number = leads ? shmemi_hand_off(call.routine, args, digest) : 0;
  if (is_program && leads) shmemi_meet_kernels(shmemi_alone(call), args->team, args->kind);
  shmemi_handoff_t *handoff = &shmemi_job.mailbox->handoffs[shmemi_scope_share(call.scope, number)];
  SHMEMI_NO_UNROLL
  for (;;) {
    uint32_t step = leads ? shmemi_await_step(handoff) : 0;
    shmemi_end_with_leader(call.scope, leads);
    step = (uint32_t)shmemi_scope_share(call.scope, step);
    if (step >= SHMEMI_HANDOFF_DONE) {
      if (leads) shmemi_word_store_relaxed(&handoff->step, SHMEMI_HANDOFF_VACANT, 4);
      return step - SHMEMI_HANDOFF_DONE;
    }
    if (shmemi_combines(args->kind) && step == SHMEMI_HANDOFF_SUM)
      shmemi_sum_for_host(shmemi_workers_of(call.scope), handoff, args->reducer, is_program);
    else
      shmemi_copy_for_host(shmemi_workers_of(call.scope), handoff, step == SHMEMI_HANDOFF_COPY_OUT,
                           is_program);
    shmemi_system_fence();
    shmemi_scope_sync(call.scope);
    if (leads) shmemi_word_store_relaxed(&handoff->step, SHMEMI_HANDOFF_BUSY, 4);
  }
#else
  (void)is_program;
  shmemi_handed_call_t handed = {*args, digest, {0}};
  shmemi_request_t request = shmemi_request(SHMEMI_ASK_COLLECTIVE, NULL, 0, 0);
  return shmemi_cpu_ask(SHMEMI_JOB_LAYOUT, call.routine, &request, &handed);
#endif
}

/* One copy of this serves all of a program's calls, whatever their reducer. */
SHMEMI_NOINLINE int shmemi_leave_to_host(const char *routine, shmemi_scope_t scope,
                                         shmemi_collective_t args) {
  const shmemi_call_t call = {routine, scope};
  return (int)shmemi_collective_through_host(call, &args, 0, true);
}

#endif
