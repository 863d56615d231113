/* Device memory has no access rights while no kernel runs. Copies use a second mapping of it. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "fake_device.h"

enum { MOST_RANGES = 1 << 16 };

typedef struct {
  char *start, *alias;
  size_t size;
} guarded_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static guarded_t ranges[MOST_RANGES];
static int range_count;
static int kernel_threads;

static void protect(guarded_t range) {
  if (mprotect(range.start, range.size, kernel_threads ? PROT_READ | PROT_WRITE : PROT_NONE))
    abort();
}

static void count_kernel_threads(int change) {
  pthread_mutex_lock(&lock);
  bool was_open = kernel_threads;
  kernel_threads += change;
  for (int i = 0; i < range_count && !(was_open && kernel_threads); i++) protect(ranges[i]);
  pthread_mutex_unlock(&lock);
}

void fake_kernel_enter(void) { count_kernel_threads(1); }
void fake_kernel_leave(void) { count_kernel_threads(-1); }

void fake_memory_guard(void *start, size_t size) {
  guarded_t range = {start, mremap(start, 0, size, MREMAP_MAYMOVE), size};
  pthread_mutex_lock(&lock);
  if (range.alias == MAP_FAILED || range_count == MOST_RANGES) abort();
  ranges[range_count++] = range;
  protect(range);
  pthread_mutex_unlock(&lock);
}

void fake_memory_unguard(const void *start) {
  pthread_mutex_lock(&lock);
  for (int i = 0; i < range_count; i++) {
    if (ranges[i].start != start) continue;
    munmap(ranges[i].alias, ranges[i].size);
    ranges[i] = ranges[--range_count];
  }
  pthread_mutex_unlock(&lock);
}

/* Cuts *size to what lies in one piece from there on. */
static char *alias_of(const char *address, size_t *size) {
  for (int i = 0; i < range_count; i++) {
    size_t offset = (uintptr_t)address - (uintptr_t)ranges[i].start;
    if (offset >= ranges[i].size) continue;
    if (*size > ranges[i].size - offset) *size = ranges[i].size - offset;
    return ranges[i].alias + offset;
  }
  return (char *)address;
}

/* A word moves in one access, since it may be a flag. */
static void move(void *dest, const void *source, size_t size) {
  bool is_aligned = ((uintptr_t)dest | (uintptr_t)source) % size == 0;
  if (is_aligned && size == sizeof(uint64_t))
    *(_Atomic uint64_t *)dest = *(const _Atomic uint64_t *)source;
  else if (is_aligned && size == sizeof(uint32_t))
    *(_Atomic uint32_t *)dest = *(const _Atomic uint32_t *)source;
  else
    memmove(dest, source, size);
}

void fake_memory_copy(void *dest, const void *source, size_t size) {
  pthread_mutex_lock(&lock);
  for (size_t done = 0, part; done < size; done += part) {
    part = size - done;
    char *to = alias_of((char *)dest + done, &part);
    const char *from = alias_of((const char *)source + done, &part);
    move(to, from, part);
  }
  pthread_mutex_unlock(&lock);
}

void fake_memory_fill(void *dest, int byte, size_t size) {
  pthread_mutex_lock(&lock);
  for (size_t done = 0, part; done < size; done += part) {
    part = size - done;
    char *to = alias_of((char *)dest + done, &part);
    memset(to, byte, part);
  }
  pthread_mutex_unlock(&lock);
}

void *fake_memory_reach(const void *address) {
  pthread_mutex_lock(&lock);
  void *alias = alias_of(address, &(size_t){1});
  pthread_mutex_unlock(&lock);
  return alias;
}
