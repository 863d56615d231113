/* From a rank to a PE and back, for members that may be listed. */
#ifndef SHMEMI_COMM_MEMBERS_H
#define SHMEMI_COMM_MEMBERS_H

#include "job.h"

SHMEMI_ALWAYS_INLINE int shmemi_member(shmemi_members_t members, int rank) {
  if (!shmemi_is_listed(members)) return members.start + rank * members.stride;
  uint32_t number = shmemi_no_hoist((uint32_t)shmemi_list_number(members));
#ifdef SHMEMI_IN_KERNEL
  return shmemi_job.lists[number][rank];
#else
  return shmem_team_translate_pe((shmem_team_t)(uintptr_t)number, rank, SHMEM_TEAM_WORLD);
#endif
}

/* The rank of a PE, or -1. */
SHMEMI_ALWAYS_INLINE int shmemi_member_rank(shmemi_members_t members, int pe) {
  if (!shmemi_is_listed(members)) return shmemi_spaced_rank(members, pe);
  int rank = members.size - 1;
  SHMEMI_NO_UNROLL
  while (rank >= 0 && shmemi_member(members, rank) != pe) rank--;
  return rank;
}

#endif
