/* The threads that make one call together: one alone, a warp or a block. */
#ifndef SHMEMI_COMM_SCOPE_H
#define SHMEMI_COMM_SCOPE_H

#include "../arch/block_broadcast.h"

/* For large functions. A kernel always inlines them: a call would add the callee's registers to its
 * own, and the constant arguments leave little of their code. A CPU's compiler may choose. */
#ifdef SHMEMI_ON_CPU
#define SHMEMI_GPU_INLINE SHMEMI_INLINE
#else
#define SHMEMI_GPU_INLINE SHMEMI_ALWAYS_INLINE
#endif

typedef enum { SHMEMI_BY_THREAD, SHMEMI_BY_WARP, SHMEMI_BY_BLOCK } shmemi_scope_t;

SHMEMI_ALWAYS_INLINE uint32_t shmemi_scope_rank(shmemi_scope_t scope) {
  return scope == SHMEMI_BY_BLOCK  ? shmemi_shape().thread
         : scope == SHMEMI_BY_WARP ? shmemi_lane()
                                   : 0;
}

SHMEMI_ALWAYS_INLINE uint32_t shmemi_scope_size(shmemi_scope_t scope) {
  if (scope == SHMEMI_BY_THREAD) return 1;
  shmemi_shape_t shape = shmemi_shape();
  if (scope == SHMEMI_BY_BLOCK) return shape.threads;
  return shmemi_min32(shape.threads - (shape.thread - shmemi_lane()), shape.width);
}

/* The threads that share a copy or a reduction without waiting for each other: those of a scope,
 * or of a whole grid. */
typedef struct {
  uint32_t rank, count;
} shmemi_workers_t;

SHMEMI_ALWAYS_INLINE shmemi_workers_t shmemi_workers_of(shmemi_scope_t scope) {
  shmemi_workers_t workers = {shmemi_scope_rank(scope), shmemi_scope_size(scope)};
  return workers;
}

SHMEMI_ALWAYS_INLINE void shmemi_scope_sync(shmemi_scope_t scope) {
  if (scope == SHMEMI_BY_WARP) shmemi_lanes_sync(shmemi_whole_warp());
  if (scope == SHMEMI_BY_BLOCK) shmemi_block_sync();
}

/* Waits for all, and returns whether this is the thread that acts for them. */
SHMEMI_ALWAYS_INLINE bool shmemi_scope_leads(shmemi_scope_t scope) {
  shmemi_scope_sync(scope);
  return shmemi_scope_rank(scope) == 0;
}

/* Hands the first thread's value to all. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_scope_share(shmemi_scope_t scope, uint64_t value) {
  if (scope == SHMEMI_BY_BLOCK) return (uintptr_t)shmemi_block_broadcast((void *)(uintptr_t)value);
  shmemi_scope_sync(scope);
  return scope == SHMEMI_BY_WARP ? shmemi_shuffle(shmemi_whole_warp(), value, 0) : value;
}

#endif
