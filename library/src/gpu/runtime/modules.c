/* Finds the variables of a module that the program has loaded itself. */
#include <shmemx.h>

#include "base/log.h"
#include "gpu/runtime/backend.h"

int gpu_module_variable(const gpu_t *gpu, void *module, const char *name, void **address) {
  driver_address_t found = 0;
  size_t size = 0;
  SELECT(gpu);
  if (DRIVER(ModuleGetGlobal)(&found, &size, module, name))
    return fail_because(SHMEMX_ERR_INVALID, "the module has no variable %s on this PE's GPU", name);
  *address = (void *)(uintptr_t)found;
  return SHMEMX_SUCCESS;
}
