/* Checks a put, get or atomic against this PE's own copy of its target. Every PE has the same
 * blocks and variables, so that holds for whichever PE it names. */
#ifndef MEMORY_CHECK_ACCESS_H
#define MEMORY_CHECK_ACCESS_H

#include "memory/segment/segment.h"

/* For a segment that is checked. False leaves a cause, and a sanitizer has then made its report. */
bool check_access(const segment_t *segment, const void *address, size_t size, int pe,
                  bool is_write);

#endif
