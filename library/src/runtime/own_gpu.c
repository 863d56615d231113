#include "runtime/own_gpu.h"

#include <pthread.h>
#include <shmemx.h>
#include <stdio.h>

#include "device/gpu.h"
#include "runtime/placement.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int opened = -1;
static void *stream;

static void bus_id_of(int device, char *text, size_t capacity) {
  snprintf(text, capacity, "%s", gpu_bus_id(device).text);
}

int own_gpu_index(void) {
  if (opened >= 0) return opened;
  int count = gpu_count();
  if (!count) return -1;
  int chosen = gpu_chosen();
  return chosen >= 0 ? chosen : placement_nearest_gpu(count, bus_id_of);
}

static int open_once(void) {
  if (opened >= 0) return SHMEMX_SUCCESS;
  int device = own_gpu_index();
  if (device < 0) return SHMEMX_ERR_NO_GPU;
  int status = gpu_open(device);
  if (!status) status = gpu_load_kernels();
  if (!status) status = gpu_stream_create(&stream);
  if (!status) opened = device;
  return status;
}

int own_gpu_open(void) {
  pthread_mutex_lock(&lock);
  int status = open_once();
  pthread_mutex_unlock(&lock);
  return status;
}

void *own_gpu_stream(void) { return stream; }
