/* The host's calls on slabs. */
#include "api/entry.h"
#include "base/config.h"
#include "memory/slab/figures.h"
#include "memory/slab/slab.h"

int shmemx_slab_create(shmemx_heap_t heap, const char *strategy, size_t size, shmemx_slab_t *slab) {
  heap_t *own = heap_of(__func__, heap);
  if (!slab) job_fail(__func__, "the place for the slab's handle is NULL");
  *slab = (shmemx_slab_t){0};
  rma_complete(__func__);
  return report_once(own->region.team, __func__,
                     slab_create(own, __func__, strategy, size, __builtin_return_address(0), slab));
}

void shmemx_slab_destroy(shmemx_slab_t slab) {
  if (!slab.base || ending_has_begun()) return;
  rma_complete(__func__);
  job_require(__func__, slab_destroy(slab, __func__));
}

void shmemx_slab_reset(shmemx_slab_t slab) {
  apply_own_batches();
  job_require(__func__, slab_empty(slab));
}

size_t shmemx_slab_stat(shmemx_slab_t slab, shmemx_stat_t what) {
  size_t value = 0;
  job_require(__func__, !slab_is_live(slab));
  if ((unsigned)what > SHMEMX_STAT_COMMITTED)
    job_fail(__func__, "%d is no SHMEMX_STAT_* value", (int)what);
  if (slab_stat(slab, what, &value)) job_fail(__func__, "%s", failure_cause());
  return value;
}

size_t shmemx_pool_bytes(void) {
  require_initialized(__func__);
  return config.lowlat_size;
}
