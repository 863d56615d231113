#include "gpu/own_gpu.h"

#include <pthread.h>
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bootstrap/node.h"
#include "bootstrap/placement.h"
#include "gpu/runtime/gpu.h"
#include "team/call.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_ready; /* open, with its kernels loaded and its stream made */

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
  int status = gpu_open(&own_gpu, device);
  if (!status) status = gpu_load_kernels(&own_gpu);
  if (!status) status = gpu_stream_create(&own_gpu, &own_gpu.stream);
  if (status) return status;
  is_ready = true;
  gpu_bus_id_t id = gpu_bus_id(device);
  node_pe_control(node.pe)->gpu = digest_add_text(0, id.text);
  return status;
}

int own_gpu_open(void) {
  pthread_mutex_lock(&lock);
  int status = open_once();
  pthread_mutex_unlock(&lock);
  return status;
}

int own_gpu_copy(void *dest, const void *source, size_t size) {
  int status = gpu_copy(&own_gpu, dest, source, size, own_gpu.stream);
  return status ? status : gpu_stream_wait(&own_gpu, own_gpu.stream);
}

bool own_gpu_is_shared(void) {
  int users = 0;
  for (int rank = 0; rank < node.members.size; rank++)
    users += node.control->pes[rank].gpu == node_pe_control(node.pe)->gpu;
  return users > 1;
}
