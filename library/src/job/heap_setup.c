#include "job/heap_setup.h"

#include "device_state/heap_access.h"
#include "device_state/heap_table.h"
#include "device_state/modules.h"
#include "job/job.h"
#include "process/ending.h"

/* Where threads may call at once, each heap gets a copy of its team, so that its barriers never mix
 * with another heap's. Otherwise it shares the team's barriers, which then notice PEs that are in
 * different calls. */
static int create(team_t *team, const char *routine, heap_options_t options, heap_t **made) {
  if (library.thread_level < SHMEM_THREAD_MULTIPLE || options.is_default || team->members.size == 1)
    return heap_create(team, routine, options, made);
  team_t *own;
  if (!team_split(team, routine, 0, (members_t){0, 1, team->members.size}, &own))
    return fail_because(SHMEMX_ERR_NO_MEMORY,
                        "under SHMEM_THREAD_MULTIPLE a heap needs a team of its own, and none "
                        "could be made");
  own->has_handle = false;
  int status = heap_create(own, routine, options, made);
  team_release(own);
  return status;
}

int heap_set_up(team_t *team, const char *routine, heap_options_t options, heap_t **made) {
  heap_t *heap;
  options.needs.serves_kernels = modules_exist();
  TEAM_ENTER(team, routine);
  int status = create(team, routine, options, &heap);
  if (status) return status;
  status = heap_access_open(heap, routine);
  if (status)
    heap_take_down(heap, routine);
  else
    *made = heap;
  return status;
}

int slab_show_to_kernels(const slab_t *slab) {
  const region_t *region = &slab->growing->region;
  if (region->segment.memory == SHMEMX_MEM_HOST) return heap_table_add_host_memory(region);
  return slab->handle.access & SHMEMI_SLAB_FOR_GPU ? heap_table_add(region) : SHMEMX_SUCCESS;
}

void slab_hide_from_kernels(const slab_t *slab) {
  if (slab->growing) heap_table_remove(&slab->growing->region);
}

static void slabs_take_down(const heap_t *heap, const char *routine) {
  for (slab_t *slab; (slab = slab_newest_in(heap));) {
    slab_hide_from_kernels(slab);
    slab_discard(slab, routine);
  }
}

void heap_take_down(heap_t *heap, const char *routine) {
  team_sync(heap->region.team, (call_t){routine, CALL_HEAP_DESTROY, heap->id});
  slabs_take_down(heap, routine);
  heap_access_close(heap, routine);
  job_require(routine, heap_destroy(heap, routine));
}
