/* Lookups take no lock, and cost the same with ten segments as with thousands. Each tries the entry
 * that a hash of its argument led to last time, and only then does a binary search. */
#include "memory/segment/segment.h"

#include <pthread.h>
#include <slabshmem/arch/portable.h>
#include <stdatomic.h>

#include "base/log.h"

shortcuts_t shortcuts;
_Atomic unsigned segment_changes;

/* What a segment can be looked up by: an address in it, its key, or the address of its segment_t.
 */
typedef enum { BY_ADDRESS, BY_KEY, BY_POINTER, ORDERS } order_t;

enum { HINT_BITS = 14, LEAST_HEAP_ALIGNMENT_SHIFT = 21 };

/* An entry has its own copy of the values that match it, so that a lookup never reads a segment
 * that another thread is destroying. A vacant entry has ranges of length 0. */
typedef struct {
  _Atomic uint32_t version; /* odd while the entry changes */
  const segment_t *_Atomic segment;
  struct {
    _Atomic uint64_t first, length;
  } ranges[ORDERS];
} entry_t;

static entry_t entries[MOST_SEGMENTS];
static _Atomic uint16_t hints[ORDERS][1 << HINT_BITS];

/* The indices of the entries in use, sorted in each order. */
static _Atomic uint16_t sorted[ORDERS][MOST_SEGMENTS];
static atomic_int entry_count;
static _Atomic uint32_t table_version; /* odd while any of the above changes */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

#define LOAD_RELAXED(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define STORE_RELAXED(variable, value) \
  atomic_store_explicit(&(variable), value, memory_order_relaxed)

/* The two sides of a sequence lock. */
static void begin_change(_Atomic uint32_t *version) {
  atomic_fetch_add_explicit(version, 1, memory_order_relaxed);
  atomic_thread_fence(memory_order_release);
}

static void end_change(_Atomic uint32_t *version) {
  atomic_fetch_add_explicit(version, 1, memory_order_release);
}

static uint32_t begin_read(const _Atomic uint32_t *version) {
  return atomic_load_explicit(version, memory_order_acquire);
}

static bool read_was_whole(const _Atomic uint32_t *version, uint32_t at_begin) {
  atomic_thread_fence(memory_order_acquire);
  return at_begin % 2 == 0 && LOAD_RELAXED(*version) == at_begin;
}

static inline const segment_t *match(unsigned index, order_t order, uint64_t value) {
  const entry_t *entry = &entries[index];
  uint32_t version = begin_read(&entry->version);
  if (value - LOAD_RELAXED(entry->ranges[order].first) >= LOAD_RELAXED(entry->ranges[order].length))
    return NULL;
  const segment_t *segment = LOAD_RELAXED(entry->segment);
  return read_was_whole(&entry->version, version) ? segment : NULL;
}

/* The number of entries whose range starts at or below the value. */
static int count_up_to(order_t order, uint64_t value) {
  int low = 0;
  for (int high = LOAD_RELAXED(entry_count); low < high;) {
    int middle = (low + high) / 2;
    if (LOAD_RELAXED(entries[LOAD_RELAXED(sorted[order][middle])].ranges[order].first) <= value)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static const segment_t *search(order_t order, uint64_t value, _Atomic uint16_t *hint) {
  int count = count_up_to(order, value);
  if (!count) return NULL;
  uint16_t index = LOAD_RELAXED(sorted[order][count - 1]);
  const segment_t *segment = match(index, order, value);
  if (segment) STORE_RELAXED(*hint, index);
  return segment;
}

/* A search that overlaps a change may miss its entry, and is then repeated under the lock. */
__attribute__((noinline)) static const segment_t *search_until_sure(order_t order, uint64_t value,
                                                                    _Atomic uint16_t *hint) {
  uint32_t version = begin_read(&table_version);
  const segment_t *segment = search(order, value, hint);
  if (segment || read_was_whole(&table_version, version)) return segment;
  pthread_mutex_lock(&lock);
  segment = search(order, value, hint);
  pthread_mutex_unlock(&lock);
  return segment;
}

static inline const segment_t *look_up(order_t order, uint64_t value) {
  uint64_t hashed = order == BY_ADDRESS ? value >> LEAST_HEAP_ALIGNMENT_SHIFT : value;
  _Atomic uint16_t *hint = &hints[order][hashed * 0x9e3779b97f4a7c15U >> (64 - HINT_BITS)];
  const segment_t *segment = match(LOAD_RELAXED(*hint), order, value);
  return segment ? segment : search_until_sure(order, value, hint);
}

const segment_t *segment_find(const void *address) {
  return look_up(BY_ADDRESS, (uintptr_t)address);
}

const segment_t *segment_with_key(uint64_t key) { return look_up(BY_KEY, key); }

bool segment_is_listed(const segment_t *segment) {
  return look_up(BY_POINTER, (uintptr_t)segment) != NULL;
}

/* NULL makes the entry vacant. */
static void fill(entry_t *entry, const segment_t *segment) {
  static const segment_t none;
  const segment_t *from = segment ? segment : &none;
  const uint64_t firsts[ORDERS] = {(uintptr_t)from->base, from->key, (uintptr_t)segment};
  begin_change(&entry->version);
  STORE_RELAXED(entry->segment, segment);
  for (order_t order = 0; order < ORDERS; order++) {
    STORE_RELAXED(entry->ranges[order].first, firsts[order]);
    STORE_RELAXED(entry->ranges[order].length, order == BY_ADDRESS ? from->size : segment != NULL);
  }
  end_change(&entry->version);
}

static void insert(const segment_t *segment, int count) {
  uint16_t index = 0;
  while (LOAD_RELAXED(entries[index].segment)) index++;
  fill(&entries[index], segment);
  for (order_t order = 0; order < ORDERS; order++) {
    int place = count_up_to(order, LOAD_RELAXED(entries[index].ranges[order].first));
    for (int at = count; at > place; at--)
      STORE_RELAXED(sorted[order][at], LOAD_RELAXED(sorted[order][at - 1]));
    STORE_RELAXED(sorted[order][place], index);
  }
  STORE_RELAXED(entry_count, count + 1);
}

static void erase(uint16_t index, int count) {
  for (order_t order = 0; order < ORDERS; order++) {
    int at = count_up_to(order, LOAD_RELAXED(entries[index].ranges[order].first)) - 1;
    SHMEMI_ASSERT(at >= 0 && LOAD_RELAXED(sorted[order][at]) == index);
    for (; at + 1 < count; at++)
      STORE_RELAXED(sorted[order][at], LOAD_RELAXED(sorted[order][at + 1]));
  }
  STORE_RELAXED(entry_count, count - 1);
  fill(&entries[index], NULL);
}

static int begin_table_change(void) {
  pthread_mutex_lock(&lock);
  begin_change(&table_version);
  return LOAD_RELAXED(entry_count);
}

static void end_table_change(void) {
  end_change(&table_version);
  atomic_fetch_add_explicit(&segment_changes, 1, memory_order_release);
  pthread_mutex_unlock(&lock);
}

int segment_add(const segment_t *segment) {
  SHMEMI_ASSERT(segment->size && !segment_find(segment->base) && !segment_with_key(segment->key));
  int count = begin_table_change();
  if (count < MOST_SEGMENTS) insert(segment, count);
  end_table_change();
  if (count < MOST_SEGMENTS) return SHMEMX_SUCCESS;
  return fail_because(SHMEMX_ERR_NO_MEMORY, "a PE can have about %d heaps at most; destroy some",
                      MOST_SEGMENTS);
}

void segment_remove(const segment_t *segment) {
  _Atomic uint16_t index = 0;
  int count = begin_table_change();
  if (search(BY_POINTER, (uintptr_t)segment, &index)) erase(LOAD_RELAXED(index), count);
  end_table_change();
}

static const release_listener_t *release_listener;

void segment_set_release_listener(const release_listener_t *listener) {
  release_listener = listener;
}

void segment_begin_release(const segment_t *segment, size_t offset, size_t size) {
  if (release_listener) release_listener->begin(segment, offset, size);
}

void segment_end_release(void) {
  if (release_listener) release_listener->end();
}

void segment_allow_direct_access(bool is_allowed) {
  for (window_t window = 0; window < WINDOWS; window++)
    STORE_RELAXED(shortcuts.windows[window].direct_size,
                  is_allowed ? shortcuts.windows[window].size : 0);
}

void segment_set_window(window_t window, const segment_t *segment) {
  shortcuts.windows[window].base = segment ? (uintptr_t)segment->base : 0;
  shortcuts.windows[window].size = segment ? segment->size : 0;
  STORE_RELAXED(shortcuts.windows[window].direct_size, shortcuts.windows[window].size);
  shortcuts.windows[window].peers = segment ? segment->peers : NULL;
}
