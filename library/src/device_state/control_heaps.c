#include "device_state/control_heaps.h"

#include "device_state/channels.h"
#include "device_state/control_layout.h"
#include "device_state/scratch.h"
#include "device_state/team_table.h"
#include "messages/client.h"

void control_heap_close(heap_t *heap, const char *routine) {
  if (!heap->control) return;
  heap_t *control = heap->control;
  call_t call = {routine, CALL_HEAP_DESTROY, 0};
  heap->control = NULL;
  /* A graph may still use it with another heap's buffers, so it is left to heaps_close. */
  if (team_highest(control->region.team, call, channels_are_captured(&control->region))) return;
  channels_forget(&control->region);
  team_table_remove_control_heap(&control->region);
  scratch_close(&control->region);
  heap_destroy(control, routine);
}

static int create_in(heap_t *heap, const char *routine, shmemx_mem_t memory) {
  team_t *team = heap->region.team;
  heap_options_t options = {memory, "single", control_size(team, memory),
                            .needs = {GRAIN_FINE, .serves_kernels = true}, .is_internal = true};
  void *flags;
  int status = heap_create(team, routine, options, &heap->control);
  if (status) return status;
  return heap_allocate(heap->control, routine,
                       (request_t){CALL_CALLOC, options.size, 1, .is_quiet = true}, &flags);
}

/* Device memory is the quicker to poll, but not all GPUs reach each other's. Barriers only load and
 * store, so a link without atomics will do. */
static int create(heap_t *heap, call_t call) {
  int status = create_in(heap, call.routine, SHMEMX_MEM_DEVICE);
  if (status ? heap->region.segment.memory == SHMEMX_MEM_DEVICE
             : heap->control->region.link != LINK_NONE)
    return status;
  control_heap_close(heap, call.routine);
  status = create_in(heap, call.routine, SHMEMX_MEM_PINNED);
  if (status || heap->control->region.link == LINK_FULL) return status;
  return team_status(heap->region.team, call, remote_open());
}

int control_heap_open(heap_t *heap, call_t call) {
  team_t *team = heap->region.team;
  if (team->members.size == 1 || team_lowest(team, call, team_table_control_of(team_world) != NULL))
    return SHMEMX_SUCCESS;
  int status = create(heap, call);
  if (!status) status = scratch_open(heap->control, call);
  if (!status)
    status = team_status(team, call, team_table_add_control_heap(&heap->control->region));
  if (status) control_heap_close(heap, call.routine);
  if (team->members.size == node.npes) heap->control = NULL; /* heaps_close takes it */
  return status;
}
