/* A check for what another thread brings about in its own time. */
#ifndef TESTS_EVENTUALLY_H
#define TESTS_EVENTUALLY_H

#include <time.h>
#include <unistd.h>

#include "check.h"

/* Repeats the check until it holds. Give it far longer than a loaded machine needs. */
#define CHECK_WITHIN(seconds, condition)                                   \
  for (time_t limit = time(NULL) + (seconds); !(condition); usleep(10000)) \
  CHECK(time(NULL) < limit || (condition))

#endif
