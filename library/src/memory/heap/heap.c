/* Creates and destroys heaps, and gives their figures. */
#include "memory/heap/heap.h"

#include <slabshmem/arch/portable.h>

#include "base/config.h"
#include "base/log.h"
#include "base/parse.h"
#include "base/sanitizer.h"
#include "base/system/os.h"
#include "memory/heap/blocks.h"
#include "strategies/strategies.h"

enum { HOST_UNIT = 16, DEVICE_UNIT = 256 };

/* The default heap has this address on every PE where it is free, so that pointers kept in it mean
 * the same everywhere. Neither AddressSanitizer nor ThreadSanitizer uses it. */
static const uintptr_t PREFERRED_BASE = 0x550000000000;

/* The oldest comes first. */
static TAILQ_HEAD(, shmemi_heap) all_heaps = TAILQ_HEAD_INITIALIZER(all_heaps);
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

static const char *default_strategy(shmemx_mem_t memory) {
  if (memory == SHMEMX_MEM_PINNED || memory == SHMEMX_MEM_MANAGED) return "pinned";
  /* ROCSHMEM_HEAP_STRATEGY=pinned is meant for the default heap, and must not pin all others. */
  const shmemx_strategy_t *named =
      config.heap_strategy[0] ? strategy_find(config.heap_strategy) : NULL;
  if (named && named != &strategy_pinned) return config.heap_strategy;
  const char *usual = SLABSHMEM_DEFAULT_STRATEGY;
  return memory == SHMEMX_MEM_DEVICE && strategy_find(usual) == &strategy_pinned ? "dlmalloc"
                                                                                 : usual;
}

/* Settles this PE's strategy and memory. */
static int choose(heap_t *heap, heap_options_t options) {
  shmemx_mem_t memory = options.memory;
  if ((unsigned)memory > SHMEMX_MEM_DEVICE)
    return fail_because(SHMEMX_ERR_INVALID, "%d is no kind of memory", (int)memory);
  heap->strategy = strategy_find(options.strategy ? options.strategy : default_strategy(memory));
  if (!heap->strategy)
    return fail_because(SHMEMX_ERR_STRATEGY, "%s%s",
                        options.is_default ? "ROCSHMEM_HEAP_STRATEGY: " : "", failure_cause());
  if (heap->strategy == &strategy_pinned && memory == SHMEMX_MEM_DEVICE)
    return fail_because(SHMEMX_ERR_STRATEGY, "the pinned strategy cannot manage device memory");
  if (heap->strategy == &strategy_pinned && memory == SHMEMX_MEM_HOST) memory = SHMEMX_MEM_PINNED;
  heap->region.segment.memory = memory;
  heap->unit = memory == SHMEMX_MEM_DEVICE ? DEVICE_UNIT : HOST_UNIT;
  if (options.size == CONFIG_AUTOMATIC || options.size <= PARSE_LARGEST_SIZE) return SHMEMX_SUCCESS;
  return fail_because(SHMEMX_ERR_NO_MEMORY, "a heap holds %s at most",
                      SIZE_TEXT(PARSE_LARGEST_SIZE));
}

static int agree_on_choices(const heap_t *heap, call_t call, bool is_automatic) {
  team_t *team = heap->region.team;
  uint64_t own =
      digest_add_text(digest_add(heap->region.segment.memory, is_automatic), heap->strategy->name);
  if (team_agree(team, call, &own, sizeof own)) return SHMEMX_SUCCESS;
  int status = SHMEMX_SUCCESS;
  team_gather(team, call, &own, sizeof own);
  for (int rank = 0; !status && rank < team->members.size; rank++)
    if (*(const uint64_t *)team_gathered(team, rank) != own)
      status = fail_because(SHMEMX_ERR_INVALID, "PE %d asks for another memory, strategy or size",
                            team_pe(team, rank));
  return team_status(team, call, status);
}

/* If the PEs gave different sizes, the largest wins. If each takes its own share, the smallest
 * does. */
static int agree_on_size(const region_t *region, call_t call, size_t least, size_t *size) {
  if (*size != CONFIG_AUTOMATIC) {
    *size = team_highest(region->team, call, *size);
    return SHMEMX_SUCCESS;
  }
  int status = team_status(region->team, call, region->backing->default_size(region, size));
  *size = team_lowest(region->team, call, shmemi_max(*size, least));
  return status;
}

static void discard(heap_t *heap) {
  if (heap->state) heap->strategy->destroy(heap->state);
  releases_clear(&heap->releases);
  guard_destroy(heap->guard);
  region_close(&heap->region);
  usage_destroy(heap->usage);
  free(heap);
}

/* Red zones move blocks, so all PEs have them if one runs under a tool. */
typedef enum { TOOL_NONE, TOOL_ASAN, TOOL_MEMCHECK } tool_t;

static tool_t own_tool(void) {
  if (memcheck_is_present()) return TOOL_MEMCHECK;
  return asan_is_present() ? TOOL_ASAN : TOOL_NONE;
}

static int start_watching(heap_t *heap, tool_t tool) {
  heap->has_memcheck = tool == TOOL_MEMCHECK;
  if (config.check || tool) {
    heap->guard = guard_create(&heap->region);
    if (!heap->guard) return SHMEMX_ERR_NO_MEMORY;
    heap->region.segment.ledger = &heap->guard->ledger;
    heap->region.segment.is_checked = true;
  }
  if (!config.stats || heap->region.team->rank) return SHMEMX_SUCCESS;
  heap->usage = usage_create(heap->region.segment.size, heap->unit);
  return heap->usage ? SHMEMX_SUCCESS : SHMEMX_ERR_NO_MEMORY;
}

static int build(heap_t *heap, team_t *team, call_t call, heap_options_t options) {
  size_t size = options.size;
  int status = team_status(team, call, heap ? choose(heap, options) : SHMEMX_ERR_NO_MEMORY);
  if (status || !heap) return status;
  heap->region.team = team;
  status = agree_on_choices(heap, call, size == CONFIG_AUTOMATIC);
  if (!status) status = backing_choose(&heap->region, call, options.needs);
  if (!status) status = agree_on_size(&heap->region, call, options.least_size, &size);
  if (status) return status;

  size = shmemi_round_up(shmemi_max(size, 1), os_page_size());
  pthread_mutex_init(&heap->region.lock.mutex, NULL);
  pthread_mutex_init(&heap->releases.lock, NULL);
  heap->region.segment.size = size;
  heap->region.hint = options.is_default ? (void *)PREFERRED_BASE : NULL;
  heap->region.wants_shortcut = !options.is_internal;
  status = region_open(&heap->region, call);
  if (status) return status;
  heap->state = heap->strategy->create(size, heap->unit, os_page_size());
  if (!heap->state)
    status = fail_because(SHMEMX_ERR_NO_MEMORY,
                          "the strategy %s could not start; is there memory for its records?",
                          heap->strategy->name);
  if (options.is_internal) return team_status(team, call, status);
  tool_t tool = (tool_t)team_highest(team, call, own_tool());
  if (!status) status = start_watching(heap, tool);
  return team_status(team, call, status);
}

int heap_create(team_t *team, const char *routine, heap_options_t options, heap_t **made) {
  heap_t *heap = os_calloc(1, sizeof *heap);
  int status = build(heap, team, (call_t){routine, CALL_HEAP_CREATE, 0}, options);
  if (status || !heap) {
    if (heap) discard(heap);
    return status;
  }
  heap->is_default = options.is_default;
  team_retain(team);

  pthread_mutex_lock(&list_lock);
  heap->id = team->heaps_created++;
  TAILQ_INSERT_TAIL(&all_heaps, heap, link);
  pthread_mutex_unlock(&list_lock);
  if (config.debug)
    log_line(routine, "a heap of %s of %s memory at %p, managed by %s",
             SIZE_TEXT(heap->region.segment.size), MEMORY_NAMES[heap->region.segment.memory],
             (void *)heap->region.segment.base, heap->strategy->name);
  *made = heap;
  return SHMEMX_SUCCESS;
}

static void report(heap_t *heap) {
  char title[160];
  char huge_pages[64] = "";
  int npes = heap->region.team->members.size;
  snprintf(title, sizeof title, "%sheap (%.80s, %s memory, %d PE%s)",
           heap->is_default ? "default " : "", heap->strategy->name,
           MEMORY_NAMES[heap->region.segment.memory], npes, npes == 1 ? "" : "s");
  if (heap->region.segment.memory <= SHMEMX_MEM_PINNED)
    huge_pages_describe(heap->region.huge_pages, huge_pages, sizeof huge_pages);
  usage_report(heap->usage, title, huge_pages);
}

/* Makes the last checks on a heap and reports it, once. */
static int conclude(heap_t *heap, const char *routine, bool lists_leaks) {
  if (heap->is_concluded || (!heap->guard && !heap->usage)) return SHMEMX_SUCCESS;
  heap->is_concluded = true;
  heap_lock_visit(&heap->region.lock);
  bool is_intact =
      !heap->guard || guard_conclude(heap->guard, routine, lists_leaks && !heap->region.team->rank);
  if (is_intact) report(heap);
  heap_unlock(&heap->region.lock);
  return is_intact ? SHMEMX_SUCCESS : HEAP_FATAL;
}

int heaps_conclude(const char *routine) {
  int status = SHMEMX_SUCCESS;
  for (heap_t *heap = TAILQ_FIRST(&all_heaps); heap && !status; heap = TAILQ_NEXT(heap, link))
    status = conclude(heap, routine, config.check);
  return status;
}

static void retire(heap_t *heap) {
  pthread_mutex_lock(&list_lock);
  TAILQ_REMOVE(&all_heaps, heap, link);
  pthread_mutex_unlock(&list_lock);
  discard(heap);
}

int heap_destroy(heap_t *heap, const char *routine) {
  team_t *team = heap->region.team;
  team_sync(team, (call_t){routine, CALL_HEAP_DESTROY, heap->id});
  int status = conclude(heap, routine, false);
  if (status) return status;
  retire(heap);
  team_release(team);
  return SHMEMX_SUCCESS;
}

void heaps_close(void) {
  for (heap_t *heap = TAILQ_FIRST(&all_heaps), *next; heap; heap = next) {
    next = TAILQ_NEXT(heap, link);
    retire(heap);
  }
}

_Static_assert(offsetof(heap_t, region.segment) == 0, "a heap's handle is its segment's address");

bool heap_is_live(const heap_t *heap) { return segment_is_listed((const segment_t *)heap); }

int heap_stat(heap_t *heap, shmemx_stat_t what, size_t *value) {
  int status = SHMEMX_SUCCESS;
  heap_lock_visit(&heap->region.lock);
  switch (what) {
    case SHMEMX_STAT_SIZE: *value = heap->region.segment.size; break;
    case SHMEMX_STAT_USED: *value = heap->region.segment.size - heap_available(heap); break;
    case SHMEMX_STAT_AVAIL: *value = heap_available(heap); break;
    case SHMEMX_STAT_PEAK: *value = heap->peak; break;
    case SHMEMX_STAT_LARGEST_FREE:
      status = blocks_largest_free(heap, value);
      *value = shmemi_min(*value, heap_available(heap));
      break;
    case SHMEMX_STAT_BLOCKS: *value = heap->blocks; break;
    case SHMEMX_STAT_COMMITTED: *value = region_committed(&heap->region) + heap->lent; break;
    default: status = fail_because(HEAP_FATAL, "%d is no SHMEMX_STAT_* value", (int)what);
  }
  heap_unlock(&heap->region.lock);
  return status;
}

const char *heap_limit_name(const heap_t *heap) {
  if (!heap->is_default) return "the size given to shmemx_heap_create";
  if (config.heap_size != CONFIG_AUTOMATIC || heap->region.segment.memory > SHMEMX_MEM_PINNED)
    return "ROCSHMEM_HEAP_SIZE";
  if (os_address_space_left() != SIZE_MAX) return "ulimit -v or ROCSHMEM_HEAP_SIZE";
  return os_memory_is_confined(os_memory_limit())
             ? "the cgroup's memory limit or ROCSHMEM_HEAP_SIZE"
             : "ROCSHMEM_HEAP_SIZE";
}

int heap_lend(heap_t *heap, size_t size) {
  if ((heap->lent += size) + heap->used <= heap->region.segment.size) return SHMEMX_SUCCESS;
  heap_take_back(heap, size);
  return fail_because(SHMEMX_ERR_NO_MEMORY, "the heap has no room for %s more (%s free); raise %s",
                      SIZE_TEXT(size), SIZE_TEXT(heap_available(heap)), heap_limit_name(heap));
}

void heap_take_back(heap_t *heap, size_t size) { heap->lent -= size; }
