/* Maps the other PEs' copies of a segment of host memory. Each copy is a shared file. */
#ifndef MEMORY_SEGMENT_SHARED_PAGES_H
#define MEMORY_SEGMENT_SHARED_PAGES_H

#include "memory/segment/segment.h"
#include "team/barrier.h"

/* Collective, with one status for all. The segment's base is this PE's mapping of file. */
int shared_pages_map_peers(segment_t *segment, team_t *team, call_t call, int file);
void shared_pages_unmap_peers(segment_t *segment);

#endif
