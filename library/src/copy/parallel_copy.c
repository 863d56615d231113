#include "copy/parallel_copy.h"

#include <slabshmem/arch/portable.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/os.h"
#include "base/wait.h"
#include "bootstrap/node.h"
#include "bootstrap/placement.h"

enum { MOST_HELPERS = 7, SLICE = 64 << 10, LEAST_SHARED = 4 * SLICE, LINGER_NS = 200000 };

static struct {
  pthread_mutex_t lock; /* held by the thread whose copy this is */
  pthread_t threads[MOST_HELPERS];
  int thread_count, users;
  char *dest;
  const char *source;
  size_t size;
  atomic_bool is_closing;
  _Atomic uint32_t round;
  atomic_int sleepers;
  _Atomic int64_t unclaimed; /* slices; whoever takes one may read the fields above */
  _Atomic int64_t unfinished;
} crew = {.lock = PTHREAD_MUTEX_INITIALIZER};

void stream_copy(void *dest, const void *source, size_t size) {
  char *to = dest;
  const char *from = source;
#ifdef __SSE2__
  enum { LINE = 64, AHEAD = 1024 };
  size_t head = shmemi_min(size, -(uintptr_t)to % LINE);
  memcpy(to, from, head);
  for (to += head, from += head, size -= head; size >= LINE;
       to += LINE, from += LINE, size -= LINE) {
    __builtin_prefetch(from + AHEAD, 0, 2);
    for (int i = 0; i < LINE; i += (int)sizeof(__m128i))
      _mm_stream_si128((void *)(to + i), _mm_loadu_si128((const void *)(from + i)));
  }
#endif
  memcpy(to, from, size);
}

void stream_fence(void) {
#ifdef __SSE2__
  _mm_sfence();
#endif
  atomic_thread_fence(memory_order_release);
}

static void copy_slices(void) {
  for (int64_t left; crew.unclaimed > 0 && (left = crew.unclaimed--) > 0;) {
    size_t offset = ((crew.size - 1) / SLICE + 1 - (size_t)left) * SLICE;
    stream_copy(crew.dest + offset, crew.source + offset, shmemi_min(SLICE, crew.size - offset));
    stream_fence();
    crew.unfinished--;
  }
}

/* A helper lingers after a round, since the next chunk of the same copy is about to come. */
static void *help(void *unused) {
  for (uint32_t seen = crew.round; !crew.is_closing; seen = crew.round) {
    copy_slices();
    for (uint64_t until = clock_ns() + LINGER_NS; crew.round == seen && clock_ns() < until;)
      wait_relax();
    crew.sleepers++;
    if (!crew.is_closing) wait_while_equal(&crew.round, seen);
    crew.sleepers--;
  }
  return unused;
}

static void start_round(void) {
  crew.round++;
  if (crew.sleepers) wait_wake_all(&crew.round);
}

void parallel_copy(void *dest, const void *source, size_t size) {
  if (size < LEAST_SHARED || pthread_mutex_trylock(&crew.lock) != 0) {
    stream_copy(dest, source, size);
    stream_fence();
    return;
  }
  crew.dest = dest;
  crew.source = source;
  crew.size = size;
  crew.unfinished = (int64_t)((size - 1) / SLICE + 1);
  crew.unclaimed = crew.unfinished;
  start_round();
  copy_slices();
  for (waiter_t waiter = {&node.progress, .is_local = true}; crew.unfinished;) wait_step(&waiter);
  pthread_mutex_unlock(&crew.lock);
}

void parallel_copy_retain(void) {
  pthread_mutex_lock(&crew.lock);
  int wanted =
      (int)shmemi_min((uint64_t)shmemi_max(1, (uint64_t)placement.cores) - 1, MOST_HELPERS);
  crew.users++;
  while (crew.thread_count < wanted && os_thread(&crew.threads[crew.thread_count], help, NULL))
    crew.thread_count++;
  pthread_mutex_unlock(&crew.lock);
}

void parallel_copy_release(void) {
  pthread_mutex_lock(&crew.lock);
  if (--crew.users == 0) {
    crew.is_closing = true;
    start_round();
    while (crew.thread_count) pthread_join(crew.threads[--crew.thread_count], NULL);
    crew.is_closing = false;
  }
  pthread_mutex_unlock(&crew.lock);
}
