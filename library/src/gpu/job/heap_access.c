#include "gpu/job/heap_access.h"

#include "copy/service.h"
#include "gpu/job/tables.h"
#include "gpu/offload.h"
#include "gpu/own_gpu.h"
#include "messages/client.h"
#include "route/route.h"

static void drop_meeting_place(heap_t *heap, const char *routine) {
  if (heap->meeting) heap_destroy(heap->meeting, routine);
  heap->meeting = NULL;
}

static int open_messages(const heap_t *heap) {
  return heap->region.link == LINK_FULL ? SHMEMX_SUCCESS : remote_open();
}

static int try_meeting_place(heap_t *heap, const char *routine, shmemx_mem_t memory) {
  team_t *team = heap->region.team;
  heap_options_t options = {memory, "single", tables_meeting_size(team),
                            .needs = {GRAIN_FINE, .serves_kernels = true}, .is_internal = true};
  void *flags;
  int status = heap_create(team, routine, options, &heap->meeting);
  if (!status)
    status = heap_allocate(heap->meeting, routine,
                           (request_t){CALL_CALLOC, options.size, 1, .is_quiet = true}, &flags);
  if (status) drop_meeting_place(heap, routine);
  return status;
}

/* Device memory is the quicker to poll, but not all GPUs reach each other's. Barriers only load and
 * store, so a link without atomics will do. */
static int make_meeting_place(heap_t *heap, call_t call) {
  int status = try_meeting_place(heap, call.routine, SHMEMX_MEM_DEVICE);
  if (status ? heap->region.segment.memory == SHMEMX_MEM_DEVICE
             : heap->meeting->region.link != LINK_NONE)
    return status;
  drop_meeting_place(heap, call.routine);
  status = try_meeting_place(heap, call.routine, SHMEMX_MEM_PINNED);
  return status ? status : team_status(heap->region.team, call, open_messages(heap->meeting));
}

static int open_ways(const heap_t *heap) {
  shmemx_mem_t memory = heap->region.segment.memory;
  int status = tables_open();
  bool is_device = memory == SHMEMX_MEM_DEVICE;
  if (!status && (is_device || !node_is_whole_job()))
    status = copy_open(!node_is_whole_job() || heap->region.link != LINK_FULL);
  if (!status && is_device) status = offload_open();
  return status ? status : open_messages(heap);
}

int heap_access_open(heap_t *heap, const char *routine) {
  team_t *team = heap->region.team;
  call_t call = {routine, CALL_HEAP_CREATE, 0};
  if (heap->region.segment.memory == SHMEMX_MEM_HOST)
    return team_status(team, call, tables_add_host_region(&heap->region));
  if (team_highest(team, call, !atomic_load_explicit(&own_gpu.is_open, memory_order_acquire)))
    return SHMEMX_SUCCESS;
  int status = team_status(team, call, open_ways(heap));
  if (!status && team->members.size > 1) status = make_meeting_place(heap, call);
  return status ? status : team_status(team, call, tables_add_region(&heap->region, heap->meeting));
}

int heap_access_allow_own_memory(const char *routine) {
  bool has_gpu = atomic_load_explicit(&own_gpu.is_open, memory_order_acquire);
  route_allow_own_gpu_memory(has_gpu);
  int status = has_gpu ? copy_open(false) : SHMEMX_SUCCESS;
  if (has_gpu && !status) status = tables_allow_own_memory();
  return team_status(team_world, (call_t){routine, CALL_INIT, 0}, status);
}

void heap_access_close(heap_t *heap, const char *routine) {
  tables_remove_region(&heap->region);
  drop_meeting_place(heap, routine);
}
