/* Shows calls to a profiler, as ranges of time. With none, a range costs two branches. */
#ifndef BASE_RANGES_H
#define BASE_RANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  void (*push)(const char *text);
  void (*pop)(void);
} profiler_t;

void ranges_open(profiler_t profiler);

/* The largest put or get that gets no range. It is SIZE_MAX exactly while no profiler watches. */
extern __attribute__((visibility("hidden"))) size_t largest_unranged;

static inline bool is_profiled(void) { return largest_unranged != SIZE_MAX; }

/* These last until the end of the enclosing block. One inside another is not shown. A size of 0 is
 * left out, and so is a negative PE. */
#define RANGE(routine, size) RANGE_IF(is_profiled(), routine, size, -1)
#define COPY_RANGE(routine, size, pe) RANGE_IF((size) > largest_unranged, routine, size, pe)
#define RANGE_IF(condition, routine, size, pe)                   \
  __attribute__((cleanup(range_leave), unused)) bool is_ranged = \
      __builtin_expect(!!(condition), 0) && range_begin(routine, size, pe)

__attribute__((cold)) bool range_begin(const char *routine, size_t size, int pe);
__attribute__((cold)) void range_end(void);

static inline void range_leave(const bool *is_ranged) {
  if (*is_ranged) range_end();
}

#endif
