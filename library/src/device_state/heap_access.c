#include "device_state/heap_access.h"

#include "copy/service.h"
#include "device_state/control_heaps.h"
#include "device_state/heap_table.h"
#include "device_state/modules.h"
#include "device_state/state.h"
#include "gpu/offload.h"
#include "gpu/own_gpu.h"
#include "messages/client.h"
#include "route/route.h"

static int open_ways(const heap_t *heap) {
  bool is_device = heap->region.segment.memory == SHMEMX_MEM_DEVICE;
  int status = device_state_open();
  if (!status && (is_device || !node_is_whole_job()))
    status = copy_open(!node_is_whole_job() || heap->region.link != LINK_FULL);
  if (!status && is_device) status = offload_open();
  return status || heap->region.link == LINK_FULL ? status : remote_open();
}

static int show_to_kernels(const heap_t *heap) {
  modules_catch_up();
  int status = heap_table_add(&heap->region);
  return status ? status : device_state_publish();
}

int heap_access_open(heap_t *heap, const char *routine) {
  team_t *team = heap->region.team;
  call_t call = {routine, CALL_HEAP_CREATE, 0};
  if (heap->region.segment.memory == SHMEMX_MEM_HOST)
    return team_status(team, call, heap_table_add_host_memory(&heap->region));
  if (team_highest(team, call, !atomic_load_explicit(&own_gpu.is_open, memory_order_acquire)))
    return SHMEMX_SUCCESS;
  int status = team_status(team, call, open_ways(heap));
  if (!status) status = control_heap_open(heap, call);
  return status ? status : team_status(team, call, show_to_kernels(heap));
}

int heap_access_allow_own_memory(const char *routine) {
  bool has_gpu = atomic_load_explicit(&own_gpu.is_open, memory_order_acquire);
  route_allow_own_gpu_memory(has_gpu);
  int status = has_gpu ? copy_open(false) : SHMEMX_SUCCESS;
  if (has_gpu && !status) status = heap_table_allow_own_memory();
  return team_status(team_world, (call_t){routine, CALL_INIT, 0}, status);
}

void heap_access_close(heap_t *heap, const char *routine) {
  heap_table_remove(&heap->region);
  control_heap_close(heap, routine);
}
