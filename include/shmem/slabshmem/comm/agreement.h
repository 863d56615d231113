/* How the PEs of a collective in kernels compare their arguments: by a digest, which the call's
 * first barrier carries. */
#ifndef SHMEMI_COMM_AGREEMENT_H
#define SHMEMI_COMM_AGREEMENT_H

#include "arguments.h"
#include "teams.h"

/* Its result is below SHMEMI_DIFFERS / 2, and not 0. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_digest_add(uint64_t digest, uint64_t value) {
  value = (digest * 0x9e3779b97f4a7c15U ^ value) * 0xff51afd7ed558ccdU;
  return value >> 18 | 1;
}

/* One thread calls this. It adds where a buffer lies in symmetric memory. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_digest_buffer(shmemi_call_t call, uint64_t digest,
                                                   const void *buffer) {
#ifdef SHMEMI_IN_KERNEL
  shmemi_reach_t heap = shmemi_reach_of(buffer, 0);
  if (SHMEMI_LIKELY(heap.size))
    return shmemi_digest_add(
        digest, shmemi_symmetric_name(heap.key, (uint64_t)((const char *)buffer - heap.base)));
#endif
  return shmemi_digest_add(
      digest,
      buffer ? shmemi_ask(call.routine, shmemi_request(SHMEMI_ASK_LOCATE, buffer, 0, 0)) : 0);
}

/* A barrier. Returns whether all PEs passed the same digest, and the same two buffers. Either may
 * be NULL. */
SHMEMI_ALWAYS_INLINE bool shmemi_all_pass(shmemi_call_t call, shmem_team_t handle, uint64_t digest,
                                          const void *first, const void *second) {
  shmemi_team_t team = shmemi_team_of(call, handle);
  if (shmemi_scope_rank(call.scope) == 0 && team.members.size > 1) {
    digest = shmemi_digest_buffer(call, digest, first);
    if (second != first) digest = shmemi_digest_buffer(call, digest, second);
  }
  digest = shmemi_barrier_rounds(call, team, shmemi_scope_share(call.scope, digest), true);
  return team.members.size == 1 || !(shmemi_scope_share(call.scope, digest) & SHMEMI_DIFFERS);
}

/* Of what PEs must agree on whatever their buffers. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_call_digest(shmemi_collective_t asked) {
  return shmemi_digest_add(shmemi_call_signature(asked), asked.size);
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
