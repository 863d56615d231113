#include "memory/slab/slab.h"

#include "base/config.h"
#include "base/log.h"
#include "base/parse.h"
#include "base/system/os.h"
#include "gpu/own_gpu.h"
#include "memory/slab/figures.h"
#include "memory/slab/growth_thread.h"
#include "memory/slab/records.h"

static const size_t LARGEST_SLAB = (size_t)SHMEMI_MOST_PAGES << SHMEMI_MOST_PAGE_SHIFT;
enum { TIGHT_CURSORS = 8 };
enum { FIXED_SIZE = 256 << 20 }; /* of a slab that is given no size, and cannot grow */

static slab_t *all_slabs;     /* of the job */
static slab_t *private_slabs; /* which outlive it */
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

static void add_to(slab_t **list, slab_t *slab) {
  pthread_mutex_lock(&list_lock);
  slab->next = *list;
  *list = slab;
  pthread_mutex_unlock(&list_lock);
}

static void remove_from(slab_t **list, const slab_t *slab) {
  pthread_mutex_lock(&list_lock);
  while (*list != slab) list = &(*list)->next;
  *list = slab->next;
  pthread_mutex_unlock(&list_lock);
}

static uint32_t access_to(shmemx_mem_t memory) {
  bool for_gpu = memory != SHMEMX_MEM_HOST && own_gpu.is_open;
  return SHMEMI_SLAB_LAYOUT | (memory != SHMEMX_MEM_DEVICE ? SHMEMI_SLAB_FOR_CPU : 0) |
         (for_gpu ? SHMEMI_SLAB_FOR_GPU : 0) | (config.check ? SHMEMI_SLAB_CHECKED : 0);
}

static int choose_strategy(slab_options_t options, int *strategy) {
  char trimmed[64] = "";
  if (options.strategy) parse_trim(options.strategy, trimmed, sizeof trimmed);
  *strategy = options.strategy ? parse_choice(trimmed, SLAB_STRATEGY_NAMES) : config.slab_strategy;
  if (*strategy < 0)
    return fail_because(
        SHMEMX_ERR_STRATEGY,
        "no slab strategy is named '%s'; use finebins, pow2bins, single or dlmalloc", trimmed);
  if (!options.must_grow && options.size > LARGEST_SLAB)
    return fail_because(SHMEMX_ERR_NO_MEMORY, "a slab holds 1 TiB at most");
  if (options.size && options.initial > options.size)
    return fail_because(SHMEMX_ERR_INVALID, "the initial size of %s is above the limit of %s",
                        SIZE_TEXT(options.initial), SIZE_TEXT(options.size));
  return SHMEMX_SUCCESS;
}

/* A slab that is given no size grows only if its kernels can wait for that. */
static int choose_growth(const heap_t *heap, call_t call, slab_options_t options, int strategy,
                         bool *grows) {
  enum { NEVER = 1, WITH_GPU = 2, WITHOUT_GPU = 4 };
  bool has_bins = strategy == SHMEMI_SLAB_FINEBINS || strategy == SHMEMI_SLAB_POW2BINS;
  bool wants_to = options.must_grow || (!options.size && !config.slab_size);
  uint64_t way =
      access_to(heap->region.segment.memory) & SHMEMI_SLAB_FOR_GPU ? WITH_GPU : WITHOUT_GPU;
  if (!has_bins || !wants_to || !growing_is_possible(heap, !options.must_grow)) way = NEVER;
  *grows = team_agree(heap->region.team, call, &way, sizeof way) && way != NEVER;
  if (*grows || !team_highest(heap->region.team, call, options.must_grow)) return SHMEMX_SUCCESS;
  if (!has_bins)
    return fail_because(SHMEMX_ERR_UNSUPPORTED, "a %s slab cannot grow; use finebins or pow2bins",
                        SLAB_STRATEGY_NAMES[strategy]);
  return fail_because(SHMEMX_ERR_UNSUPPORTED,
                      "a slab cannot grow in this heap's %s memory, on every PE; give it a size",
                      MEMORY_NAMES[heap->region.segment.memory]);
}

/* Under ulimit -v there may be no addresses left for a second range of the heap's size. */
static size_t limit_in(const heap_t *heap, call_t call) {
  size_t mappable = os_address_space_left() / 2 / ((size_t)node.members.size + 1);
  size_t limit =
      shmemi_min(shmemi_min(heap->region.segment.size, LARGEST_SLAB), shmemi_max(mappable, 1));
  return team_lowest(heap->region.team, call, limit);
}

static int start_records(shmemx_slab_t slab) {
  shmemi_upkeep_t task = slab_reset_task(slab);
  task.is_zero = true;
  return slab_upkeep(task);
}

static size_t records_size(shmemx_slab_t slab) {
  return slab_head_offset(slab) + slab_records_size(slab);
}

static int create_records(slab_t *slab, const char *routine) {
  size_t size = records_size(slab->handle);
  /* Only this GPU's kernels use the records while they run, so the quickest grain will do. They
   * never grow, so on AMD they need none of the virtual memory calls. */
  heap_options_t options = {slab->heap->region.segment.memory, "single", size,
                            .needs = {GRAIN_COARSE, .is_whole = gpu_has_fine_grain()},
                            .is_internal = true};
  int status = heap_create(team_self, routine, options, &slab->records);
  if (status) return status;
  void *block;
  status = heap_allocate(slab->records, routine,
                         (request_t){CALL_CALLOC, size, 1, .is_quiet = true}, &block);
  if (status) return status;
  slab->handle.records = (uint64_t *)((char *)block + slab_head_offset(slab->handle));
  return start_records(slab->handle);
}

static int open_fixed(slab_t *slab, call_t call, const void *site) {
  request_t request = {CALL_MALLOC, shmemi_slab_size(slab->handle),
                       shmemi_bit(slab->handle.page_shift), .is_quiet = true, .site = site};
  void *base;
  int status = heap_allocate(slab->heap, call.routine, request, &base);
  slab->handle.base = base;
  return status ? status
                : team_status(slab->heap->region.team, call, create_records(slab, call.routine));
}

static int shared_status(const slab_t *slab, call_t call, int status) {
  return slab->heap ? team_status(slab->heap->region.team, call, status) : status;
}

/* Every PE has its thread before any asks the others to map its first memory. */
static int open_growing(slab_t *slab, call_t call, size_t initial, growth_terms_t terms) {
  slab->handle.access |= SHMEMI_SLAB_GROWS;
  int status = growing_open(slab->heap, call, slab->handle, terms, &slab->growing);
  if (status) return status;
  slab->handle = slab->growing->handle;
  if (slab->handle.access & SHMEMI_SLAB_FOR_GPU) {
    status = growth_thread_add(slab->growing);
    slab->is_served = !status;
  }
  status = shared_status(slab, call, status);
  if (status) return status;
  status = growing_reserve(slab->growing, initial);
  if (!status) status = slab_upkeep((shmemi_upkeep_t){slab->handle, SHMEMI_UPKEEP_TIDY});
  return shared_status(slab, call, status);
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

void slab_pass_on_news(slab_t *slab) {
  if (slab->growing) growing_serve(slab->growing);
}

static void stop_growing(slab_t *slab) {
  if (slab->is_served) growth_thread_remove(slab->growing);
}

static void close_growing(slab_t *slab) {
  if (slab->is_served) growth_thread_release();
  if (slab->growing) growing_close(slab->growing);
}

/* No PE drops the memory before all have come to the barrier of the slab's team. */
static void dismantle(slab_t *slab, const char *routine) {
  stop_growing(slab);
  release_team(slab->handle, routine);
  close_growing(slab);
  if (slab->records) heap_destroy(slab->records, routine);
  free(slab);
}

static int plan(const heap_t *heap, call_t call, slab_options_t *options, shmemx_slab_t *handle,
                bool *grows) {
  team_t *team = heap->region.team;
  int strategy;
  int status = team_status(team, call, choose_strategy(*options, &strategy));
  if (!status) status = choose_growth(heap, call, *options, strategy, grows);
  if (status) return status;
  size_t size = options->size ? options->size : config.slab_size ? config.slab_size : FIXED_SIZE;
  if (*grows) {
    size = limit_in(heap, call);
    if (options->size >= size) options->size = 0;
    if (options->size) size = options->size;
  }
  *handle = slab_plan(strategy, size);
  /* Its last page must not take it beyond the heap. */
  if (*grows && !options->size && shmemi_slab_size(*handle) > size && handle->pages > 1)
    handle->pages--;
  handle->access =
      access_to(heap->region.segment.memory) | (config.stats ? SHMEMI_SLAB_COUNTED : 0);
  uint64_t terms[] = {shmemi_slab_size(*handle), handle->strategy};
  return team_agree(team, call, terms, sizeof terms)
             ? SHMEMX_SUCCESS
             : fail_because(SHMEMX_ERR_INVALID, "the PEs ask for different sizes or strategies");
}

int slab_create(heap_t *heap, const char *routine, slab_options_t options, slab_t **made) {
  team_t *team = heap->region.team;
  call_t call = {routine, CALL_SLAB_CREATE, heap->id};
  bool grows = false;
  slab_t *slab = os_calloc(1, sizeof *slab);
  int status = team_status(team, call, slab ? SHMEMX_SUCCESS : SHMEMX_ERR_NO_MEMORY);
  if (!slab) return status;
  slab->heap = heap;
  if (!status) status = plan(heap, call, &options, &slab->handle, &grows);
  if (!status) status = create_team(team, routine, &slab->handle);
  if (!status && !grows) status = open_fixed(slab, call, options.site);
  if (!status && grows)
    status =
        open_growing(slab, call, options.initial,
                     (growth_terms_t){"shmemx_slab_malloc",
                                      options.size ? "the limit given to shmemx_slab_create_growing"
                                                   : heap_limit_name(heap)});
  if (heap_is_fatal(status)) return status;
  if (status) {
    void *block = grows ? NULL : slab->handle.base;
    dismantle(slab, routine);
    int freed = block ? heap_free(heap, routine, block) : SHMEMX_SUCCESS;
    return freed ? freed : status;
  }
  add_to(&all_slabs, slab);
  *made = slab;
  return status;
}

static int open_private_fixed(slab_t *slab) {
  shmemx_slab_t *handle = &slab->handle;
  size_t page = shmemi_bit(handle->page_shift);
  int status =
      gpu_alloc(&own_gpu, GPU_DEVICE, page + shmemi_slab_size(*handle) + records_size(*handle),
                &slab->allocation);
  if (status) return status;
  handle->base = (char *)shmemi_round_up((uintptr_t)slab->allocation, page);
  char *records = handle->base + shmemi_slab_size(*handle);
  handle->records = (uint64_t *)(records + slab_head_offset(*handle));
  status = gpu_zero(&own_gpu, records, records_size(*handle), own_gpu.stream);
  return status ? status : start_records(*handle);
}

int slab_create_private(size_t limit, growth_terms_t terms, slab_t **made) {
  size_t unused;
  size_t total;
  int status = gpu_memory_size(&own_gpu, &unused, &total);
  slab_t *slab = status ? NULL : os_calloc(1, sizeof *slab);
  if (!slab) return status ? status : SHMEMX_ERR_NO_MEMORY;
  bool grows = growing_is_possible(NULL, true);
  size_t size = limit ? limit : grows ? total : FIXED_SIZE;
  slab->handle = slab_plan(SHMEMI_SLAB_FINEBINS, shmemi_min(size, shmemi_min(total, LARGEST_SLAB)));
  slab->handle.access = access_to(SHMEMX_MEM_DEVICE);
  if (terms.is_tight) slab->handle.cursor_mask &= TIGHT_CURSORS - 1;
  if (size >= total) terms.limit_name = "the GPU's memory";
  status = grows ? open_growing(slab, (call_t){0}, 0, terms) : open_private_fixed(slab);
  add_to(&private_slabs, slab);
  if (status)
    slab_destroy_private(slab);
  else
    *made = slab;
  return status;
}

void slab_destroy_private(slab_t *slab) {
  remove_from(&private_slabs, slab);
  stop_growing(slab);
  close_growing(slab);
  gpu_free(&own_gpu, GPU_DEVICE, slab->allocation);
  free(slab);
}

static slab_t *find_in(slab_t *slab, shmemx_slab_t handle) {
  while (slab && (slab->handle.base != handle.base || slab->handle.records != handle.records))
    slab = slab->next;
  return slab;
}

slab_t *slab_find(shmemx_slab_t handle) {
  pthread_mutex_lock(&list_lock);
  slab_t *slab = find_in(all_slabs, handle);
  if (!slab) slab = find_in(private_slabs, handle);
  pthread_mutex_unlock(&list_lock);
  if (!slab) note_cause("this is no slab, or it has been destroyed");
  return slab;
}

slab_t *slab_newest_in(const heap_t *heap) {
  pthread_mutex_lock(&list_lock);
  slab_t *slab = all_slabs;
  while (slab && slab->heap != heap) slab = slab->next;
  pthread_mutex_unlock(&list_lock);
  return slab;
}

int slab_stat(slab_t *slab, shmemx_stat_t what, size_t *value) {
  if (what != SHMEMX_STAT_COMMITTED) return slab_figure(slab->handle, what, value);
  int status = slab->growing ? slab_await_kernels(slab->handle) : SHMEMX_SUCCESS;
  *value = slab->growing ? growing_committed(slab->growing)
                         : shmemi_slab_size(slab->handle) + records_size(slab->handle);
  return status;
}

int slab_reset(slab_t *slab) {
  size_t peak = 0;
  int status = config.stats ? slab_figure(slab->handle, SHMEMX_STAT_PEAK, &peak)
                            : slab_await_kernels(slab->handle);
  slab->earlier_peak = shmemi_max(slab->earlier_peak, peak);
  return status ? status : slab_upkeep(slab_reset_task(slab->handle));
}

static void conclude(slab_t *slab) {
  slab_pass_on_news(slab);
  if (config.stats && !slab->is_reported)
    slab_report(slab->handle, MEMORY_NAMES[slab->heap->region.segment.memory], slab->earlier_peak);
  slab->is_reported = true;
}

void slab_discard(slab_t *slab, const char *routine) {
  remove_from(&all_slabs, slab);
  conclude(slab);
  dismantle(slab, routine);
}

/* The barrier of a growing slab shows PEs that destroy different ones, as a free would. */
int slab_destroy(slab_t *slab, const char *routine) {
  int status = SHMEMX_SUCCESS;
  if (slab->growing)
    team_sync(
        slab->heap->region.team,
        (call_t){routine, CALL_FREE, (uint32_t)digest_add(0, slab->growing->region.segment.key)});
  else
    status = heap_free(slab->heap, routine, slab->handle.base);
  if (!status) slab_discard(slab, routine);
  return status;
}

static void conclude_oldest_first(slab_t *slab) {
  if (!slab) return;
  conclude_oldest_first(slab->next);
  conclude(slab);
}

void slabs_conclude(void) { conclude_oldest_first(all_slabs); }

void slabs_close(void) {
  for (slab_t *slab; (slab = all_slabs); free(slab)) {
    all_slabs = slab->next;
    stop_growing(slab);
    close_growing(slab);
  }
}
