#include "gpu/job/heap_access.h"

#include "gpu/job/tables.h"
#include "gpu/offload.h"
#include "gpu/own_gpu.h"
#include "transport/messages/client.h"
#include "transport/staging/gpu_access.h"

static int try_meeting_place(heap_t *heap, const char *routine, heap_options_t options) {
  int status = heap_create(heap->region.team, routine, options, &heap->meeting);
  if (status) return status;
  void *flags;
  status = heap_allocate(heap->meeting, routine,
                         (request_t){CALL_CALLOC, options.size, 1, .is_quiet = true}, &flags);
  if (!status) return status;
  heap_destroy(heap->meeting, routine);
  heap->meeting = NULL;
  return status;
}

/* Device memory is the quicker to poll, but not all GPUs reach each other's. */
static int make_meeting_place(heap_t *heap, const char *routine) {
  heap_options_t options = {SHMEMX_MEM_DEVICE,
                            "single",
                            tables_meeting_size(heap->region.team),
                            gpu_has_fine_grain() ? GRAIN_FINE : GRAIN_COARSE,
                            .is_internal = true,
                            .serves_kernels = true};
  int status = try_meeting_place(heap, routine, options);
  if (!status || heap->region.segment.memory == SHMEMX_MEM_DEVICE) return status;
  options.memory = SHMEMX_MEM_PINNED;
  options.grain = GRAIN_COARSE;
  return try_meeting_place(heap, routine, options);
}

static int open_ways(const heap_t *heap) {
  shmemx_mem_t memory = heap->region.segment.memory;
  bool has_peers = heap->region.team->members.size > 1;
  int status = tables_open();
  if (!status && (memory == SHMEMX_MEM_DEVICE || heap->region.team->bridge))
    status = gpu_access_open();
  if (!status && memory == SHMEMX_MEM_DEVICE) status = offload_open();
  if (!status && memory == SHMEMX_MEM_MANAGED && has_peers) status = remote_open();
  return status;
}

int heap_access_open(heap_t *heap, const char *routine) {
  team_t *team = heap->region.team;
  call_t call = {routine, CALL_HEAP_CREATE, 0};
  if (heap->region.segment.memory == SHMEMX_MEM_HOST ||
      team_highest(team, call, !atomic_load_explicit(&own_gpu.is_open, memory_order_acquire)))
    return SHMEMX_SUCCESS;
  int status = team_status(team, call, open_ways(heap));
  if (!status && team->members.size > 1) status = make_meeting_place(heap, routine);
  return status ? status : team_status(team, call, tables_add_heap(heap));
}

void heap_access_close(heap_t *heap, const char *routine) {
  tables_remove_heap(heap);
  if (heap->meeting) heap_destroy(heap->meeting, routine);
}
