/* A queue's section of the heap report. */
#ifndef QUEUE_STATISTICS_H
#define QUEUE_STATISTICS_H

#include <slabshmem/arch/portable.h>

#include "base/config.h"
#include "queue/batching.h"
#include "report/report.h"

typedef struct {
  uint64_t requests[SHMEMI_SIZE_CLASSES];
  bool is_reported;
} statistics_t;

static inline void statistics_count(statistics_t *statistics, size_t size) {
  if (config.stats)
    statistics->requests[shmemi_min(shmemi_log2_up(size), SHMEMI_SIZE_CLASSES - 1)]++;
}

/* Only the first call adds the section. */
static inline void statistics_report(statistics_t *statistics, const batcher_t *batcher) {
  if (!config.stats || statistics->is_reported) return;
  const ring_t *ring = &batcher->ring;
  section_t section = {
      "queue",           ring->capacity, ring->peak, batcher->padding, ring->capacity - ring->peak,
      "over all copies", "at the peak"};
  memcpy(section.requests, statistics->requests, sizeof section.requests);
  statistics->is_reported = true;
  report_add(&section);
}

#endif
