/* Registers the modules of kernels that were compiled at run time. */
#include "api/dev_heap.h"
#include "api/entry.h"
#include "gpu/job/tables.h"

static int report(const char *routine, int status) {
  if (status) log_line(routine, "%s", failure_cause());
  return status;
}

int shmemx_module_register(void *module) {
  bool needs_job = library.depth || !dev_heap_is_open();
  if (needs_job) require_initialized(__func__);
  int status = needs_job ? tables_open() : SHMEMX_SUCCESS;
  return report(__func__, status ? status : tables_add_module(module));
}

int shmemx_module_unregister(void *module) {
  return report(__func__, tables_remove_module(module));
}
