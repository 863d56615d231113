/* Registers the modules of kernels that were compiled at run time. */
#include "device_state/modules.h"

#include <slabshmem/compat/entry.h>

#include "api/entry.h"
#include "api/shmemx/dev_heap.h"
#include "device_state/state.h"

static int prepare(const char *routine) {
  if (!library.depth && dev_heap_is_open()) return SHMEMX_SUCCESS;
  require_initialized(routine);
  return device_state_publish();
}

int shmemx_module_register(void *module) {
  int status = prepare(__func__);
  return log_failure(__func__, status ? status : modules_add(module));
}

int shmemx_module_unregister(void *module) { return log_failure(__func__, modules_remove(module)); }

int shmemi_library_register(const char *routine, void *handle, int registers) {
  void *module;
  int status = registers ? prepare(routine) : own_gpu_open();
  if (!status) status = gpu_module_of_library(&own_gpu, handle, &module);
  return log_failure(routine, status ? status : (registers ? modules_add : modules_remove)(module));
}
