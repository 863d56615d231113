/* Registers the modules of kernels that were compiled at run time. */
#include "device_state/modules.h"
#include "api/entry.h"
#include "api/shmemx/dev_heap.h"
#include "device_state/state.h"

int shmemx_module_register(void *module) {
  bool needs_job = library.depth || !dev_heap_is_open();
  if (needs_job) require_initialized(__func__);
  int status = needs_job ? device_state_publish() : SHMEMX_SUCCESS;
  return log_failure(__func__, status ? status : modules_add(module));
}

int shmemx_module_unregister(void *module) { return log_failure(__func__, modules_remove(module)); }
