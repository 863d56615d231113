/* Some PEs in an order, as the host and kernels both count them. Most are evenly spaced. The others
 * are listed: in place of a stride they hold the number of a list, which the host and the GPU each
 * keep a copy of. A team's list has its handle for a number. */
#ifndef SHMEMI_ABI_MEMBERS_H
#define SHMEMI_ABI_MEMBERS_H

#include "../arch/portable.h"
#include "layout.h"

typedef struct {
  int start, stride, size; /* start is the first PE, of a list too */
} shmemi_members_t;

SHMEMI_ABI_SIZE(shmemi_members_t, 12);
SHMEMI_ABI_OFFSET(shmemi_members_t, start, 0);
SHMEMI_ABI_OFFSET(shmemi_members_t, stride, 4);
SHMEMI_ABI_OFFSET(shmemi_members_t, size, 8);

/* List number n has the stride SHMEMI_LISTED - n. */
enum { SHMEMI_LISTED = -(1 << 30) };

SHMEMI_INLINE bool shmemi_is_listed(shmemi_members_t members) {
  return SHMEMI_UNLIKELY(members.stride <= SHMEMI_LISTED);
}

SHMEMI_INLINE int shmemi_list_number(shmemi_members_t members) {
  return SHMEMI_LISTED - members.stride;
}

/* The rank of a PE among evenly spaced ones, or -1. */
SHMEMI_INLINE int shmemi_spaced_rank(shmemi_members_t members, int pe) {
  int rank = (int)((unsigned)pe - (unsigned)members.start);
  if (SHMEMI_UNLIKELY(members.stride != 1))
    rank = pe < 0 || !members.stride || rank % members.stride ? -1 : rank / members.stride;
  return (unsigned)rank < (unsigned)members.size ? rank : -1;
}

#endif
