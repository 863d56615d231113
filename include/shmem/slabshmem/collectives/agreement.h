/* How the PEs of a collective in kernels compare their arguments: by a digest, which the call's
 * first barrier carries. */
#ifndef SHMEMI_COLLECTIVES_AGREEMENT_H
#define SHMEMI_COLLECTIVES_AGREEMENT_H

#include "../comm/teams.h"
#include "arguments.h"

/* Its result is below SHMEMI_DIFFERS / 2, and not 0. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_digest_add(uint64_t digest, uint64_t value) {
  value = (digest * 0x9e3779b97f4a7c15U ^ value) * 0xff51afd7ed558ccdU;
  return value >> 18 | 1;
}

/* One thread calls this. It gives the same number on all PEs for one place in symmetric memory, and
 * 0 for any other address. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_buffer_name(shmemi_call_t call, const void *buffer) {
#ifdef SHMEMI_IN_KERNEL
  shmemi_reach_t heap = shmemi_reach_of(buffer, 0);
  if (SHMEMI_LIKELY(heap.size))
    return shmemi_symmetric_name(heap.key, (uint64_t)((const char *)buffer - heap.base));
#endif
  return buffer ? shmemi_ask(call.routine, shmemi_request(SHMEMI_ASK_LOCATE, buffer, 0, 0)) : 0;
}

/* Adds where two buffers lie. `base` is the name of the shortcut's base. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_digest_buffers(shmemi_call_t call, uint64_t digest,
                                                    uint64_t base, const char *first,
                                                    const char *second) {
#ifdef SHMEMI_IN_KERNEL
  uint64_t offset = (uintptr_t)first - (uintptr_t)shmemi_job.shortcut.base;
  uint64_t other = (uintptr_t)second - (uintptr_t)shmemi_job.shortcut.base;
  if (SHMEMI_LIKELY(shmemi_max(offset, other) < shmemi_job.shortcut.size))
    return shmemi_digest_add(shmemi_digest_add(digest, base + offset), base + other);
#endif
  (void)base;
  uint64_t name = 0;
  SHMEMI_NO_UNROLL
  for (int i = 0; i < 2; i++) {
    if (!i || second != first) name = shmemi_buffer_name(call, i ? second : first);
    digest = shmemi_digest_add(digest, name);
  }
  return digest;
}

/* A barrier. The scope's first thread learns whether all PEs passed the same digest, and the same
 * two buffers. Either may be NULL. */
SHMEMI_ALWAYS_INLINE bool shmemi_all_pass(shmemi_call_t call, shmem_team_t handle, uint64_t digest,
                                          const void *first, const void *second) {
  shmemi_scope_sync(call.scope);
  shmemi_team_t team = shmemi_team_of(call, handle);
  if (team.members.size == 1) return true;
  uint64_t base = 0;
#ifdef SHMEMI_IN_KERNEL
  /* It comes first, so that it travels beside the load of the epoch. */
  if (shmemi_scope_rank(call.scope) < SHMEMI_FAN_OUT)
    base = shmemi_word_load_relaxed(shmemi_job.shortcut_name, sizeof base);
#endif
  uint32_t epoch = shmemi_next_epoch(call, team);
  if ((int)shmemi_scope_rank(call.scope) <
      (int)shmemi_min32(SHMEMI_FAN_OUT, (uint32_t)team.members.size - 1))
    digest = shmemi_digest_buffers(call, digest, base, (const char *)first, (const char *)second);
  digest = shmemi_barrier_rounds(call, team, epoch, digest, true);
  shmemi_scope_sync(call.scope);
  return !(digest & SHMEMI_DIFFERS);
}

/* Of what PEs must agree on whatever their buffers. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_call_digest(shmemi_collective_t args) {
  return shmemi_digest_add(shmemi_call_signature(args), shmemi_no_hoist64(args.size));
}

/* These two stop the kernel, if the scope's first thread finds the fault. */
SHMEMI_ALWAYS_INLINE void shmemi_require_agreement(shmemi_call_t call, bool agrees) {
  if (SHMEMI_UNLIKELY(!agrees) && shmemi_scope_rank(call.scope) == 0)
    shmemi_fault(call.routine,
                 "the PEs differ in the call, or in its type, size, root or buffers; all must pass "
                 "the same, and buffers at the same place in symmetric memory");
}

SHMEMI_ALWAYS_INLINE void shmemi_refuse_overlap(shmemi_call_t call, bool overlaps) {
  if (SHMEMI_UNLIKELY(overlaps) && shmemi_scope_rank(call.scope) == 0)
    shmemi_fault(call.routine,
                 "the buffers overlap, in none of this collective's in-place layouts; "
                 "pass separate buffers");
}

#endif
