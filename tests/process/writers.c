#include "writers.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { WRITERS = 2 };

/* The filler comes after the counters, and takes long enough to copy for a writer to be scheduled.
 */
static struct {
  atomic_long counters[WRITERS];
  char filler[32 << 20];
} data;

static pthread_t threads[WRITERS];
static atomic_int is_stopping;

/* Like many a library's thread, it blocks all signals. */
static void *write_until_stopped(void *counter) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  intptr_t writes = 0;
  for (; !atomic_load_explicit(&is_stopping, memory_order_relaxed); writes++)
    atomic_fetch_add_explicit((atomic_long *)counter, 1, memory_order_relaxed);
  return (void *)writes;
}

void writers_start(void) {
  memset(data.filler, 1, sizeof data.filler);
  for (int i = 0; i < WRITERS; i++) {
    if (pthread_create(&threads[i], NULL, write_until_stopped, &data.counters[i])) abort();
    while (!atomic_load_explicit(&data.counters[i], memory_order_relaxed)) sched_yield();
  }
}

long writers_stop(void) {
  long lost = 0;
  atomic_store_explicit(&is_stopping, 1, memory_order_relaxed);
  for (int i = 0; i < WRITERS; i++) {
    void *writes;
    pthread_join(threads[i], &writes);
    lost += (intptr_t)writes - atomic_load_explicit(&data.counters[i], memory_order_relaxed);
  }
  return lost;
}
