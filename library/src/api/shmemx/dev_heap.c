/* Private slabs, which need no job: the heap behind shmemx_dev_malloc, whose handle kernels find in
 * their constants, and those of bindings. */
#include "api/shmemx/dev_heap.h"

#include "api/bindings.h"
#include "api/entry.h"
#include "base/config.h"
#include "device_state/modules.h"
#include "gpu/own_gpu.h"
#include "memory/slab/slab.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static slab_t *_Atomic heap;

bool dev_heap_is_open(void) { return heap != NULL; }

/* A program may exit as soon as its kernel has ended. */
__attribute__((destructor)) static void pass_on_last_news(void) {
  if (heap) slab_pass_on_news(heap);
}

static int open_private(size_t limit, growth_terms_t terms, slab_t **slab) {
  if (!node.control && !config_read(true)) return SHMEMX_ERR_INVALID;
  int status = own_gpu_open();
  if (status) return status;
  int current = gpu_chosen();
  if (current >= 0 && current != own_gpu.device)
    return fail_because(SHMEMX_ERR_UNSUPPORTED,
                        "GPU %d is current, but the library uses GPU %d in this process", current,
                        own_gpu.device);
  return slab_create_private(limit, terms, slab);
}

static void close_private(slab_t *slab) {
  slab_pass_on_news(slab);
  slab_destroy_private(slab);
}

static int open_heap(size_t limit) {
  if (heap) return fail_because(SHMEMX_ERR_INVALID, "the heap is open already");
  slab_t *slab = NULL;
  int status = open_private(
      limit, (growth_terms_t){"shmemx_dev_malloc", "the limit given to shmemx_dev_heap_open"},
      &slab);
  if (status) return status;
  status = modules_set(SHMEMI_CONSTANT_DEV_SLAB, &slab->handle);
  if (!status) {
    heap = slab;
    return status;
  }
  slab_destroy_private(slab);
  return status;
}

int shmemx_dev_heap_open(size_t limit) {
  pthread_mutex_lock(&lock);
  int status = open_heap(limit);
  pthread_mutex_unlock(&lock);
  return log_failure(__func__, status);
}

/* Like cudaFree, it waits for the kernels that may be using the memory. */
void shmemx_dev_heap_close(void) {
  pthread_mutex_lock(&lock);
  slab_t *slab = atomic_exchange(&heap, NULL);
  if (slab) {
    gpu_wait(&own_gpu);
    modules_set(SHMEMI_CONSTANT_DEV_SLAB, NULL);
    close_private(slab);
  }
  pthread_mutex_unlock(&lock);
}

int shmemi_private_slab_open(const char *routine, size_t limit, shmemx_slab_t *handle) {
  slab_t *slab = NULL;
  pthread_mutex_lock(&lock);
  int status = open_private(limit, (growth_terms_t){routine, "the limit", true}, &slab);
  pthread_mutex_unlock(&lock);
  if (slab) *handle = slab->handle;
  return status;
}

void shmemi_private_slab_close(shmemx_slab_t handle) {
  gpu_wait(&own_gpu);
  close_private(slab_find(handle));
}
