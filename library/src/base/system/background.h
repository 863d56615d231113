/* Work that the library does in the background from time to time. One thread runs all tasks. It
 * exists only while some task is scheduled. */
#ifndef BASE_SYSTEM_BACKGROUND_H
#define BASE_SYSTEM_BACKGROUND_H

#include <stdbool.h>
#include <stdint.h>

#define MILLISECOND_NS ((uint64_t)1000000)
#define TASK_DONE UINT64_MAX

/* The owner sets the first two fields, and the rest start as zeros. */
typedef struct task {
  /* Works for a few milliseconds at most, and returns the nanoseconds until its next run, or
   * TASK_DONE. It must not wait for a lock that is held around background_cancel. */
  uint64_t (*run)(void *context);
  void *context;

  bool is_listed;
  uint64_t due_ns;
  struct task *next;
} background_task_t;

/* Makes the task run after this delay, or sooner if it was due sooner. Returns false if the thread
 * cannot be started. */
bool background_schedule(background_task_t *task, uint64_t delay_ns);

/* When this returns, the task is not running and will not run. */
void background_cancel(background_task_t *task);

#endif
