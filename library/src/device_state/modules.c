#include "device_state/modules.h"

#include <pthread.h>
#include <shmemx.h>

#include "base/array.h"
#include "copy/service.h"
#include "gpu/own_gpu.h"
#include "process/ending.h"

static const shmemi_job_t NO_JOB;
static const shmemx_slab_t NO_SLAB;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const shmemi_job_t *job;
static shmemx_slab_t dev_heap;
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
  if (listener->has_job != (job != NULL))
    listener->has_job = gpu_fill(&own_gpu, listener, job ? job : &NO_JOB) && job;
  if (listener->has_dev_heap != (dev_heap.access != 0))
    listener->has_dev_heap = gpu_fill_dev_heap(&own_gpu, listener, &dev_heap) && dev_heap.access;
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

static int write_variable(void *handle, const char *name, const void *value, size_t size) {
  void *address;
  int status = gpu_module_variable(&own_gpu, handle, name, &address);
  return status ? status : copy_now(address, value, size);
}

static int write_job(void *handle, const shmemi_job_t *value) {
  if (value) gpu_load_module(&own_gpu, handle);
  return write_variable(handle, "shmemi_job", value ? value : &NO_JOB, sizeof *value);
}

static int write_dev_heap(void *handle, const shmemx_slab_t *value) {
  return write_variable(handle, "shmemi_dev_slab", value, sizeof *value);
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
                        "the module is not loaded on this PE's GPU, or was not compiled at run "
                        "time with <shmemx_device.h>");
  int status = copy_now(&layout, place, sizeof layout);
  if (status) return status;
  if (layout != SHMEMI_JOB_LAYOUT)
    return fail_because(SHMEMX_ERR_INVALID,
                        "the module was compiled with another release's headers; compile it again");
  if (!array_reserve(&handles, &capacity, count + 1, sizeof *handles))
    return fail_because(SHMEMX_ERR_NO_MEMORY, "no memory for the library's own records");
  if (job) status = write_job(handle, job);
  if (!status && dev_heap.access) status = write_dev_heap(handle, &dev_heap);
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
  if (!status && job) status = write_job(handle, NULL);
  if (!status && dev_heap.access) status = write_dev_heap(handle, &NO_SLAB);
  pthread_mutex_unlock(&lock);
  return status;
}

/* The library's own kernels are launched only in a job, so their copy is never cleared. */
int modules_set_job(const shmemi_job_t *new_job) {
  if (new_job && !gpu_fill(&own_gpu, &(shmemi_listener_t){.fill = gpu_fill_job}, new_job))
    return fail_because(SHMEMX_ERR_GPU, "the GPU could not take the job's constants");
  int status = SHMEMX_SUCCESS;
  pthread_mutex_lock(&lock);
  for (size_t i = 0; i < count && new_job != job; i++) {
    int own = write_job(handles[i], new_job);
    if (own) status = own;
  }
  job = status ? NULL : new_job;
  update_listeners();
  pthread_mutex_unlock(&lock);
  return status;
}

int modules_set_dev_heap(shmemx_slab_t slab) {
  int status = SHMEMX_SUCCESS;
  pthread_mutex_lock(&lock);
  dev_heap = slab;
  update_listeners();
  for (size_t i = 0; i < count && !status; i++) status = write_dev_heap(handles[i], &slab);
  pthread_mutex_unlock(&lock);
  return status;
}
