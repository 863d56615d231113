/* What all entry points share: how a routine is defined, and how handles are read. */
#ifndef API_ENTRY_H
#define API_ENTRY_H

#include <pshmem.h>

#include "base/ranges.h"
#include "job/job.h"
#include "process/ending.h"
#include "rma/rma.h"

/* Defines the profiling name, and the standard name as a weak alias that a tool may replace. */
#define ROUTINE(result, name, parameters)                                  \
  extern __typeof__(p##name) name __attribute__((weak, alias("p" #name))); \
  result p##name parameters

/* Inside a ROUTINE, its standard name. */
#define NAME (&__func__[1])

/* Define shmem<N><op>, with the statements that follow as its body. SHAPE is one of the signatures
 * in <slabshmem/api/routines.h>. The second also defines the form that takes a context. In both,
 * the body may use ctx, and pe is a number in the world. */
#define TYPED(SHAPE, T, N, op, ...) SHAPE(DEFINE_PLAIN, T, (N, __VA_ARGS__), op)
#define TYPED_WITH_CTX(SHAPE, T, N, op, ...) SHAPE(DEFINE_WITH_CTX, T, (N, __VA_ARGS__), op)

#define APPLY(macro, ...) macro(__VA_ARGS__)
#define DEFINE_PLAIN(result, how, op, parameters, arguments) \
  APPLY(PLAIN_FORM, result, op, parameters, SHMEMI_UNWRAP how)
#define DEFINE_WITH_CTX(result, how, op, parameters, arguments) \
  APPLY(PLAIN_FORM, result, op, parameters, SHMEMI_UNWRAP how)  \
  APPLY(CTX_FORM, result, op, parameters, SHMEMI_UNWRAP how)
#define PLAIN_FORM(result, op, parameters, N, ...)               \
  ROUTINE(result, shmem##N##op, parameters) {                    \
    __attribute__((unused)) shmem_ctx_t ctx = SHMEM_CTX_DEFAULT; \
    __VA_ARGS__;                                                 \
  }
#define CTX_FORM(result, op, parameters, N, ...)                                   \
  ROUTINE(result, shmem_ctx##N##op, (shmem_ctx_t ctx, SHMEMI_UNWRAP parameters)) { \
    if (ctx != SHMEM_CTX_DEFAULT) pe = context_pe(NAME, ctx, pe);                  \
    __VA_ARGS__;                                                                   \
  }

/* Applies the operations that this thread has delayed in a batch session. */
static inline void apply_own_batches(void) {
  if (batches_are_open()) batches_apply_own(NULL);
}

/* Calls on teams, heaps and queues begin here, so none of them overtakes a delayed operation. */
static inline void require_initialized(const char *routine) {
  if (__builtin_expect(!library.depth, 0))
    job_fail(routine, "the library is not initialized; call shmem_init first");
  apply_own_batches();
}

/* count times size. An overflow gives SIZE_MAX, which every later check refuses. */
static inline size_t bytes_in(size_t count, size_t size) {
  size_t bytes;
  return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

/* The same for a stride, which may be negative. */
static inline ptrdiff_t stride_in_bytes(ptrdiff_t stride, size_t size) {
  ptrdiff_t bytes;
  return __builtin_mul_overflow(stride, (ptrdiff_t)size, &bytes) ? PTRDIFF_MAX : bytes;
}

static inline void require_comparison(const char *routine, int comparison) {
  if (!shmemi_is_comparison(comparison))
    job_fail(routine, "%d is not one of the SHMEM_CMP_* comparisons", comparison);
}

static inline atomic_t signal_update(const char *routine, uint64_t signal, int operation) {
  if (operation != SHMEM_SIGNAL_SET && operation != SHMEM_SIGNAL_ADD)
    job_fail(routine, "%d is neither SHMEM_SIGNAL_SET nor SHMEM_SIGNAL_ADD", operation);
  return (atomic_t){.value = signal,
                    .op = operation == SHMEM_SIGNAL_SET ? SHMEMI_ATOMIC_SET : SHMEMI_ATOMIC_ADD,
                    .width = sizeof signal};
}

/* These end the job unless the handle is live. SHMEM_TEAM_INVALID gives NULL. */
team_t *team_of(const char *routine, shmem_team_t handle);
heap_t *heap_of(const char *routine, shmemx_heap_t handle);

/* Ends the job if a heap has returned one of its fatal statuses. One PE prints the cause of any
 * other failure. Returns the status. */
int report_once(const team_t *team, const char *routine, int status);

typedef struct shmemi_ctx {
  members_t members;
  shmem_team_t team;
  struct shmemi_ctx *previous, *next;
  batch_t *_Atomic batch; /* during a batch session */
} context_t;

_Noreturn void context_refuse(const char *routine, const context_t *context, int pe);

/* The number in the world of a PE of the context's team. */
static inline int context_pe(const char *routine, const context_t *context, int pe) {
  if (!context || (unsigned)pe >= (unsigned)context->members.size)
    context_refuse(routine, context, pe);
  return members_pe(context->members, pe);
}

/* Destroys a team's contexts. With SHMEM_TEAM_INVALID it destroys all, and ends every session. */
void contexts_destroy(shmem_team_t team);

#endif
