#include "gpu/own_gpu.h"

#include <pthread.h>
#include <shmemx.h>
#include <stdio.h>

#include "base/std_fds.h"
#include "bootstrap/node.h"
#include "bootstrap/placement.h"
#include "gpu/runtime/gpu.h"
#include "team/call.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_ready; /* open, with its kernels loaded and its stream made */

enum { BOUNCE_SIZE = 1 << 20 };
static pthread_mutex_t bounce_lock = PTHREAD_MUTEX_INITIALIZER;
static char *bounce; /* pinned */

gpu_t own_gpu;

static void bus_id_of(int device, char *text, size_t capacity) {
  snprintf(text, capacity, "%s", gpu_bus_id(device).text);
}

int own_gpu_index(void) {
  if (is_ready) return own_gpu.device;
  int count = gpu_count();
  if (!count) return -1;
  int chosen = gpu_chosen();
  return chosen >= 0 ? chosen : placement_nearest_gpu(count, bus_id_of);
}

static int open_once(void) {
  if (is_ready) return SHMEMX_SUCCESS;
  int device = own_gpu_index();
  if (device < 0) return SHMEMX_ERR_NO_GPU;
  std_fds_reserve();
  int status = gpu_open(&own_gpu, device);
  if (!status) status = gpu_load_kernels(&own_gpu);
  if (!status && !bounce) status = gpu_alloc(&own_gpu, GPU_PINNED, BOUNCE_SIZE, (void **)&bounce);
  if (!status) status = gpu_stream_create(&own_gpu, &own_gpu.stream);
  std_fds_release();
  is_ready = !status;
  return status;
}

static uint64_t gpu_of(int pe) {
  return atomic_load_explicit(&node_pe_control(pe)->gpu, memory_order_relaxed);
}

int own_gpu_open(void) {
  pthread_mutex_lock(&lock);
  int status = open_once();
  if (!status && !gpu_of(node.pe))
    atomic_store_explicit(&node_pe_control(node.pe)->gpu,
                          digest_add_text(0, gpu_bus_id(own_gpu.device).text),
                          memory_order_relaxed);
  pthread_mutex_unlock(&lock);
  return status;
}

int own_gpu_copy(void *dest, const void *source, size_t size) {
  int status = gpu_copy(&own_gpu, dest, source, size, own_gpu.stream);
  return status ? status : gpu_stream_wait(&own_gpu, own_gpu.stream);
}

int own_gpu_copy_by_engine(void *dest, const void *source, size_t size) {
  int status = SHMEMX_SUCCESS;
  pthread_mutex_lock(&bounce_lock);
  for (size_t done = 0; !status && done < size; done += BOUNCE_SIZE) {
    size_t part = shmemi_min(BOUNCE_SIZE, size - done);
    status = gpu_copy(&own_gpu, bounce, (const char *)source + done, part, own_gpu.stream);
    if (!status) status = own_gpu_copy((char *)dest + done, bounce, part);
  }
  pthread_mutex_unlock(&bounce_lock);
  return status;
}

bool own_gpu_is_shared(void) {
  int users = 0;
  for (int rank = 0; rank < node.members.size; rank++)
    users += gpu_of(members_pe(node.members, rank)) == gpu_of(node.pe);
  return users > 1;
}
