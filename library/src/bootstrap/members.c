#include "bootstrap/members.h"

#include <stdlib.h>

#include "base/system/os.h"

member_list_t *member_lists[MOST_MEMBER_LISTS];

bool members_contain(members_t outer, members_t inner) {
  for (int rank = 0; rank < inner.size; rank++)
    if (members_rank(outer, members_pe(inner, rank)) < 0) return false;
  return true;
}

bool members_extend(members_t *members, int pe) {
  if (members->size == 0) *members = (members_t){pe, 1, 0};
  if (members->size == 1) members->stride = pe - members->start;
  if (pe != members_pe(*members, members->size)) return false;
  members->size++;
  return true;
}

static void put(member_list_t *list, int rank, int pe) {
  list->pes[rank] = pe;
  list->ranks[pe] = rank;
}

static bool make_listed(members_t *members, int npes, int number) {
  member_list_t *list = os_calloc(1, sizeof *list + 2 * (size_t)npes * sizeof(int));
  if (!list) return false;
  list->npes = npes;
  list->ranks = list->pes + npes;
  for (int pe = 0; pe < npes; pe++) list->ranks[pe] = -1;
  for (int rank = 0; rank < members->size; rank++) put(list, rank, members_pe(*members, rank));
  member_lists[number] = list;
  members->stride = SHMEMI_LISTED - number;
  return true;
}

bool members_append(members_t *members, int pe, int npes, int list_number) {
  if (!shmemi_is_listed(*members)) {
    if (members_extend(members, pe)) return true;
    if (!make_listed(members, npes, list_number)) return false;
  }
  put(member_lists[list_number], members->size++, pe);
  return true;
}

void members_discard(members_t members) {
  if (!shmemi_is_listed(members)) return;
  free(member_lists[shmemi_list_number(members)]);
  member_lists[shmemi_list_number(members)] = NULL;
}
