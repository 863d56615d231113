/* The process's other threads as /proc shows them, and whose they are. A "helper" is a thread of
 * this library, or one that MPI or UCX has started for it. All others are the program's. */
#ifndef BASE_SYSTEM_THREADS_H
#define BASE_SYSTEM_THREADS_H

#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* A thread whose name begins so is a helper. New threads inherit their creator's name. */
#define HELPER_PREFIX "[shmem "

typedef struct {
  pid_t id;
  uint64_t start_time; /* tells it from a later thread with the same id */
  char name[16];
} thread_t;

/* A walk over the other threads that run code, which a main thread after pthread_exit and the
 * kernel's workers for io_uring do not. The walk neither allocates nor takes a lock. */
typedef struct {
  int folder;
  bool has_missed; /* a thread that could not be read, as when it has just ended */
  size_t at, size;
  alignas(8) char entries[1024];
} thread_walk_t;

/* False if /proc does not tell. Otherwise thread_walk_end must follow. */
bool thread_walk_begin(thread_walk_t *walk);
bool thread_walk_next(thread_walk_t *walk, thread_t *thread);
void thread_walk_end(thread_walk_t *walk);

/* Reads one of a thread's files in /proc, such as "stat", as far as it fits. */
bool thread_read(pid_t id, const char *file, char *text, size_t capacity);

/* Whether the program has a thread besides the caller. In doubt it has. */
bool threads_program_has_others(void);

/* Threads that the caller starts between these two calls are helpers. Both need std_fds_reserve. */
typedef struct {
  bool was_alone, had_ucx_name;
  char name[16];
} adoption_t;

adoption_t threads_begin_adoption(void);
void threads_end_adoption(adoption_t adoption);

#endif
