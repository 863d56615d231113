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

/* The same number on all PEs for one place in a heap that kernels know, and otherwise 0. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_name_in_heap(const void *buffer) {
#ifdef SHMEMI_IN_KERNEL
  shmemi_reach_t heap = shmemi_reach_of(buffer, 0);
  if (SHMEMI_LIKELY(heap.size))
    return shmemi_symmetric_name(heap.key, (uint64_t)((const char *)buffer - heap.base));
#endif
  (void)buffer;
  return 0;
}

/* The same for all symmetric memory. One thread calls this. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_buffer_name(shmemi_call_t call, const void *buffer) {
  uint64_t name = shmemi_name_in_heap(buffer);
  if (SHMEMI_LIKELY(name) || !buffer) return name;
  return shmemi_ask(call.routine, shmemi_request(SHMEMI_ASK_LOCATE, buffer, 0, 0));
}

#ifdef SHMEMI_IN_KERNEL
/* Of what PEs must agree on whatever their buffers. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_call_digest(shmemi_collective_t args) {
  return shmemi_digest_add(shmemi_call_signature(args), shmemi_no_hoist64(args.size));
}

/* Two buffers that the PEs are to share. Those of an empty call may be any. */
typedef struct {
  const char *first, *second;
  size_t size;
} shmemi_offer_t;

SHMEMI_ALWAYS_INLINE bool shmemi_offer_is_mapped(shmemi_members_t members, shmemi_offer_t offer) {
  bool is_mapped = true;
  SHMEMI_NO_UNROLL
  for (int rank = 0; rank < members.size; rank++) {
    int pe = shmemi_member(members, rank);
    is_mapped &= shmemi_shortcut(offer.first, offer.size, pe) &&
                 shmemi_shortcut(offer.second, offer.size, pe);
  }
  if (SHMEMI_LIKELY(is_mapped) || !offer.size) return true;
  is_mapped = !shmemi_job.checks; /* only the host can check an access */
  SHMEMI_NO_UNROLL
  for (int i = 0; is_mapped && i < 2 * members.size; i++)
    is_mapped = shmemi_look_up(i % 2 ? offer.second : offer.first, offer.size,
                               shmemi_member(members, i / 2), SHMEMI_FOR_POINTER) != NULL;
  return is_mapped;
}

/* Adds where the buffers lie. `base` is the name of the shortcut's base. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_digest_offer(uint64_t digest, uint64_t base,
                                                  shmemi_offer_t offer) {
  uint64_t offset = (uintptr_t)offer.first - (uintptr_t)shmemi_job.shortcut.base;
  uint64_t other = (uintptr_t)offer.second - (uintptr_t)shmemi_job.shortcut.base;
  if (!offer.size) return digest;
  if (SHMEMI_LIKELY(shmemi_max(offset, other) < shmemi_job.shortcut.size))
    return shmemi_digest_add(shmemi_digest_add(digest, base + offset), base + other);
  SHMEMI_NO_UNROLL
  for (int i = 0; i < 2; i++)
    digest = shmemi_digest_add(digest, shmemi_name_in_heap(i ? offer.second : offer.first));
  return digest;
}

/* A barrier, on a mapped team. Every thread of every PE learns the same: whether all passed the
 * same digest, which is not 0, and offered the same buffers, which all of them reach. */
SHMEMI_NOINLINE bool shmemi_all_share(shmemi_call_t call, shmemi_collective_kind_t kind,
                                      shmem_team_t handle, uint64_t digest, shmemi_offer_t offer) {
  const uint64_t mask = shmemi_low_bits(SHMEMI_KIND_SHIFT);
  call.has_mapped_team = true;
  shmemi_scope_sync(call.scope);
  shmemi_team_t team = shmemi_team_of(call, handle);
  uint64_t base = 0;
  /* These two loads travel together, and meanwhile the buffers are looked up. */
  if (shmemi_scope_rank(call.scope) < SHMEMI_FAN_OUT)
    base = shmemi_word_load_relaxed(shmemi_job.shortcut_name, sizeof base);
  shmemi_turn_t turn = shmemi_next_barrier(call, team);
  if (shmemi_scope_rank(call.scope) < SHMEMI_FAN_OUT)
    digest = digest && shmemi_offer_is_mapped(team.members, offer)
                 ? shmemi_digest_offer(digest, base, offer)
                 : 0;
  digest = shmemi_barrier_rounds(call, team, turn,
                                 (uint64_t)(kind + 1) << SHMEMI_KIND_SHIFT | (digest & mask), true);
  return shmemi_scope_share(call.scope, digest & mask && !(digest & SHMEMI_DIFFERS));
}

/* The barrier after the work. */
SHMEMI_NOINLINE void shmemi_end_sharing(shmemi_call_t call, shmem_team_t handle) {
  call.has_mapped_team = true;
  shmemi_sync(call, handle);
}
#endif

/* Stops the kernel, if the scope's first thread finds the fault. */
SHMEMI_ALWAYS_INLINE void shmemi_refuse_overlap(shmemi_call_t call, bool overlaps) {
  if (SHMEMI_UNLIKELY(overlaps) && shmemi_scope_rank(call.scope) == 0)
    shmemi_fault(call.routine,
                 "the buffers overlap, in none of this collective's in-place layouts; "
                 "pass separate buffers");
}

#endif
