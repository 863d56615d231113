#include "api/heap_setup.h"

#include "gpu/job/heap_access.h"
#include "gpu/job/tables.h"
#include "memory/slab/slab.h"

int heap_set_up(team_t *team, const char *routine, heap_options_t options, heap_t **made) {
  heap_t *heap;
  options.serves_kernels = tables_have_listeners();
  int status = heap_create(team, routine, options, &heap);
  if (status) return status;
  status = heap_access_open(heap, routine);
  if (status)
    heap_take_down(heap, routine);
  else
    *made = heap;
  return status;
}

void heap_take_down(heap_t *heap, const char *routine) {
  team_sync(heap->region.team, (call_t){routine, CALL_HEAP_DESTROY, heap->id});
  slabs_forget(heap, routine);
  heap_access_close(heap, routine);
  heap_destroy(heap, routine);
}
