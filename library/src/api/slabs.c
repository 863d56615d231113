/* The host's calls on slabs. */
#include "api/entry.h"
#include "base/config.h"
#include "memory/slab.h"
#include "memory/slab_records.h"

int shmemx_slab_create(shmemx_heap_t heap, const char *strategy, size_t size, shmemx_slab_t *slab) {
  heap_t *own = heap_of(__func__, heap);
  if (!slab) job_fail(__func__, "the place for the slab's handle is NULL");
  *slab = (shmemx_slab_t){0};
  transport_complete(__func__);
  return report_once(own->region.team, __func__,
                     slab_create(own, __func__, strategy, size, __builtin_return_address(0), slab));
}

void shmemx_slab_destroy(shmemx_slab_t slab) {
  if (!slab.base || ending_has_begun()) return;
  transport_complete(__func__);
  slab_destroy(slab, __func__);
}

void shmemx_slab_reset(shmemx_slab_t slab) { slab_empty(slab, __func__); }

size_t shmemx_slab_stat(shmemx_slab_t slab, shmemx_stat_t what) {
  size_t value = 0;
  slab_require_live(slab, __func__);
  if ((unsigned)what > SHMEMX_STAT_COMMITTED)
    job_fail(__func__, "%d is no SHMEMX_STAT_* value", (int)what);
  if (slab_stat(slab, what, &value)) job_fail(__func__, "%s", failure_cause());
  return value;
}

size_t shmemx_pool_bytes(void) {
  require_initialized(__func__);
  return config.lowlat_size;
}
