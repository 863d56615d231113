#include "memory/slab.h"

#include <slabshmem/slab_layout.h>

#include "base/config.h"
#include "base/parse.h"
#include "device/gpu.h"
#include "memory/slab_records.h"
#include "runtime/ending.h"

static int choose(const char *name, size_t size, shmemx_slab_t *slab) {
  char trimmed[64] = "";
  if (name) parse_trim(name, trimmed, sizeof trimmed);
  int strategy = name ? parse_choice(trimmed, SLAB_STRATEGY_NAMES) : config.slab_strategy;
  if (strategy < 0)
    return fail_because(SHMEMX_ERR_STRATEGY,
                        "no slab strategy is named '%s'; use pow2bins, single or dlmalloc",
                        trimmed);
  if (size > (size_t)1 << 40)
    return fail_because(SHMEMX_ERR_NO_MEMORY, "a slab holds 1 TiB at most");
  *slab = slab_plan(strategy, size ? size : config.slab_size);
  return SHMEMX_SUCCESS;
}

static uint16_t access_to(shmemx_mem_t memory) {
  bool for_gpu = memory != SHMEMX_MEM_HOST && gpu_is_open;
  return SHMEMI_SLAB_LAYOUT | (memory != SHMEMX_MEM_DEVICE ? SHMEMI_SLAB_FOR_CPU : 0) |
         (for_gpu ? SHMEMI_SLAB_FOR_GPU : 0) | (config.check ? SHMEMI_SLAB_CHECKED : 0) |
         (config.stats ? SHMEMI_SLAB_COUNTED : 0);
}

static int create_records(heap_t *heap, const char *routine, shmemx_slab_t *slab,
                          heap_t **records) {
  slab->access = access_to(heap->region.segment.memory);
  size_t size = slab_records_size(*slab);
  heap_options_t options = {heap->region.segment.memory, "single", size,
                            .grain = heap->region.grain, .is_internal = true};
  int status = heap_create(team_self, routine, options, records);
  if (status) return status;
  slab->records =
      heap_allocate(*records, routine, (request_t){CALL_CALLOC, size, 1, .outcome = &status});
  if (!status) status = slab_reset(*slab, true);
  if (!status) (*records)->slab = *slab;
  return status;
}

/* With a team of its own, its team calls may run beside any other collective. */
static int create_team(team_t *parent, const char *routine, shmemx_slab_t *slab) {
  team_t *team = team_self;
  if (parent->members.size > 1 &&
      !team_split(parent, routine, 0, (members_t){0, 1, parent->members.size}, &team))
    return fail_because(SHMEMX_ERR_NO_MEMORY,
                        "a slab needs a team of its own, and none could be made");
  slab->team = (uint16_t)(uintptr_t)team_handle(team);
  return SHMEMX_SUCCESS;
}

static void release_team(shmemx_slab_t slab, const char *routine) {
  team_t *team = team_in_slot((uintptr_t)slab.team - 1);
  if (!team || team == team_self) return;
  team_sync(team, (call_t){routine, CALL_TEAM_DESTROY, 0});
  team_release(team);
}

static void discard_records(heap_t *records, const char *routine) {
  release_team(records->slab, routine);
  heap_destroy(records, routine);
}

int slab_create(heap_t *heap, const char *routine, const char *strategy, size_t size,
                const void *site, shmemx_slab_t *slab) {
  team_t *team = heap->region.team;
  call_t call = {routine, CALL_SLAB_CREATE, heap->id};
  shmemx_slab_t made = {0};
  int status = team_status(team, call, choose(strategy, size, &made));
  if (status) return status;
  uint64_t plan[] = {shmemi_slab_size(made), made.strategy};
  if (!team_agree(team, call, plan, sizeof plan))
    return fail_because(SHMEMX_ERR_INVALID, "the PEs ask for different sizes or strategies");

  made.base =
      heap_allocate(heap, routine,
                    (request_t){CALL_MALLOC, shmemi_slab_size(made), shmemi_bit(made.page_shift),
                                .outcome = &status, .site = site});
  if (status) return status;
  heap_t *records = NULL;
  status = create_team(team, routine, &made);
  if (!status) status = team_status(team, call, create_records(heap, routine, &made, &records));
  if (!status) {
    *slab = made;
    return status;
  }
  if (records) heap_destroy(records, routine);
  release_team(made, routine);
  heap_free(heap, routine, made.base);
  return status;
}

void slab_require_live(shmemx_slab_t slab, const char *routine) {
  heap_t *records = heap_at(slab.records);
  if (!records || !slab.base || records->slab.base != slab.base)
    job_fail(routine, "this is no slab, or it has been destroyed");
}

void slab_empty(shmemx_slab_t slab, const char *routine) {
  size_t peak = 0;
  slab_require_live(slab, routine);
  heap_t *records = heap_at(slab.records);
  if ((config.stats && slab_stat(slab, SHMEMX_STAT_PEAK, &peak)) || slab_reset(slab, false))
    job_fail(routine, "%s", failure_cause());
  records->slab_peak = shmemi_max(records->slab_peak, peak);
}

void slab_destroy(shmemx_slab_t slab, const char *routine) {
  slab_require_live(slab, routine);
  heap_free(heap_at(slab.base), routine, slab.base);
  discard_records(heap_at(slab.records), routine);
}

void slabs_forget(heap_t *heap, const char *routine) {
  for (heap_t *records; (records = heap_with_records_in(heap));) discard_records(records, routine);
}
