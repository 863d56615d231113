#include "base/ranges.h"

#include "base/log.h"

size_t largest_unranged = SIZE_MAX;
static profiler_t profiler;
static _Thread_local bool is_in_range;

void ranges_open(profiler_t found) {
  if (!found.push || profiler.push) return;
  profiler = found;
  largest_unranged = (64 << 10) - 1;
}

bool range_begin(const char *routine, size_t size, int pe) {
  char text[160];
  if (is_in_range) return false;
  int length = snprintf(text, sizeof text, "%.64s: PE %d", routine, log_pe());
  if (size) length += snprintf(text + length, sizeof text - (size_t)length, ", %zu bytes", size);
  if (pe >= 0) snprintf(text + length, sizeof text - (size_t)length, ", with PE %d", pe);
  profiler.push(text);
  return is_in_range = true;
}

void range_end(void) {
  is_in_range = false;
  profiler.pop();
}
