#include "device_state/state.h"

#include "base/config.h"
#include "copy/service.h"
#include "device_state/channels.h"
#include "device_state/heap_table.h"
#include "device_state/modules.h"
#include "device_state/scratch.h"
#include "device_state/team_table.h"
#include "device_state/watchdog.h"
#include "gpu/offload.h"
#include "gpu/own_gpu.h"
#include "memory/region/shortcut_range.h"
#include "proxy/proxy.h"

/* In device memory. */
typedef struct {
  uint64_t tickets, reports_claimed;
} counters_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static shmemi_job_t job;
static shmemi_team_t world;
static counters_t *counters;
static bool is_published;

/* No constant may change under a kernel. The proxy and the watchdog serve it until it ends. */
static void close_all(void) {
  if (is_published) gpu_wait(&own_gpu);
  modules_set(SHMEMI_CONSTANT_JOB, NULL);
  modules_set(SHMEMI_CONSTANT_WORLD, NULL);
  world = (shmemi_team_t){0};
  watchdog_stop();
  proxy_stop();
  offload_close();
  channels_forget(NULL);
  scratch_close(NULL);
  team_table_close();
  heap_table_close();
  gpu_free(&own_gpu, GPU_DEVICE, counters);
  counters = NULL;
  is_published = false;
}

static int open_all(void) {
  job = (shmemi_job_t){node.pe, node.npes, node.members, .checks = config.check};
  int status = own_gpu_open();
  if (!status) status = gpu_alloc(&own_gpu, GPU_DEVICE, sizeof *counters, (void **)&counters);
  if (!status) status = copy_now(counters, &(counters_t){0}, sizeof *counters);
  if (!status) status = heap_table_open(&job);
  if (!status) status = team_table_open(&job);
  if (!status) status = proxy_start(&job.mailbox);
  if (!status) status = watchdog_start(&job);
  if (status) {
    close_all();
    return status;
  }
  job.tickets = &counters->tickets;
  job.reports_claimed = &counters->reports_claimed;
  return SHMEMX_SUCCESS;
}

int device_state_open(void) {
  pthread_mutex_lock(&lock);
  int status = counters ? SHMEMX_SUCCESS : open_all();
  pthread_mutex_unlock(&lock);
  return status;
}

int device_state_publish(void) {
  pthread_mutex_lock(&lock);
  int status = counters ? SHMEMX_SUCCESS : open_all();
  if (!status && !is_published) {
    job.shortcut = shortcut_range_fix();
    status = modules_set(SHMEMI_CONSTANT_JOB, &job);
    is_published = !status;
  }
  if (!status && !world.words) world = team_table_world();
  if (!status && world.words) status = modules_set(SHMEMI_CONSTANT_WORLD, &world);
  pthread_mutex_unlock(&lock);
  return status;
}

void device_state_close(void) {
  pthread_mutex_lock(&lock);
  close_all();
  heap_table_forget_host_memory();
  watchdog_forget_timeouts();
  pthread_mutex_unlock(&lock);
}
