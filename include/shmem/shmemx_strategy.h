/* The table of functions through which a heap asks a strategy which offsets to use.
 *
 * A strategy never touches the heap's memory. It must be deterministic: the same calls give the
 * same answers on every PE. The heap serialises the calls on one state. */
#ifndef SHMEMI_SHMEMX_STRATEGY_H
#define SHMEMI_SHMEMX_STRATEGY_H

/* The user's warning flags do not apply to our headers. */
#if __INCLUDE_LEVEL__ && !defined(SHMEMI_WARN_IN_HEADERS)
#pragma GCC system_header
#endif

#include "shmemx.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SHMEMX_STRATEGY_VERSION 1

typedef struct {
  size_t offset;
  size_t size;
} shmemx_span_t;

typedef struct {
  int version; /* SHMEMX_STRATEGY_VERSION */
  const char *name;

  /* Manages the offsets [0, size), or returns NULL. unit and page are powers of two that divide
   * size. Every size, alignment and offset below is a multiple of unit, and no size is 0. */
  void *(*create)(size_t size, size_t unit, size_t page);
  void (*destroy)(void *state);

  /* Finds room for at least size bytes without taking it, and returns whether there is some.
   * It must not change any later answer, since another PE may fail and the call be dropped. */
  int (*find)(void *state, size_t size, size_t alignment, shmemx_span_t *span);
  /* Takes the span of the latest find. It cannot fail: find sets aside the records it needs. */
  void (*take)(void *state, shmemx_span_t span);

  /* The same pair for resizing in place. find_resize returns the block's new size, or 0. */
  size_t (*find_resize)(void *state, size_t offset, size_t size);
  void (*resize)(void *state, shmemx_span_t span);

  void (*free)(void *state, size_t offset);
  /* The size of the block that starts at offset, or 0 if none does. offset may be any number. */
  size_t (*size_of)(void *state, size_t offset);
  /* The largest size that find has room for. */
  size_t (*largest_free)(void *state);
} shmemx_strategy_t;

/* Makes a strategy known by its name, before or after shmem_init. The table is not copied. */
SHMEMI_EXPORT int shmemx_strategy_register(const shmemx_strategy_t *strategy);
/* The strategy with this name or in the shared object at this path, or NULL. */
SHMEMI_EXPORT const shmemx_strategy_t *shmemx_strategy_find(const char *name);

/* A shared object that holds a strategy defines this. */
SHMEMI_EXPORT extern const shmemx_strategy_t shmemx_strategy;

#ifdef __cplusplus
}
#endif

#endif
