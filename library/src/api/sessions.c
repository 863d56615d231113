#include "api/sessions.h"

static batch_t *_Atomic default_batch;

static batch_t *_Atomic *batch_place(shmem_ctx_t ctx) {
  return ctx == SHMEM_CTX_DEFAULT ? &default_batch : &ctx->batch;
}

static batch_t *batch_of(shmem_ctx_t ctx) {
  return atomic_load_explicit(batch_place(ctx), memory_order_acquire);
}

/* A session is a hint. Without SHMEM_CTX_SESSION_BATCH, or if no batch is to be had, it does
 * nothing. */
ROUTINE(void, shmem_ctx_session_start,
        (shmem_ctx_t ctx, long options, const shmem_ctx_session_config_t *config,
         long config_mask)) {
  (void)config, (void)config_mask;
  if (!ctx || !(options & SHMEM_CTX_SESSION_BATCH) || !library.depth || batch_of(ctx)) return;
  batch_t *none = NULL;
  batch_t *batch = batch_open();
  if (batch && !atomic_compare_exchange_strong_explicit(batch_place(ctx), &none, batch,
                                                        memory_order_release, memory_order_relaxed))
    batch_close(batch);
}

void session_stop(shmem_ctx_t ctx) {
  if (!batch_of(ctx)) return;
  batch_t *batch = atomic_exchange_explicit(batch_place(ctx), NULL, memory_order_acquire);
  if (batch) batch_close(batch);
}

ROUTINE(void, shmem_ctx_session_stop, (shmem_ctx_t ctx)) {
  if (ctx && library.depth) session_stop(ctx);
}

void session_flush_slow_path(shmem_ctx_t ctx) { batches_apply_own(batch_of(ctx)); }

__attribute__((noinline)) static char *locate_host_copy(const char *routine, void *address,
                                                        size_t size, int pe) {
  place_t place = rma_locate(routine, address, size, pe, ACCESS_WRITE);
  return place.route == ROUTE_CPU ? place.address : NULL;
}

/* Where stores reach a PE's copy, or NULL. No batch ever holds an operation on any other place. */
ALWAYS_INLINE char *host_copy(const char *routine, void *address, size_t size, int pe) {
  char *mapped;
  return segment_shortcut(address, size, pe, &mapped)
             ? mapped
             : locate_host_copy(routine, address, size, pe);
}

void session_store_slow_path(const char *routine, shmem_ctx_t ctx, void *dest, const void *source,
                             size_t size, int pe) {
  char *target = batches_are_open() && size ? host_copy(routine, dest, size, pe) : NULL;
  batch_t *batch = target ? batch_of(ctx) : NULL;
  if (batch && size <= LARGEST_BATCHED_PUT) {
    batch_put(batch, target, source, size);
  } else if (target) {
    batches_apply_own(batch);
    copy_once(target, source, size);
  } else {
    rma_put_slow_path(routine, dest, source, size, pe);
  }
}

void session_put_slow_path(const char *routine, shmem_ctx_t ctx, void *dest, const void *source,
                           size_t size, int pe) {
  COPY_RANGE(routine, size, pe);
  if (batches_are_open() && (buffers_are_plain() || gpu_kind_of(source) < GPU_MANAGED)) {
    session_store_slow_path(routine, ctx, dest, source, size, pe);
    return;
  }
  session_flush(ctx);
  rma_put_slow_path(routine, dest, source, size, pe);
}

void session_start_put_slow_path(const char *routine, shmem_ctx_t ctx, void *dest,
                                 const void *source, size_t size, int pe) {
  COPY_RANGE(routine, size, pe);
  if (batches_are_open() && size && host_copy(routine, dest, size, pe)) {
    session_put_slow_path(routine, ctx, dest, source, size, pe);
    return;
  }
  session_flush(ctx);
  rma_start_put_slow_path(routine, dest, source, size, pe);
}

void session_update_slow_path(const char *routine, shmem_ctx_t ctx, void *word, uint64_t value,
                              atomic_kind_t kind, int pe) {
  char *target = batches_are_open() ? host_copy(routine, word, kind.width, pe) : NULL;
  batch_t *batch = target ? batch_of(ctx) : NULL;
  if (batch) {
    batch_atomic(batch, target, value, kind);
  } else if (target) {
    batches_apply_own(NULL);
    shmemi_atomic_apply(target, (atomic_t){value, 0, kind.op, kind.width});
  } else {
    rma_atomic_slow_path(routine, word, (atomic_t){value, 0, kind.op, kind.width}, pe, false);
  }
}

/* Returns whether the shortcut is worth another try, since only a session may have closed it. */
static bool flush_before_reading(shmem_ctx_t ctx) {
  if (!batches_are_open()) return false;
  session_flush_slow_path(ctx);
  return true;
}

void session_get_slow_path(const char *routine, shmem_ctx_t ctx, void *dest, const void *source,
                           size_t size, int pe) {
  COPY_RANGE(routine, size, pe);
  if (flush_before_reading(ctx))
    rma_get(routine, dest, source, size, pe);
  else
    rma_get_slow_path(routine, dest, source, size, pe, true);
}

void session_start_get_slow_path(const char *routine, shmem_ctx_t ctx, void *dest,
                                 const void *source, size_t size, int pe) {
  COPY_RANGE(routine, size, pe);
  if (flush_before_reading(ctx))
    rma_start_get(routine, dest, source, size, pe);
  else
    rma_get_slow_path(routine, dest, source, size, pe, false);
}

uint64_t session_fetch_slow_path(const char *routine, shmem_ctx_t ctx, const void *word,
                                 atomic_t atomic, int pe) {
  return flush_before_reading(ctx) ? rma_atomic(routine, word, atomic, pe)
                                   : rma_atomic_slow_path(routine, word, atomic, pe, true);
}
