#include "copy/parallel_copy.h"

#include <slabshmem/arch/portable.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/system/os.h"
#include "base/wait.h"
#include "bootstrap/node.h"
#include "bootstrap/placement.h"

enum { MOST_COPY_THREADS = 7, SLICE = 64 << 10, LEAST_SHARED = 4 * SLICE, LINGER_NS = 200000 };

static struct {
  pthread_mutex_t lock; /* held by the thread whose copy this is */
  pthread_t threads[MOST_COPY_THREADS];
  int thread_count, users;
  char *dest;
  const char *source;
  size_t size;
  atomic_bool is_closing;
  _Atomic uint32_t round;
  atomic_int sleepers;
  _Atomic int64_t unclaimed; /* slices; whoever takes one may read the fields above */
  _Atomic int64_t unfinished;
} copy_threads = {.lock = PTHREAD_MUTEX_INITIALIZER};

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
  for (int64_t left; copy_threads.unclaimed > 0 && (left = copy_threads.unclaimed--) > 0;) {
    size_t offset = ((copy_threads.size - 1) / SLICE + 1 - (size_t)left) * SLICE;
    stream_copy(copy_threads.dest + offset, copy_threads.source + offset,
                shmemi_min(SLICE, copy_threads.size - offset));
    stream_fence();
    copy_threads.unfinished--;
  }
}

/* A copy thread lingers after a round, since the next chunk of the same copy is about to come. */
static void *copy_when_asked(void *unused) {
  for (uint32_t seen = copy_threads.round; !copy_threads.is_closing; seen = copy_threads.round) {
    copy_slices();
    for (uint64_t until = clock_ns() + LINGER_NS; copy_threads.round == seen && clock_ns() < until;)
      wait_relax();
    copy_threads.sleepers++;
    if (!copy_threads.is_closing) wait_while_equal(&copy_threads.round, seen);
    copy_threads.sleepers--;
  }
  return unused;
}

static void start_round(void) {
  copy_threads.round++;
  if (copy_threads.sleepers) wait_wake_all(&copy_threads.round);
}

bool parallel_copy_begin(void *dest, const void *source, size_t size) {
  if (size < LEAST_SHARED || pthread_mutex_trylock(&copy_threads.lock) != 0) return false;
  copy_threads.dest = dest;
  copy_threads.source = source;
  copy_threads.size = size;
  copy_threads.unfinished = (int64_t)((size - 1) / SLICE + 1);
  copy_threads.unclaimed = copy_threads.unfinished;
  start_round();
  return true;
}

void parallel_copy_end(void) {
  copy_slices();
  for (waiter_t waiter = {&node.progress, .is_local = true}; copy_threads.unfinished;)
    wait_step(&waiter);
  pthread_mutex_unlock(&copy_threads.lock);
}

void parallel_copy(void *dest, const void *source, size_t size) {
  if (parallel_copy_begin(dest, source, size)) {
    parallel_copy_end();
  } else {
    stream_copy(dest, source, size);
    stream_fence();
  }
}

void parallel_copy_retain(void) {
  pthread_mutex_lock(&copy_threads.lock);
  int wanted =
      (int)shmemi_min((uint64_t)shmemi_max(1, (uint64_t)placement.cores) - 1, MOST_COPY_THREADS);
  copy_threads.users++;
  while (copy_threads.thread_count < wanted &&
         os_thread(&copy_threads.threads[copy_threads.thread_count], "copy", copy_when_asked, NULL))
    copy_threads.thread_count++;
  pthread_mutex_unlock(&copy_threads.lock);
}

void parallel_copy_release(void) {
  pthread_mutex_lock(&copy_threads.lock);
  if (--copy_threads.users == 0) {
    copy_threads.is_closing = true;
    start_round();
    while (copy_threads.thread_count)
      pthread_join(copy_threads.threads[--copy_threads.thread_count], NULL);
    copy_threads.is_closing = false;
  }
  pthread_mutex_unlock(&copy_threads.lock);
}
