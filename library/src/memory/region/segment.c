#include "memory/region/segment.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/log.h"

shortcuts_t shortcuts;
_Atomic unsigned segment_changes;

/* An entry repeats its range, so that a search never reads a segment that is being destroyed. */
typedef struct {
  _Atomic uintptr_t base;
  _Atomic uintptr_t end;
  _Atomic uint64_t key;
  _Atomic uint32_t version; /* odd while the entry changes */
  const segment_t *_Atomic segment;
} entry_t;

static entry_t entries[MOST_SEGMENTS];
static atomic_int entry_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void segment_set_window(window_t window, const segment_t *segment) {
  shortcuts.windows[window].base = segment ? (uintptr_t)segment->base : 0;
  shortcuts.windows[window].size = segment ? segment->size : 0;
  shortcuts.windows[window].peers = segment ? segment->peers : NULL;
}

/* Puts after in the place of before, which is NULL for a vacant entry. */
static bool replace(const segment_t *before, const segment_t *after) {
  pthread_mutex_lock(&lock);
  int index = 0;
  while (index < entry_count && entries[index].segment != before) index++;
  bool found = index < (before ? entry_count : MOST_SEGMENTS);
  if (found) {
    entry_t *entry = &entries[index];
    entry->version++;
    entry->segment = after;
    entry->key = after ? after->key : 0;
    entry->base = after ? (uintptr_t)after->base : 0;
    entry->end = after ? (uintptr_t)after->base + after->size : 0;
    entry->version++;
    segment_changes++;
    if (index == entry_count) entry_count++;
    while (entry_count && !entries[entry_count - 1].segment) entry_count--;
  }
  pthread_mutex_unlock(&lock);
  return found;
}

int segment_add(const segment_t *segment) {
  if (replace(NULL, segment)) return SHMEMX_SUCCESS;
  return fail_because(SHMEMX_ERR_NO_MEMORY, "a PE can have about %d heaps at most; destroy some",
                      MOST_SEGMENTS);
}

void segment_remove(const segment_t *segment) { replace(segment, NULL); }

static const segment_t *match(int index, uintptr_t address) {
  const entry_t *entry = &entries[index];
  uint32_t version = entry->version;
  if (address < entry->base || address >= entry->end) return NULL;
  const segment_t *segment = entry->segment;
  return version % 2 == 0 && version == entry->version ? segment : NULL;
}

const segment_t *segment_find(const void *address) {
  static _Thread_local int latest;
  const segment_t *segment = match(latest, (uintptr_t)address);
  for (int index = 0; !segment && index < entry_count; index++) {
    segment = match(index, (uintptr_t)address);
    if (segment) latest = index;
  }
  return segment;
}

/* No message names a segment that is being added or removed. */
const segment_t *segment_with_key(uint64_t key) {
  static _Thread_local int latest;
  for (int index = 0; entries[latest].key != key; latest = index++)
    if (index >= entry_count) return NULL;
  return entries[latest].segment;
}
