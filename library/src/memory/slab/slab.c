#include "memory/slab/slab.h"

#include <slabshmem/slab/records.h>

#include "base/config.h"
#include "base/log.h"
#include "base/os.h"
#include "base/parse.h"
#include "gpu/own_gpu.h"
#include "gpu/runtime/gpu.h"
#include "memory/slab/figures.h"
#include "memory/slab/records.h"

/* What the host knows of a live slab. */
typedef struct slab {
  shmemx_slab_t handle;
  heap_t *heap;        /* holds the slab itself */
  heap_t *records;     /* holds its records, on this PE alone */
  size_t earlier_peak; /* before its last reset */
  bool is_reported;
  struct slab *next;
} slab_t;

static slab_t *all_slabs;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

static int choose(const char *name, size_t size, shmemx_slab_t *slab) {
  char trimmed[64] = "";
  if (name) parse_trim(name, trimmed, sizeof trimmed);
  int strategy = name ? parse_choice(trimmed, SLAB_STRATEGY_NAMES) : config.slab_strategy;
  if (strategy < 0)
    return fail_because(
        SHMEMX_ERR_STRATEGY,
        "no slab strategy is named '%s'; use finebins, pow2bins, single or dlmalloc", trimmed);
  if (size > (size_t)1 << 40)
    return fail_because(SHMEMX_ERR_NO_MEMORY, "a slab holds 1 TiB at most");
  *slab = slab_plan(strategy, size ? size : config.slab_size);
  return SHMEMX_SUCCESS;
}

static uint16_t access_to(shmemx_mem_t memory) {
  bool for_gpu = memory != SHMEMX_MEM_HOST && own_gpu.is_open;
  return SHMEMI_SLAB_LAYOUT | (memory != SHMEMX_MEM_DEVICE ? SHMEMI_SLAB_FOR_CPU : 0) |
         (for_gpu ? SHMEMI_SLAB_FOR_GPU : 0) | (config.check ? SHMEMI_SLAB_CHECKED : 0) |
         (config.stats ? SHMEMI_SLAB_COUNTED : 0);
}

static int create_records(heap_t *heap, const char *routine, shmemx_slab_t *slab,
                          heap_t **records) {
  slab->access = access_to(heap->region.segment.memory);
  size_t size = slab_head_offset(*slab) + slab_records_size(*slab);
  /* Only this GPU's kernels use the records while they run, so the quickest grain will do. They
   * never grow, so on AMD they need none of the virtual memory calls. */
  heap_options_t options = {heap->region.segment.memory, "single", size,
                            .needs = {GRAIN_COARSE, .is_whole = gpu_has_fine_grain()},
                            .is_internal = true};
  int status = heap_create(team_self, routine, options, records);
  if (status) return status;
  void *block;
  status =
      heap_allocate(*records, routine, (request_t){CALL_CALLOC, size, 1, .is_quiet = true}, &block);
  if (status) return status;
  slab->records = (uint64_t *)((char *)block + slab_head_offset(*slab));
  return slab_reset(*slab, true);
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
  team_t *team = team_at((uintptr_t)slab.team - 1);
  if (!team || team == team_self) return;
  team_sync(team, (call_t){routine, CALL_TEAM_DESTROY, 0});
  team_release(team);
}

static void report(slab_t *slab) {
  if (config.stats && !slab->is_reported)
    slab_report(slab->handle, MEMORY_NAMES[slab->heap->region.segment.memory], slab->earlier_peak);
  slab->is_reported = true;
}

static void discard(slab_t *slab, const char *routine) {
  pthread_mutex_lock(&list_lock);
  slab_t **link = &all_slabs;
  while (*link != slab) link = &(*link)->next;
  *link = slab->next;
  pthread_mutex_unlock(&list_lock);

  release_team(slab->handle, routine);
  report(slab);
  heap_destroy(slab->records, routine);
  free(slab);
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

  void *base;
  status = heap_allocate(heap, routine,
                         (request_t){CALL_MALLOC, shmemi_slab_size(made),
                                     shmemi_bit(made.page_shift), .is_quiet = true, .site = site},
                         &base);
  made.base = base;
  if (status) return status;
  heap_t *records = NULL;
  slab_t *own = os_calloc(1, sizeof *own);
  status = create_team(team, routine, &made);
  if (!status)
    status = team_status(
        team, call, own ? create_records(heap, routine, &made, &records) : SHMEMX_ERR_NO_MEMORY);
  if (!status && own) {
    pthread_mutex_lock(&list_lock);
    *own = (slab_t){made, heap, records, .next = all_slabs};
    all_slabs = own;
    pthread_mutex_unlock(&list_lock);
    *slab = made;
    return status;
  }
  free(own);
  if (records) heap_destroy(records, routine);
  release_team(made, routine);
  int freed = heap_free(heap, routine, made.base);
  return freed ? freed : status;
}

/* NULL, with a cause, unless the handle is that of a live slab. */
static slab_t *find(shmemx_slab_t handle) {
  pthread_mutex_lock(&list_lock);
  slab_t *slab = all_slabs;
  while (slab && (slab->handle.base != handle.base || slab->handle.records != handle.records))
    slab = slab->next;
  pthread_mutex_unlock(&list_lock);
  if (!slab) note_cause("this is no slab, or it has been destroyed");
  return slab;
}

bool slab_is_live(shmemx_slab_t handle) { return find(handle) != NULL; }

int slab_empty(shmemx_slab_t handle) {
  size_t peak = 0;
  slab_t *slab = find(handle);
  if (!slab) return SHMEMX_ERR_INVALID;
  int status = config.stats ? slab_stat(handle, SHMEMX_STAT_PEAK, &peak) : SHMEMX_SUCCESS;
  slab->earlier_peak = shmemi_max(slab->earlier_peak, peak);
  return status ? status : slab_reset(handle, false);
}

int slab_destroy(shmemx_slab_t handle, const char *routine) {
  slab_t *slab = find(handle);
  if (!slab) return SHMEMX_ERR_INVALID;
  int status = heap_free(slab->heap, routine, handle.base);
  if (!status) discard(slab, routine);
  return status;
}

static slab_t *newest_in(const heap_t *heap) {
  pthread_mutex_lock(&list_lock);
  slab_t *slab = all_slabs;
  while (slab && slab->heap != heap) slab = slab->next;
  pthread_mutex_unlock(&list_lock);
  return slab;
}

void slabs_forget(heap_t *heap, const char *routine) {
  for (slab_t *slab; (slab = newest_in(heap));) discard(slab, routine);
}

static void report_oldest_first(slab_t *slab) {
  if (!slab) return;
  report_oldest_first(slab->next);
  report(slab);
}

void slabs_conclude(void) { report_oldest_first(all_slabs); }

void slabs_close(void) {
  for (slab_t *slab; (slab = all_slabs); free(slab)) all_slabs = slab->next;
}
