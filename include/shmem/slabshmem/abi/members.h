/* Evenly spaced PEs, as the host and kernels both count them. */
#ifndef SHMEMI_ABI_MEMBERS_H
#define SHMEMI_ABI_MEMBERS_H

#include "../arch/portable.h"
#include "layout.h"

typedef struct {
  int start, stride, size;
} shmemi_members_t;

SHMEMI_ABI_SIZE(shmemi_members_t, 12);
SHMEMI_ABI_OFFSET(shmemi_members_t, start, 0);
SHMEMI_ABI_OFFSET(shmemi_members_t, stride, 4);
SHMEMI_ABI_OFFSET(shmemi_members_t, size, 8);

SHMEMI_INLINE int shmemi_member(shmemi_members_t members, int rank) {
  return members.start + rank * members.stride;
}

/* The rank of a PE, or -1. */
SHMEMI_INLINE int shmemi_member_rank(shmemi_members_t members, int pe) {
  int rank = (int)((unsigned)pe - (unsigned)members.start);
  if (SHMEMI_UNLIKELY(members.stride != 1))
    rank = pe < 0 || !members.stride || rank % members.stride ? -1 : rank / members.stride;
  return (unsigned)rank < (unsigned)members.size ? rank : -1;
}

#endif
