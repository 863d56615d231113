#include "device_state/modules.h"

#include <pthread.h>
#include <shmemx.h>

#include "base/array.h"
#include "copy/service.h"
#include "gpu/own_gpu.h"
#include "process/ending.h"

static const shmemi_job_t ZEROS; /* the largest constant */
static const struct {
  const char *name;
  size_t size;
} VARIABLES[SHMEMI_CONSTANTS] = {{"shmemi_job", sizeof(shmemi_job_t)},
                                 {"shmemi_world", sizeof(shmemi_team_t)},
                                 {"shmemi_dev_slab", sizeof(shmemx_slab_t)}};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const void *values[SHMEMI_CONSTANTS]; /* NULL while they are zeros */
static shmemi_listener_t own_kernels = {.fill = gpu_fill_own};
static shmemi_listener_t *listeners;
static void **handles;
static size_t count, capacity;

void modules_require_layout(int layout) {
  if (layout != SHMEMI_JOB_LAYOUT)
    job_fail("shmemx_device.h",
             "the program was compiled with another release's headers; compile it again");
}

/* A listener that cannot be filled has no code for this GPU. Its kernels say so. */
static void update_listener(shmemi_listener_t *listener) {
  for (shmemi_constant_t which = 0; which < SHMEMI_CONSTANTS; which++) {
    const void *value = values[which];
    if (listener->has[which] != (value != NULL))
      listener->has[which] = gpu_fill(&own_gpu, listener, which, value ? value : &ZEROS) && value;
  }
}

static void update_listeners(void) {
  for (shmemi_listener_t *listener = listeners; listener; listener = listener->next)
    update_listener(listener);
}

void shmemi_job_listen(shmemi_listener_t *listener) {
  modules_require_layout(listener->layout);
  pthread_mutex_lock(&lock);
  listener->next = listeners;
  listeners = listener;
  update_listener(listener);
  pthread_mutex_unlock(&lock);
}

void shmemi_job_unlisten(shmemi_listener_t *listener) {
  pthread_mutex_lock(&lock);
  shmemi_listener_t **link = &listeners;
  while (*link != listener) link = &(*link)->next;
  *link = listener->next;
  pthread_mutex_unlock(&lock);
}

void modules_catch_up(void) {
  pthread_mutex_lock(&lock);
  update_listeners();
  pthread_mutex_unlock(&lock);
}

bool modules_exist(void) {
  pthread_mutex_lock(&lock);
  bool has_any = listeners || count;
  pthread_mutex_unlock(&lock);
  return has_any;
}

static int write_variable(void *handle, shmemi_constant_t which, const void *value) {
  void *address;
  if (value && which == SHMEMI_CONSTANT_JOB) gpu_load_module(&own_gpu, handle);
  int status = gpu_module_variable(&own_gpu, handle, VARIABLES[which].name, &address);
  return status ? status : copy_now(address, value ? value : &ZEROS, VARIABLES[which].size);
}

static int write_all(void *handle, bool clears) {
  int status = SHMEMX_SUCCESS;
  for (shmemi_constant_t which = 0; which < SHMEMI_CONSTANTS && !status; which++)
    if (values[which]) status = write_variable(handle, which, clears ? NULL : values[which]);
  return status;
}

static size_t index_of(const void *handle) {
  size_t index = 0;
  while (index < count && handles[index] != handle) index++;
  return index;
}

static int add(void *handle) {
  void *place;
  int layout;
  if (!handle) return fail_because(SHMEMX_ERR_INVALID, "the module is NULL");
  if (index_of(handle) < count) return SHMEMX_SUCCESS;
  if (gpu_module_variable(&own_gpu, handle, "shmemi_job_layout", &place))
    return fail_because(SHMEMX_ERR_INVALID,
                        "the module is not loaded on this PE's GPU, or was not compiled from one "
                        "source with <shmemx_device.h>, and without -rdc");
  int status = copy_now(&layout, place, sizeof layout);
  if (status) return status;
  if (layout != SHMEMI_JOB_LAYOUT)
    return fail_because(SHMEMX_ERR_INVALID,
                        "the module was compiled with another release's headers; compile it again");
  if (!array_reserve(&handles, &capacity, count + 1, sizeof *handles))
    return fail_because(SHMEMX_ERR_NO_MEMORY, "no memory for the library's own records");
  status = write_all(handle, false);
  if (!status) handles[count++] = handle;
  return status;
}

int modules_add(void *handle) {
  pthread_mutex_lock(&lock);
  int status = add(handle);
  pthread_mutex_unlock(&lock);
  return status;
}

/* With its constants cleared, a kernel that is launched later stops, and uses no stale table. */
int modules_remove(void *handle) {
  pthread_mutex_lock(&lock);
  size_t index = index_of(handle);
  int status = index < count ? SHMEMX_SUCCESS
                             : fail_because(SHMEMX_ERR_INVALID, "the module is not registered");
  if (!status) handles[index] = handles[--count];
  if (!status) status = write_all(handle, true);
  pthread_mutex_unlock(&lock);
  return status;
}

static int set(shmemi_constant_t which, const void *value) {
  int status = SHMEMX_SUCCESS;
  values[which] = value;
  update_listener(&own_kernels);
  if (value && !own_kernels.has[which])
    return fail_because(SHMEMX_ERR_GPU, "the GPU could not take the job's constants");
  update_listeners();
  for (size_t i = 0; i < count; i++) {
    int own = write_variable(handles[i], which, value);
    if (own) status = own;
  }
  return status;
}

int modules_set(shmemi_constant_t which, const void *value) {
  pthread_mutex_lock(&lock);
  int status = values[which] == value ? SHMEMX_SUCCESS : set(which, value);
  if (status) set(which, NULL);
  pthread_mutex_unlock(&lock);
  return status;
}
