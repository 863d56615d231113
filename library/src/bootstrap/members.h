/* Some PEs in an order: evenly spaced, as a node's always are, or listed. */
#ifndef BOOTSTRAP_MEMBERS_H
#define BOOTSTRAP_MEMBERS_H

#include <slabshmem/abi/members.h>

typedef shmemi_members_t members_t;

enum { MOST_MEMBER_LISTS = 16385 };

typedef struct {
  int npes;   /* of the job */
  int *ranks; /* by PE; -1 for one that is no member */
  int pes[];
} member_list_t;

extern member_list_t *member_lists[MOST_MEMBER_LISTS];

static inline int members_pe(members_t members, int rank) {
  return shmemi_is_listed(members) ? member_lists[shmemi_list_number(members)]->pes[rank]
                                   : members.start + rank * members.stride;
}

/* The rank of a PE, or -1. */
static inline int members_rank(members_t members, int pe) {
  if (__builtin_expect(members.stride == 1, 1) || !shmemi_is_listed(members))
    return shmemi_spaced_rank(members, pe);
  const member_list_t *list = member_lists[shmemi_list_number(members)];
  return (unsigned)pe < (unsigned)list->npes ? list->ranks[pe] : -1;
}

bool members_contain(members_t outer, members_t inner);

/* Appends a PE if the set stays evenly spaced. An empty set is all zeros. */
bool members_extend(members_t *members, int pe);

/* Appends one of npes PEs. If the set is then uneven, it becomes the list of this number, which
 * members_discard frees. False leaves a cause. */
bool members_append(members_t *members, int pe, int npes, int list_number);
void members_discard(members_t members);

#endif
