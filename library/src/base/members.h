/* Evenly spaced PEs. Teams and nodes are such sets, and so is the intersection of two. */
#ifndef BASE_MEMBERS_H
#define BASE_MEMBERS_H

#include <slabshmem/abi/members.h>

typedef shmemi_members_t members_t;

static inline int members_pe(members_t members, int rank) { return shmemi_member(members, rank); }

/* The rank of a PE, or -1. */
static inline int members_rank(members_t members, int pe) {
  return shmemi_member_rank(members, pe);
}

static inline bool members_contain(members_t outer, members_t inner) {
  return members_rank(outer, inner.start) >= 0 &&
         members_rank(outer, members_pe(inner, inner.size - 1)) >= 0 &&
         (inner.size == 1 || inner.stride % outer.stride == 0);
}

/* Appends a PE if the set stays evenly spaced. An empty set is all zeros. */
static inline bool members_extend(members_t *members, int pe) {
  if (members->size == 0) *members = (members_t){pe, 1, 0};
  if (members->size == 1) members->stride = pe - members->start;
  if (pe != members_pe(*members, members->size)) return false;
  members->size++;
  return true;
}

#endif
