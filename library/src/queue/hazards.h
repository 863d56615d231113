/* The host memory that a queue's copies under way will write. A put reads its source at once, and a
 * get is delivered late, so either could overtake an earlier copy that it overlaps. */
#ifndef QUEUE_HAZARDS_H
#define QUEUE_HAZARDS_H

#include <slabshmem/arch/portable.h>

/* One range around all the writes, so a hazard may be seen where there is none. */
typedef struct {
  uintptr_t start, end;
} extent_t;

typedef struct {
  extent_t puts, gets;
} hazards_t;

static inline bool extent_touches(extent_t extent, const void *address, size_t size) {
  return (uintptr_t)address < extent.end && (uintptr_t)address + size > extent.start;
}

static inline void extent_add(extent_t *extent, const void *address, size_t size) {
  extent->start = extent->end ? shmemi_min(extent->start, (uintptr_t)address) : (uintptr_t)address;
  extent->end = shmemi_max(extent->end, (uintptr_t)address + size);
}

static inline bool hazards_exist(const hazards_t *hazards) {
  return hazards->puts.end || hazards->gets.end;
}

static inline bool hazards_touch(const hazards_t *hazards, const void *address, size_t size) {
  return extent_touches(hazards->puts, address, size) ||
         extent_touches(hazards->gets, address, size);
}

#endif
