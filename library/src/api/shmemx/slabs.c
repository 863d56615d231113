/* The host's calls on slabs. */
#include "api/bindings.h"
#include "api/entry.h"
#include "base/config.h"
#include "job/heap_setup.h"
#include "memory/slab/records.h"
#include "memory/slab/slab.h"

static slab_t *slab_of(const char *routine, shmemx_slab_t handle) {
  slab_t *slab = slab_find(handle);
  if (!slab) job_fail(routine, "%s", failure_cause());
  return slab;
}

static int create(const char *routine, shmemx_heap_t heap, slab_options_t options,
                  shmemx_slab_t *handle) {
  heap_t *own = heap_of(routine, heap);
  if (!handle) job_fail(routine, "the place for the slab's handle is NULL");
  *handle = (shmemx_slab_t){0};
  RANGE(routine, options.size);
  rma_complete(routine);
  slab_t *slab;
  TEAM_ENTER(own->region.team, routine);
  int status = slab_create(own, routine, options, &slab);
  if (!status && slab->growing) {
    status = team_status(own->region.team, (call_t){routine, CALL_SLAB_CREATE, own->id},
                         slab_show_to_kernels(slab));
    if (status) {
      slab_hide_from_kernels(slab);
      slab_discard(slab, routine);
    }
  }
  if (!status) *handle = slab->handle;
  return report_once(own->region.team, routine, status);
}

int shmemx_slab_create(shmemx_heap_t heap, const char *strategy, size_t size, shmemx_slab_t *slab) {
  return create(__func__, heap,
                (slab_options_t){strategy, size, .site = __builtin_return_address(0)}, slab);
}

int shmemx_slab_create_growing(shmemx_heap_t heap, const char *strategy, size_t initial,
                               size_t limit, shmemx_slab_t *slab) {
  return create(__func__, heap, (slab_options_t){strategy, limit, true, initial}, slab);
}

void shmemx_slab_destroy(shmemx_slab_t slab) {
  if (!slab.base || ending_has_begun()) return;
  RANGE(__func__, 0);
  rma_complete(__func__);
  slab_t *own = slab_of(__func__, slab);
  slab_hide_from_kernels(own);
  job_require(__func__, slab_destroy(own, __func__));
}

int shmemx_slab_reserve(shmemx_slab_t slab, size_t bytes) {
  RANGE(__func__, bytes);
  slab_t *own = slab_of(__func__, slab);
  if (own->growing) return log_failure(__func__, growing_reserve(own->growing, bytes));
  if (bytes <= shmemi_slab_size(slab)) return SHMEMX_SUCCESS;
  return log_failure(__func__,
                     fail_because(SHMEMX_ERR_NO_MEMORY,
                                  "the slab has a fixed size of %s; raise that, or let it grow",
                                  SIZE_TEXT(shmemi_slab_size(slab))));
}

int shmemi_slab_cover(shmemx_slab_t slab, size_t *size) {
  slab_t *own = slab_of(__func__, slab);
  *size = shmemi_slab_size(slab);
  return own->growing ? growing_fill_holes(own->growing, size) : SHMEMX_SUCCESS;
}

int shmemi_slab_pointer(shmemx_slab_t slab, const shmemx_slab_t **pointer) {
  shmemx_slab_t *place = &shmemi_growth(slab)->handle;
  *pointer = place;
  return slab_copy(slab, place, &slab, sizeof slab);
}

size_t shmemx_slab_trim(shmemx_slab_t slab, size_t keep) {
  RANGE(__func__, 0);
  size_t freed = 0;
  slab_t *own = slab_of(__func__, slab);
  if (own->heap) rma_complete(__func__);
  if (own->growing) job_require(__func__, growing_trim(own->growing, keep, &freed));
  return freed;
}

void shmemx_slab_reset(shmemx_slab_t slab) {
  RANGE(__func__, 0);
  apply_own_batches();
  job_require(__func__, slab_reset(slab_of(__func__, slab)));
}

int shmemx_slab_reset_on_stream(shmemx_slab_t slab, void *stream) {
  slab_of(__func__, slab);
  apply_own_batches();
  return log_failure(
      __func__,
      slab.access & SHMEMI_SLAB_FOR_GPU
          ? slab_upkeep_on_stream(slab_reset_task(slab), stream)
          : fail_because(SHMEMX_ERR_INVALID, "no GPU reaches this slab; use shmemx_slab_reset"));
}

size_t shmemx_slab_stat(shmemx_slab_t slab, shmemx_stat_t what) {
  size_t value = 0;
  slab_t *own = slab_of(__func__, slab);
  if ((unsigned)what > SHMEMX_STAT_COMMITTED)
    job_fail(__func__, "%d is no SHMEMX_STAT_* value", (int)what);
  job_require(__func__, slab_stat(own, what, &value));
  return value;
}

size_t shmemx_pool_bytes(void) {
  require_initialized(__func__);
  return config.lowlat_size;
}
