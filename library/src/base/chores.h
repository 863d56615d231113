/* Work that the library does in the background from time to time. One thread runs all chores. It
 * exists only while some chore is scheduled. */
#ifndef BASE_CHORES_H
#define BASE_CHORES_H

#include <stdbool.h>
#include <stdint.h>

#define MILLISECOND_NS ((uint64_t)1000000)
#define CHORE_DONE UINT64_MAX

/* The owner sets the first two fields, and the rest start as zeros. */
typedef struct chore {
  /* Works for a few milliseconds at most, and returns the nanoseconds until its next run, or
   * CHORE_DONE. It must not wait for a lock that is held around chore_cancel. */
  uint64_t (*run)(void *context);
  void *context;

  bool is_listed;
  uint64_t due_ns;
  struct chore *next;
} chore_t;

/* Makes the chore run after this delay, or sooner if it was due sooner. Returns false if the thread
 * cannot be started. */
bool chore_schedule(chore_t *chore, uint64_t delay_ns);

/* When this returns, the chore is not running and will not run. */
void chore_cancel(chore_t *chore);

#endif
