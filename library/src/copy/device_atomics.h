/* The host's atomics on device memory. Each is a kernel, and one is under way at a time.
 *
 * Without MPS, a kernel of the second context waits milliseconds for its turn while one of the
 * program's runs. So there a thread first launches it in the program's context, where the launch
 * may be held up. If that has no result soon, the second context runs it too, and only the first of
 * the two kernels to start does the work. */
#ifndef COPY_DEVICE_ATOMICS_H
#define COPY_DEVICE_ATOMICS_H

#include <pthread.h>

#include "gpu/runtime/gpu.h"

typedef struct {
  const gpu_t *gpu;
  void *stream;
  gpu_event_t event;
  gpu_atomic_t latest;
  bool is_busy, is_launched;
  uint64_t started_ns;

  struct {
    pthread_t thread;
    void *stream;
    pthread_mutex_t lock; /* over `latest`, while it is written or this thread reads it */
    _Atomic uint32_t posted;
    atomic_bool is_closing;
  } launcher; /* exists if latest.is_raced */
} device_atomics_t;

/* Calls that return int give a status. It starts as zeros, and the close also follows a failure. */
int device_atomics_open(device_atomics_t *atomics, const gpu_t *gpu, gpu_atomic_state_t *pinned);
void device_atomics_close(device_atomics_t *atomics);

/* Only while it is not busy. */
void device_atomics_start(device_atomics_t *atomics, void *word, atomic_t atomic);
/* Call it until is_busy is false. *before then holds the word as it was. */
int device_atomics_poll(device_atomics_t *atomics, uint64_t *before);

#endif
