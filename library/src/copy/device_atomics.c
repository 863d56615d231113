#include "copy/device_atomics.h"

#include <sched.h>
#include <shmemx.h>

#include "base/system/os.h"
#include "base/wait.h"
#include "gpu/own_gpu.h"

enum { HEAD_START_NS = 300000, LINGER_NS = 200000 };

/* A launch that fails is as good as one that is held up. */
static void *launch_when_posted(void *argument) {
  device_atomics_t *atomics = argument;
  _Atomic uint32_t *posted = &atomics->launcher.posted;
  for (uint32_t seen = 0;;) {
    for (uint64_t until = clock_ns() + LINGER_NS; *posted == seen && clock_ns() < until;)
      sched_yield();
    wait_while_equal(posted, seen);
    seen = *posted;
    if (atomics->launcher.is_closing) return NULL;
    pthread_mutex_lock(&atomics->launcher.lock);
    gpu_atomic_t request = atomics->latest;
    pthread_mutex_unlock(&atomics->launcher.lock);
    gpu_launch(&own_gpu, GPU_ATOMIC, 1, 1, &request, atomics->launcher.stream);
  }
}

static void wake_launcher(device_atomics_t *atomics) {
  atomics->launcher.posted++;
  wait_wake_all(&atomics->launcher.posted);
}

int device_atomics_open(device_atomics_t *atomics, const gpu_t *gpu, gpu_atomic_state_t *pinned) {
  *atomics =
      (device_atomics_t){gpu, .latest.state = pinned, .launcher.lock = PTHREAD_MUTEX_INITIALIZER};
  *pinned = (gpu_atomic_state_t){0};
  int status = gpu_stream_create(gpu, &atomics->stream);
  if (!status) status = gpu_event_create(gpu, &atomics->event);
  if (status || !gpu->waits_for_turn) return status;
  status = gpu_stream_create(&own_gpu, &atomics->launcher.stream);
  if (status) return status;
  atomics->latest.is_raced = true;
  if (os_thread(&atomics->launcher.thread, "atomics", launch_when_posted, atomics))
    return SHMEMX_SUCCESS;
  atomics->latest.is_raced = false;
  return SHMEMX_ERR_SYSTEM;
}

void device_atomics_close(device_atomics_t *atomics) {
  if (atomics->latest.is_raced) {
    atomics->launcher.is_closing = true;
    wake_launcher(atomics);
    pthread_join(atomics->launcher.thread, NULL);
  }
  gpu_stream_destroy(&own_gpu, atomics->launcher.stream);
  gpu_stream_destroy(atomics->gpu, atomics->stream);
  gpu_event_destroy(atomics->gpu, atomics->event);
}

void device_atomics_start(device_atomics_t *atomics, void *word, atomic_t atomic) {
  SHMEMI_ASSERT(!atomics->is_busy);
  pthread_mutex_lock(&atomics->launcher.lock);
  atomics->latest.word = word;
  atomics->latest.atomic = atomic;
  atomics->latest.serial++;
  pthread_mutex_unlock(&atomics->launcher.lock);
  atomics->is_busy = true;
  atomics->is_launched = false;
  atomics->started_ns = clock_ns();
  if (atomics->latest.is_raced) wake_launcher(atomics);
}

/* The event only reports errors: the kernel that does the work may be the other one. */
int device_atomics_poll(device_atomics_t *atomics, uint64_t *before) {
  const gpu_atomic_state_t *state = atomics->latest.state;
  int status = SHMEMX_SUCCESS;
  if (__atomic_load_n(&state->done, __ATOMIC_ACQUIRE) == atomics->latest.serial) {
    *before = state->before;
    atomics->is_busy = false;
  } else if (atomics->is_launched) {
    status = gpu_event_query(atomics->gpu, atomics->event, &(bool){false});
  } else if (!atomics->latest.is_raced || clock_ns() - atomics->started_ns > HEAD_START_NS) {
    atomics->is_launched = true;
    status = gpu_launch(atomics->gpu, GPU_ATOMIC, 1, 1, &atomics->latest, atomics->stream);
    if (!status) status = gpu_event_record(atomics->gpu, atomics->event, atomics->stream);
  }
  if (status) atomics->is_busy = false;
  return status;
}
