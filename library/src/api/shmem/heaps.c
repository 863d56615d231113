/* shmem_malloc's family, and the same calls on any heap. */
#include <slabshmem/compat/entry.h>

#include "api/entry.h"
#include "base/config.h"
#include "job/heap_setup.h"
#include "strategies/strategies.h"

heap_t *heap_of(const char *routine, shmemx_heap_t handle) {
  require_initialized(routine);
  if (handle == SHMEMX_HEAP_DEFAULT) return library.heap;
  if (!heap_is_live(handle))
    job_fail(routine, "%p is no heap, or it has been destroyed", (void *)handle);
  return handle;
}

static void require_no_misuse(const char *routine, int status) {
  if (heap_is_fatal(status))
    job_require(status == HEAP_FATAL_RELEASE ? "shmemx_heap_release" : routine, status);
}

int report_once(const team_t *team, const char *routine, int status) {
  require_no_misuse(routine, status);
  if (status && team->rank == 0) log_line(routine, "%s", failure_cause());
  return status;
}

/* The helpers below are inlined into each entry point, so this is an address in the program. */
#define CALLER __builtin_return_address(0)

ALWAYS_INLINE void *allocate(const char *routine, shmemx_heap_t handle, call_kind_t kind,
                             size_t size, size_t alignment, bool skip_barrier) {
  heap_t *heap = heap_of(routine, handle);
  if (!size) return NULL;
  RANGE(routine, size);
  rma_complete(routine);
  void *block;
  require_no_misuse(
      routine,
      heap_allocate(heap, routine, (request_t){kind, size, alignment, skip_barrier, .site = CALLER},
                    &block));
  return block;
}

ALWAYS_INLINE void *allocate_plain(const char *routine, shmemx_heap_t handle, size_t size) {
  return allocate(routine, handle, CALL_MALLOC, size, 1, false);
}

ALWAYS_INLINE void *allocate_zeros(const char *routine, shmemx_heap_t handle, size_t count,
                                   size_t size) {
  return allocate(routine, handle, CALL_CALLOC, bytes_in(count, size), 1, false);
}

ALWAYS_INLINE void *allocate_aligned(const char *routine, shmemx_heap_t handle, size_t alignment,
                                     size_t size) {
  return allocate(routine, handle, CALL_ALIGN, size, alignment, false);
}

static void give_back(const char *routine, shmemx_heap_t handle, void *block) {
  if (!block || ending_has_begun()) return;
  RANGE(routine, 0);
  heap_t *heap = heap_of(routine, handle);
  rma_complete(routine);
  require_no_misuse(routine, heap_free(heap, routine, block));
}

ALWAYS_INLINE void *reallocate(const char *routine, shmemx_heap_t handle, void *block,
                               size_t size) {
  if (!block) return allocate_plain(routine, handle, size);
  if (!size) {
    give_back(routine, handle, block);
    return NULL;
  }
  heap_t *heap = heap_of(routine, handle);
  RANGE(routine, size);
  rma_complete(routine);
  void *resized;
  require_no_misuse(routine, heap_reallocate(heap, routine, block, size, CALLER, &resized));
  return resized;
}

#define DEFAULT_HEAP_CALLS(malloc, align, realloc, free)                 \
  ROUTINE(void *, malloc, (size_t size)) {                               \
    return allocate_plain(NAME, SHMEMX_HEAP_DEFAULT, size);              \
  }                                                                      \
  ROUTINE(void *, align, (size_t alignment, size_t size)) {              \
    return allocate_aligned(NAME, SHMEMX_HEAP_DEFAULT, alignment, size); \
  }                                                                      \
  ROUTINE(void *, realloc, (void *ptr, size_t size)) {                   \
    return reallocate(NAME, SHMEMX_HEAP_DEFAULT, ptr, size);             \
  }                                                                      \
  ROUTINE(void, free, (void *ptr)) { give_back(NAME, SHMEMX_HEAP_DEFAULT, ptr); }

DEFAULT_HEAP_CALLS(shmem_malloc, shmem_align, shmem_realloc, shmem_free)
DEFAULT_HEAP_CALLS(shmalloc, shmemalign, shrealloc, shfree)

ROUTINE(void *, shmem_calloc, (size_t count, size_t size)) {
  return allocate_zeros(NAME, SHMEMX_HEAP_DEFAULT, count, size);
}

ROUTINE(void *, shmem_malloc_with_hints, (size_t size, long hints)) {
  return allocate(NAME, SHMEMX_HEAP_DEFAULT, CALL_MALLOC, size, 1,
                  (hints & SHMEMX_MALLOC_NO_BARRIER) != 0);
}

int shmemx_heap_create(shmem_team_t team, shmemx_mem_t memory, const char *strategy, size_t size,
                       shmemx_heap_t *heap) {
  RANGE(__func__, size);
  team_t *own = team_of(__func__, team);
  if (!heap) job_fail(__func__, "the place for the heap's handle is NULL");
  *heap = NULL;
  if (!own) {
    log_line(__func__, "the team is SHMEM_TEAM_INVALID");
    return SHMEMX_ERR_INVALID;
  }
  /* CONFIG_AUTOMATIC is SIZE_MAX. A program that passes that size gets an error, not the default.
   */
  heap_options_t options = {.memory = memory,
                            .strategy = strategy,
                            .size = size ? size - (size == CONFIG_AUTOMATIC) : CONFIG_AUTOMATIC};
  return report_once(own, __func__, heap_set_up(own, __func__, options, heap));
}

void shmemx_heap_destroy(shmemx_heap_t heap) {
  if (!heap || ending_has_begun()) return;
  RANGE(__func__, 0);
  heap_t *own = heap_of(__func__, heap);
  if (own->is_default) job_fail(__func__, "the default heap lasts until shmem_finalize");
  rma_complete(__func__);
  heap_take_down(own, __func__);
}

void *shmemx_heap_malloc(shmemx_heap_t heap, size_t size) {
  return allocate_plain(__func__, heap, size);
}

void *shmemx_heap_calloc(shmemx_heap_t heap, size_t count, size_t size) {
  return allocate_zeros(__func__, heap, count, size);
}

void *shmemi_aligned_calloc(const char *routine, shmemx_heap_t heap, size_t alignment, size_t count,
                            size_t size) {
  return allocate(routine, heap, CALL_CALLOC, bytes_in(count, size), alignment, false);
}

void *shmemx_heap_align(shmemx_heap_t heap, size_t alignment, size_t size) {
  return allocate_aligned(__func__, heap, alignment, size);
}

void *shmemx_heap_realloc(shmemx_heap_t heap, void *ptr, size_t size) {
  return reallocate(__func__, heap, ptr, size);
}

void shmemx_heap_free(shmemx_heap_t heap, void *ptr) { give_back(__func__, heap, ptr); }

void shmemx_heap_release(shmemx_heap_t heap, void *ptr) {
  if (!ptr) return;
  heap_t *own = heap_of(__func__, heap);
  rma_complete(__func__);
  require_no_misuse(__func__, heap_release(own, __func__, ptr));
}

void *shmemx_heap_base(shmemx_heap_t heap) { return heap_of(__func__, heap)->region.segment.base; }

size_t shmemx_heap_stat(shmemx_heap_t heap, shmemx_stat_t what) {
  size_t value = 0;
  require_no_misuse(__func__, heap_stat(heap_of(__func__, heap), what, &value));
  return value;
}

const char *shmemx_heap_strategy(shmemx_heap_t heap) {
  return heap_of(__func__, heap)->strategy->name;
}

int shmemx_strategy_register(const shmemx_strategy_t *strategy) {
  return log_failure(__func__, strategy_register(strategy));
}

const shmemx_strategy_t *shmemx_strategy_find(const char *name) {
  return name ? strategy_find(name) : NULL;
}

const char *shmemx_strerror(int code) {
  switch (code) {
    case SHMEMX_SUCCESS: return "success";
    case SHMEMX_ERR_INVALID: return "an argument is invalid";
    case SHMEMX_ERR_NO_MEMORY: return "there is not enough memory";
    case SHMEMX_ERR_LOCK_LIMIT: return "the locked-memory limit is reached; raise ulimit -l";
    case SHMEMX_ERR_NO_GPU: return "there is no GPU";
    case SHMEMX_ERR_GPU: return "the GPU reported an error";
    case SHMEMX_ERR_STRATEGY: return "the strategy is unknown, or does not suit the memory";
    case SHMEMX_ERR_UNSUPPORTED: return "this is not supported";
    case SHMEMX_ERR_SYSTEM: return "a system call failed";
    default: return "unknown error code";
  }
}
