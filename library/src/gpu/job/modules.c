#include "gpu/job/modules.h"

#include <shmemx.h>

#include "base/array.h"
#include "base/log.h"
#include "copy/service.h"
#include "gpu/own_gpu.h"

typedef struct {
  void *handle;
  void *job; /* in device memory */
} module_t;

static module_t *modules;
static size_t count, capacity;

static module_t *find(const void *handle) {
  for (size_t i = 0; i < count; i++)
    if (modules[i].handle == handle) return &modules[i];
  return NULL;
}

int modules_add(void *module) {
  void *job;
  void *place;
  int layout;
  if (!module) return fail_because(SHMEMX_ERR_INVALID, "the module is NULL");
  if (find(module)) return SHMEMX_SUCCESS;
  if (gpu_module_variable(&own_gpu, module, "shmemi_job", &job) ||
      gpu_module_variable(&own_gpu, module, "shmemi_job_layout", &place))
    return fail_because(SHMEMX_ERR_INVALID,
                        "the module is not loaded on this PE's GPU, or was not compiled at run "
                        "time with <shmemx_device.h>");
  int status = copy_now(&layout, place, sizeof layout);
  if (status) return status;
  if (layout != SHMEMI_JOB_LAYOUT)
    return fail_because(SHMEMX_ERR_INVALID,
                        "the module was compiled with another release's headers; compile it again");
  if (!array_reserve(&modules, &capacity, count + 1, sizeof *modules))
    return fail_because(SHMEMX_ERR_NO_MEMORY, "no memory for the library's own records");
  modules[count++] = (module_t){module, job};
  return SHMEMX_SUCCESS;
}

/* With its constants cleared, a kernel that is launched later stops instead of using stale tables.
 */
int modules_remove(void *module) {
  module_t *found = find(module);
  if (!found) return fail_because(SHMEMX_ERR_INVALID, "the module is not registered");
  void *job = found->job;
  *found = modules[--count];
  return copy_now(job, &(shmemi_job_t){0}, sizeof(shmemi_job_t));
}

bool modules_exist(void) { return count > 0; }

int modules_fill(const shmemi_job_t *job) {
  int status = SHMEMX_SUCCESS;
  for (size_t i = 0; i < count && !status; i++) status = copy_now(modules[i].job, job, sizeof *job);
  return status;
}
