/* Contexts and ordering. A context numbers the PEs of its team, and may be in a session. All
 * contexts share one transport, so completing one completes them all. */
#include <stdlib.h>

#include "api/sessions.h"

static context_t contexts = {.previous = &contexts, .next = &contexts};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void context_refuse(const char *routine, const context_t *context, int pe) {
  if (!context) job_fail(routine, "the context is SHMEM_CTX_INVALID");
  job_fail(routine, "there is no PE %d in the context's team, whose PEs are numbered from 0 to %d",
           pe, context->members.size - 1);
}

static int create(const char *routine, shmem_team_t handle, long options, shmem_ctx_t *ctx) {
  const team_t *team = team_of(routine, handle);
  *ctx = SHMEM_CTX_INVALID;
  if (!team || options & ~(SHMEM_CTX_SERIALIZED | SHMEM_CTX_PRIVATE | SHMEM_CTX_NOSTORE))
    return SHMEMX_ERR_INVALID;
  context_t *context = malloc(sizeof *context);
  if (!context) return SHMEMX_ERR_NO_MEMORY;
  pthread_mutex_lock(&lock);
  *context = (context_t){team->members, handle, &contexts, contexts.next};
  contexts.next = context->next->previous = context;
  pthread_mutex_unlock(&lock);
  *ctx = context;
  return 0;
}

static void discard(context_t *context) {
  session_stop(context);
  context->previous->next = context->next;
  context->next->previous = context->previous;
  free(context);
}

void contexts_destroy(shmem_team_t team) {
  pthread_mutex_lock(&lock);
  for (context_t *context = contexts.next, *next; context != &contexts; context = next) {
    next = context->next;
    if (!team || context->team == team) discard(context);
  }
  pthread_mutex_unlock(&lock);
  if (team) return;
  session_stop(SHMEM_CTX_DEFAULT);
  batches_stop();
}

ROUTINE(int, shmem_ctx_create, (long options, shmem_ctx_t *ctx)) {
  return create(NAME, SHMEM_TEAM_WORLD, options, ctx);
}

ROUTINE(int, shmem_team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t *ctx)) {
  return create(NAME, team, options, ctx);
}

ROUTINE(void, shmem_ctx_destroy, (shmem_ctx_t ctx)) {
  if (ctx == SHMEM_CTX_INVALID) return;
  if (ctx == SHMEM_CTX_DEFAULT) job_fail(NAME, "the default context cannot be destroyed");
  require_initialized(NAME);
  rma_quiet(NAME);
  pthread_mutex_lock(&lock);
  discard(ctx);
  pthread_mutex_unlock(&lock);
}

ROUTINE(int, shmem_ctx_get_team, (shmem_ctx_t ctx, shmem_team_t *team)) {
  if (!team) return SHMEMX_ERR_INVALID;
  if (ctx == SHMEM_CTX_DEFAULT)
    *team = SHMEM_TEAM_WORLD;
  else
    *team = ctx ? ctx->team : SHMEM_TEAM_INVALID;
  return *team ? 0 : SHMEMX_ERR_INVALID;
}

ALWAYS_INLINE void fence(const char *routine, shmem_ctx_t ctx) {
  session_flush(ctx);
  rma_fence(routine);
}

ROUTINE(void, shmem_fence, (void)) { fence(NAME, SHMEM_CTX_DEFAULT); }
ROUTINE(void, shmem_quiet, (void)) { rma_quiet(NAME); }

ROUTINE(void, shmem_ctx_fence, (shmem_ctx_t ctx)) {
  if (ctx) fence(NAME, ctx);
}

ROUTINE(void, shmem_ctx_quiet, (shmem_ctx_t ctx)) {
  if (ctx) rma_quiet(NAME);
}

static void quiet_some(const char *routine, shmem_ctx_t ctx, const int *pes, size_t count) {
  for (size_t i = 0; i < count; i++)
    rma_require_pe(routine, ctx == SHMEM_CTX_DEFAULT ? pes[i] : context_pe(routine, ctx, pes[i]));
  if (count) rma_quiet(routine);
}

ROUTINE(void, shmem_pe_quiet, (const int *target_pes, size_t npes)) {
  quiet_some(NAME, SHMEM_CTX_DEFAULT, target_pes, npes);
}

ROUTINE(void, shmem_ctx_pe_quiet, (shmem_ctx_t ctx, const int *target_pes, size_t npes)) {
  if (ctx) quiet_some(NAME, ctx, target_pes, npes);
}
