/* Which PEs and addresses can be reached, and where. */
#include "api/entry.h"
#include "memory/segment/static_segments.h"

ROUTINE(int, shmem_pe_accessible, (int pe)) {
  return (unsigned)pe < shortcuts.npes && static_segments_same_program(pe);
}

ROUTINE(int, shmem_addr_accessible, (const void *addr, int pe)) {
  place_t place;
  return route_find(addr, 1, pe, ACCESS_NONE, &place);
}

/* A pointer to device memory is one that only kernels can use. */
static void *pointer_to(const void *dest, int pe) {
  place_t place;
  if (segment_shortcut(dest, 1, pe, &place.address)) return place.address;
  return route_find(dest, 1, pe, ACCESS_NONE, &place) && node_holds(pe) ? place.address : NULL;
}

ROUTINE(void *, shmem_ptr, (const void *dest, int pe)) { return pointer_to(dest, pe); }

ROUTINE(void *, shmem_team_ptr, (shmem_team_t team, const void *dest, int pe)) {
  const team_t *own = team_of(NAME, team);
  return own && pe >= 0 && pe < own->members.size ? pointer_to(dest, team_pe(own, pe)) : NULL;
}
