/* What the files of the stand-in for HIP share. */
#ifndef TESTS_HIP_MACHINE_H
#define TESTS_HIP_MACHINE_H

#include "fake_hip.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* A GPU is numbered on the machine, and a device among those that this process sees. */
int gpu_of_device(int device);
int current_device(void);
void mark_device_used(void);
bool gpus_have_access(int gpu, int other);
bool gpus_have_atomics(int gpu, int other);

/* Returns the error, and keeps it for hipGetLastError. */
hipError_t report(hipError_t error);
__attribute__((noreturn)) void end_job(const char *cause);
/* These end the job while a kernel fills the GPU and waits for the host. */
void require_no_kernel(const char *cause);
void wait_for_device(const char *cause);

typedef enum { PLAIN, DEVICE, PINNED, MANAGED, REGISTERED, RESERVED } kind_t;

typedef struct {
  char *start;
  size_t size;
  char *on_gpu; /* where kernels find its start */
  kind_t kind;
  int gpu;
  bool is_coherent;
  int file; /* of device memory from hipMalloc, or -1 */
} range_t;

/* Its kind is PLAIN for memory that the runtime does not know. */
range_t range_at(const void *address);

#endif
