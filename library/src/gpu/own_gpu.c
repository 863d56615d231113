#include "gpu/own_gpu.h"

#include <pthread.h>
#include <shmemx.h>
#include <stdio.h>
#include <string.h>

#include "base/std_fds.h"
#include "bootstrap/host.h"
#include "bootstrap/node.h"
#include "bootstrap/placement.h"
#include "gpu/runtime/gpu.h"
#include "team/call.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_ready;      /* open, with its kernels loaded and its stream made */
static int program_choice; /* as gpu_chosen gave it before the opening */
static atomic_bool others_choose;

gpu_t own_gpu;

static void bus_id_of(int device, char *text, size_t capacity) {
  snprintf(text, capacity, "%s", gpu_bus_id(device).text);
}

int own_gpu_index(void) {
  if (is_ready) return own_gpu.device;
  int count = gpu_count();
  if (!count) return -1;
  int chosen = gpu_chosen();
  if (chosen >= 0) return chosen;
  return !node.control || atomic_load_explicit(&others_choose, memory_order_relaxed)
             ? 0
             : placement_nearest_gpu(count, bus_id_of);
}

static int open_once(void) {
  if (is_ready) return SHMEMX_SUCCESS;
  int device = own_gpu_index();
  if (device < 0) return SHMEMX_ERR_NO_GPU;
  if (!atomic_load_explicit(&own_gpu.is_open, memory_order_relaxed)) program_choice = gpu_chosen();
  std_fds_reserve();
  int status = gpu_open(&own_gpu, device);
  if (!status) status = gpu_load_kernels(&own_gpu);
  if (!status) status = gpu_stream_create(&own_gpu, &own_gpu.stream);
  std_fds_release();
  is_ready = !status;
  return status;
}

static uint64_t digest_of(int device) { return digest_add_text(0, gpu_bus_id(device).text); }

static uint64_t gpu_of(int pe) {
  return atomic_load_explicit(&node_pe_control(pe)->gpu, memory_order_relaxed);
}

int own_gpu_open(void) {
  pthread_mutex_lock(&lock);
  int status = open_once();
  if (!status && node.control && !gpu_of(node.pe))
    atomic_store_explicit(&node_pe_control(node.pe)->gpu, digest_of(own_gpu.device),
                          memory_order_relaxed);
  pthread_mutex_unlock(&lock);
  return status;
}

static bool has_chosen_beyond_first(void) {
  pthread_mutex_lock(&lock);
  bool has = is_ready ? program_choice > 0 : gpu_count() && gpu_chosen() > 0;
  pthread_mutex_unlock(&lock);
  return has;
}

int own_gpu_open_together(team_t *team, call_t call) {
  if (team_highest(team, call, has_chosen_beyond_first()))
    atomic_store_explicit(&others_choose, true, memory_order_relaxed);
  return own_gpu_open();
}

int own_gpu_count_users(team_t *team, call_t call) {
  std_fds_reserve();
  uint64_t own = digest_add(gpu_of(node.pe), host_identify().machine);
  std_fds_release();
  int users = 0;
  team_gather(team, call, &own, sizeof own);
  for (int rank = 0; rank < team->members.size; rank++)
    users += memcmp(team_gathered(team, rank), &own, sizeof own) == 0;
  return users;
}

bool own_gpu_is_used_by(int pe) { return gpu_of(pe) == gpu_of(node.pe); }

/* The PE's GPU may have another index here, or be hidden from this process. */
gpu_link_t own_gpu_link_to(int pe) {
  if (own_gpu_is_used_by(pe)) return LINK_FULL;
  for (int device = gpu_count() - 1; device >= 0; device--)
    if (digest_of(device) == gpu_of(pe)) return gpu_link(&own_gpu, device);
  return LINK_NONE;
}

bool own_gpu_is_shared(void) {
  int users = 0;
  for (int rank = 0; rank < node.members.size; rank++)
    users += own_gpu_is_used_by(members_pe(node.members, rank));
  return users > 1;
}
