/* Records how a heap is used, and replays its calls on every built-in strategy. Where memory for
 * the records runs out, it stops, and the report says so. Each call takes NULL as "do nothing". */
#ifndef REPORT_USAGE_H
#define REPORT_USAGE_H

#include <shmemx_strategy.h>

typedef struct usage usage_t;

/* NULL leaves a cause. */
usage_t *usage_create(size_t size, size_t unit);
void usage_destroy(usage_t *usage);

/* A new block. If old has a size, it takes that one's place, as after a realloc. */
void usage_take(usage_t *usage, shmemx_span_t old, shmemx_span_t span, size_t asked,
                size_t alignment);
void usage_free(usage_t *usage, size_t offset);

/* Adds the heap's section to the report. huge_pages says what it got of them, or is empty. */
void usage_report(usage_t *usage, const char *title, const char *huge_pages);

#endif
