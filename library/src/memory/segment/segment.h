/* The table of symmetric address ranges, and where each PE's copy of them is mapped here. */
#ifndef MEMORY_SEGMENT_SEGMENT_H
#define MEMORY_SEGMENT_SEGMENT_H

#include <shmemx.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/digest.h"
#include "bootstrap/members.h"

enum { MOST_SEGMENTS = 4096 };

typedef struct {
  char *base;
  size_t size;
  /* By PE, with NULL for one whose copy is not mapped here. The array itself is NULL for constants
   * that are the same on every PE. */
  char **peers;
  members_t members;     /* the PEs that have a copy */
  uint64_t key;          /* names it in messages, and is the same on all of them */
  struct ledger *ledger; /* of its live blocks, if it is a heap that is checked */
  shmemx_mem_t memory;
  bool is_checked; /* each access is, so the segment cannot be a window */
  bool read_only;
  bool is_file; /* a shared file in memory, whose pages nobody but this PE's library replaces */
  bool leaves_atomics_to_owner; /* this PE's GPU has none in some peer's copy */
} segment_t;

static inline bool segment_holds(const segment_t *segment, const void *address) {
  return (uintptr_t)address - (uintptr_t)segment->base < segment->size;
}

/* Its key, for kernels. */
static inline uint32_t segment_short_key(const segment_t *segment) {
  return (uint32_t)digest_add(0, segment->key);
}

/* A window is a segment that the hot path tests for inline, with no lookup: the default heap and
 * the static data, if loads and stores reach them. */
typedef enum { WINDOW_HEAP, WINDOW_STATIC, WINDOWS } window_t;

typedef struct {
  unsigned npes; /* 0 while the library is not initialized */
  struct {
    uintptr_t base;
    size_t size;
    atomic_size_t direct_size; /* the same, or 0 while a batch session is open */
    char **peers;
  } windows[WINDOWS];
} shortcuts_t;

extern shortcuts_t shortcuts __attribute__((visibility("hidden")));

__attribute__((always_inline)) static inline bool segment_try_windows(const void *address,
                                                                      size_t size, int pe,
                                                                      char **mapped,
                                                                      bool is_direct) {
  if (__builtin_expect((unsigned)pe >= shortcuts.npes, 0)) return false;
#pragma GCC unroll 2
  for (int i = 0; i < WINDOWS; i++) {
    size_t offset = (uintptr_t)address - shortcuts.windows[i].base;
    size_t limit =
        is_direct ? atomic_load_explicit(&shortcuts.windows[i].direct_size, memory_order_relaxed)
                  : shortcuts.windows[i].size;
    if (__builtin_expect(offset < limit && size <= limit - offset, 1)) {
      char *peer = shortcuts.windows[i].peers[pe];
      *mapped = (char *)((uintptr_t)peer + offset);
      return __builtin_expect(peer != NULL, 1);
    }
  }
  return false;
}

/* The hot path of all communication. Sets *mapped to the PE's copy of size bytes at address, or
 * returns false if the request needs segment_find, or is wrong. */
static inline bool segment_shortcut(const void *address, size_t size, int pe, char **mapped) {
  return segment_try_windows(address, size, pe, mapped, false);
}

/* The same, but it also fails while direct access is not allowed. */
static inline bool segment_direct(const void *address, size_t size, int pe, char **mapped) {
  return segment_try_windows(address, size, pe, mapped, true);
}

void segment_allow_direct_access(bool is_allowed);

/* NULL closes the window. */
void segment_set_window(window_t window, const segment_t *segment);

/* Counts the additions and removals. */
extern _Atomic unsigned segment_changes __attribute__((visibility("hidden")));

/* The segment is not copied. Returns a status. */
int segment_add(const segment_t *segment);
void segment_remove(const segment_t *segment);

/* Whatever takes pages from under this PE's copy of a segment does so between these two calls. The
 * first may wait for other PEs, whose keys to those pages must go first. */
void segment_begin_release(const segment_t *segment, size_t offset, size_t size);
void segment_end_release(void);

typedef struct {
  void (*begin)(const segment_t *segment, size_t offset, size_t size);
  void (*end)(void);
} release_listener_t;

/* While there are no heaps. */
void segment_set_release_listener(const release_listener_t *listener);

/* The segment that holds the address, or NULL. Safe while other threads add and remove others. */
const segment_t *segment_find(const void *address);
const segment_t *segment_with_key(uint64_t key);
/* Whether this is the address of a segment in the table. It is not dereferenced. */
bool segment_is_listed(const segment_t *segment);

#endif
