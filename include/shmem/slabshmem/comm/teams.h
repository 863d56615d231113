/* Teams in kernels, and their barrier. The barrier needs no atomics: each PE stores the barrier's
 * number, and the value that it carries, into a flag of its own on a few other PEs. Successive
 * barriers use alternate flags, since a PE may enter the next while another still reads. */
#ifndef SHMEMI_COMM_TEAMS_H
#define SHMEMI_COMM_TEAMS_H

#include "waits.h"

enum { SHMEMI_EPOCH_SHIFT = 48 }; /* in a flag */
enum { SHMEMI_KIND_SHIFT = 43 };  /* in the value of a collective's first barrier */

/* Stops the kernel, if the scope's first thread finds the fault. */
SHMEMI_ALWAYS_INLINE void shmemi_require_agreement(shmemi_call_t call, bool agrees) {
  if (SHMEMI_UNLIKELY(!agrees) && shmemi_scope_rank(call.scope) == 0)
    shmemi_fault(call.routine,
                 "the PEs differ in the call, or in its type, size, root or buffers; all must pass "
                 "the same");
}

/* Its size is -1 for SHMEM_TEAM_INVALID. */
SHMEMI_ALWAYS_INLINE shmemi_team_t shmemi_team_of(shmemi_call_t call, shmem_team_t handle) {
  shmemi_team_t team = {{0, 1, -1}, -1, handle, NULL, NULL, 0, 0, false};
  if (!call.has_mapped_team && handle == SHMEM_TEAM_INVALID) return team;
#ifdef SHMEMI_IN_KERNEL
  uintptr_t slot = (uintptr_t)handle - 1;
  if (!call.has_mapped_team && SHMEMI_UNLIKELY(!shmemi_job.npes))
    shmemi_refuse_without_job(call.routine);
  if (slot == 0)
    return shmemi_team_t{{0, 1, shmemi_job.npes}, shmemi_job.pe,         handle,
                         shmemi_world.words,      shmemi_world.peers,    shmemi_world.offset,
                         shmemi_world.packets,    shmemi_world.is_mapped};
  if (call.has_mapped_team || slot < shmemi_job.team_count)
    team = shmemi_job.teams[shmemi_opaque((uint32_t)slot)];
  if (!call.has_mapped_team && team.members.size <= 0)
    shmemi_fault(call.routine, "this is no team, or it has been destroyed");
#else
  (void)call;
  team.rank = shmem_team_my_pe(handle);
  team.members.size = shmem_team_n_pes(handle);
  shmemi_members_t list = {0, SHMEMI_LISTED - (int)(uintptr_t)handle, team.members.size};
  team.members.start = list.start = shmemi_member(list, 0);
  if (list.size > 1) team.members.stride = shmemi_member(list, 1) - list.start;
  for (int rank = 2; rank < list.size && !shmemi_is_listed(team.members); rank++)
    if (shmemi_member(team.members, rank) != shmemi_member(list, rank)) team.members = list;
#endif
  return team;
}

SHMEMI_ALWAYS_INLINE int shmemi_own_pe(shmemi_team_t team) {
#ifdef SHMEMI_IN_KERNEL
  (void)team;
  return shmemi_job.pe;
#else
  return shmemi_member(team.members, team.rank);
#endif
}

SHMEMI_ALWAYS_INLINE int shmemi_translate(shmemi_call_t call, shmem_team_t from, int pe,
                                          shmem_team_t to) {
  shmemi_members_t members = shmemi_team_of(call, from).members;
  if (pe < 0 || pe >= members.size || to == SHMEM_TEAM_INVALID) return -1;
  return shmemi_member_rank(shmemi_team_of(call, to).members, shmemi_member(members, pe));
}

#ifdef SHMEMI_IN_KERNEL
/* Where loads and stores reach a member's control words, or NULL. */
SHMEMI_ALWAYS_INLINE uint64_t *shmemi_words_of(shmemi_team_t team, int rank) {
  return (uint64_t *)(void *)shmemi_peer(team.peers, team.offset,
                                         shmemi_member(team.members, rank));
}

/* shmemi_wait_check for the member of this rank, which counts from the end if it is negative. */
SHMEMI_ALWAYS_INLINE void shmemi_check_wait_for(uint32_t *polls, shmemi_call_t call,
                                                shmemi_team_t team, int rank) {
  rank = (int)shmemi_no_hoist((uint32_t)rank);
  uint32_t pe = (uint32_t)shmemi_member(team.members, rank < 0 ? rank + team.members.size : rank);
  shmemi_wait_check(polls, call.routine, shmemi_awaited_t{NULL, pe, 0, SHMEMI_AWAITS_PE, 0, 0, 0});
}

/* It finds the flag's address before the fence, so that the two take their time together. */
SHMEMI_ALWAYS_INLINE void shmemi_raise_flag(shmemi_call_t call, shmemi_team_t team, int rank,
                                            uint32_t flag, uint64_t bits, bool fences) {
  uint64_t *words = shmemi_words_of(team, rank);
  if (fences) shmemi_system_fence();
  if (call.has_mapped_team || SHMEMI_LIKELY(words)) {
    shmemi_word_store_relaxed(words + flag, bits, sizeof bits);
  } else {
    shmemi_request_t request = shmemi_request(SHMEMI_ASK_POST, team.words + flag, sizeof bits,
                                              shmemi_member(team.members, rank));
    request.waits = false;
    request.atomic = shmemi_atomic_t{bits, 0, SHMEMI_ATOMIC_SET, sizeof bits};
    shmemi_ask(call.routine, request);
  }
}
#endif

/* A collective counts itself in and out, and waits for neither. Its first step then loads the count
 * beside a word that it needs anyway, and so learns if it is not the only one. */
SHMEMI_ALWAYS_INLINE void shmemi_count_caller(shmemi_call_t call, shmem_team_t handle, int change) {
#ifdef SHMEMI_IN_KERNEL
  if (change > 0) shmemi_scope_sync(call.scope);
  uint64_t *words = shmemi_team_of(call, handle).words;
  if (words && shmemi_scope_rank(call.scope) == 0)
    shmemi_add_relaxed(words + SHMEMI_TEAM_CALLERS, (uint64_t)(int64_t)change);
  if (change < 0) shmemi_scope_sync(call.scope);
#endif
  (void)call, (void)handle, (void)change;
}

/* The statement makes a whole collective. */
#define SHMEMI_AS_ONLY_CALLER(call, handle, ...) \
  shmemi_count_caller(call, handle, 1);          \
  __VA_ARGS__;                                   \
  shmemi_count_caller(call, handle, -1)

/* A call's number among those of its kind on the team, and the scopes that are in a collective. */
typedef struct {
  uint32_t number, callers;
} shmemi_turn_t;

#ifdef SHMEMI_IN_KERNEL
/* `word` is the control word that counts such calls. */
SHMEMI_ALWAYS_INLINE shmemi_turn_t shmemi_next_turn(shmemi_team_t team, int word) {
  return shmemi_turn_t{(uint32_t)shmemi_word_load_relaxed(team.words + word, 4) + 1,
                       (uint32_t)shmemi_word_load_relaxed(team.words + SHMEMI_TEAM_CALLERS, 4)};
}

/* It belongs between a call's sends and its waits. Any earlier, it would hold up their loads. */
SHMEMI_ALWAYS_INLINE void shmemi_require_only_caller(shmemi_call_t call, shmemi_turn_t turn) {
  if (SHMEMI_UNLIKELY(turn.callers > 1))
    shmemi_fault(call.routine,
                 "two collectives overlap on one team; order their kernels or threads, or give "
                 "each a team of its own");
}
#endif

/* The team's next barrier, for the threads that signal. They must be in step. */
SHMEMI_ALWAYS_INLINE shmemi_turn_t shmemi_next_barrier(shmemi_call_t call, shmemi_team_t team) {
  const shmemi_turn_t none = {0, 0};
#ifdef SHMEMI_IN_KERNEL
  if (team.members.size == 1) return none;
  if (!call.has_mapped_team && SHMEMI_UNLIKELY(!team.words))
    shmemi_fault(call.routine,
                 "a team's kernels meet only once a device, managed or pinned heap spans the team");
  if (shmemi_scope_rank(call.scope) < SHMEMI_FAN_OUT)
    return shmemi_next_turn(team, SHMEMI_TEAM_BARRIERS);
#endif
  (void)call, (void)team;
  return none;
}

/* The barrier, for threads that are in step. They share its signals, so the result is whole only in
 * the scope of one thread. If it `compares`, the scope's first thread learns SHMEMI_DIFFERS too,
 * and a PE in another kind of call ends the job. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_barrier_rounds(shmemi_call_t call, shmemi_team_t team,
                                                    shmemi_turn_t turn, uint64_t value,
                                                    bool compares) {
#ifdef SHMEMI_IN_KERNEL
  if (team.members.size == 1) return value;
  const uint32_t epoch = turn.number;
  int first = (int)shmemi_scope_rank(call.scope);
  int step = (int)shmemi_scope_size(call.scope);
  uint32_t flags = SHMEMI_TEAM_FLAGS + epoch % 2;
  uint32_t polls = 0;
  SHMEMI_NO_UNROLL
  for (int distance = 1; distance < team.members.size; distance *= SHMEMI_FAN_OUT + 1) {
    int count = team.members.size - 1;
    if (count > SHMEMI_FAN_OUT) count = shmemi_signals_in_round(team.members.size, distance);
    SHMEMI_NO_UNROLL
    for (int i = first; i < count; i += step) {
      int rank = team.rank + (i + 1) * distance;
      shmemi_raise_flag(call, team, rank < team.members.size ? rank : rank - team.members.size,
                        flags + 2 * (uint32_t)i, (uint64_t)epoch << SHMEMI_EPOCH_SHIFT | value,
                        i == first);
    }
    shmemi_require_only_caller(call, turn);
    SHMEMI_NO_UNROLL
    for (int i = first; i < count; i += step) {
      uint64_t other;
      while ((other = shmemi_word_load_acquire(team.words + flags + 2 * i, 8) ^
                      (uint64_t)epoch << SHMEMI_EPOCH_SHIFT) >>
             SHMEMI_EPOCH_SHIFT)
        if (shmemi_wait_count(&polls))
          shmemi_check_wait_for(&polls, call, team, team.rank - (i + 1) * distance);
      if (SHMEMI_LIKELY(other == value)) continue;
      if (compares)
        shmemi_require_agreement(shmemi_alone(call),
                                 !((other ^ value) % SHMEMI_DIFFERS >> SHMEMI_KIND_SHIFT));
      value = shmemi_max(other | SHMEMI_DIFFERS, value | SHMEMI_DIFFERS);
    }
    if (compares && call.scope != SHMEMI_BY_THREAD &&
        shmemi_ballot(shmemi_whole_warp(), value & SHMEMI_DIFFERS))
      value |= SHMEMI_DIFFERS;
    flags += 2 * (uint32_t)count;
    shmemi_scope_sync(call.scope);
  }
  if (first == 0) shmemi_word_store_relaxed(team.words + SHMEMI_TEAM_BARRIERS, epoch, 4);
  return value;
#else
  (void)turn, (void)compares;
  return shmemi_cpu_exchange(SHMEMI_JOB_LAYOUT, call.routine, team.handle, value);
#endif
}

/* A barrier that one thread makes. See SHMEMI_DIFFERS for the value and the result. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_exchange(shmemi_call_t call, shmemi_team_t team,
                                              uint64_t value) {
  call = shmemi_alone(call);
  return shmemi_barrier_rounds(call, team, shmemi_next_barrier(call, team), value, false);
}

SHMEMI_ALWAYS_INLINE void shmemi_sync(shmemi_call_t call, shmem_team_t handle) {
  shmemi_scope_sync(call.scope);
  shmemi_team_t team = shmemi_team_of(call, handle);
  shmemi_barrier_rounds(call, team, shmemi_next_barrier(call, team), 0, false);
  shmemi_scope_sync(call.scope);
}

/* With `completes` a barrier, and else a sync. Returns nonzero for SHMEM_TEAM_INVALID. */
SHMEMI_ALWAYS_INLINE int shmemi_barrier(shmemi_call_t call, shmem_team_t team, bool completes) {
  if (team == SHMEM_TEAM_INVALID) return 1;
  if (completes && shmemi_has_other_nodes() && shmemi_scope_leads(call.scope))
    shmemi_complete_requests(call);
  shmemi_sync(call, team);
  return 0;
}

#endif
