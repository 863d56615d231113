/* This translation unit's copy of the job. It registers itself and the library fills it in, so
 * kernels need no handle and no device link step. */
#ifndef SHMEMI_COMM_JOB_H
#define SHMEMI_COMM_JOB_H

#include "../abi/job.h"
#include "../arch/lanes.h"

/* Code for a plain CPU thread calls the library instead. */
#if !defined(SHMEMI_ON_CPU) || defined(SHMEMI_EMULATED)
#define SHMEMI_IN_KERNEL 1
#endif

#if defined(SHMEMI_RUN_TIME_COMPILER)
/* There is no host code to register it, so shmemx_module_register finds these by name. */
extern "C" {
__constant__ shmemi_job_t shmemi_job;
__constant__ int shmemi_job_layout = SHMEMI_JOB_LAYOUT;
}
#elif defined(SHMEMI_GPU_COMPILER)
#ifdef __HIP__
#define SHMEMI_RUNTIME(name) hip##name
#else
#define SHMEMI_RUNTIME(name) cuda##name
#endif

static __constant__ shmemi_job_t shmemi_job;

static inline bool shmemi_job_fill(const shmemi_job_t *job, void *stream) {
  SHMEMI_RUNTIME(Stream_t) own = static_cast<SHMEMI_RUNTIME(Stream_t)>(stream);
  bool is_done = !SHMEMI_RUNTIME(MemcpyToSymbolAsync)(shmemi_job, job, sizeof *job, 0,
                                                      SHMEMI_RUNTIME(MemcpyHostToDevice), own) &&
                 !SHMEMI_RUNTIME(StreamSynchronize)(own);
  if (!is_done) (void)SHMEMI_RUNTIME(GetLastError)();
  return is_done;
}
#elif defined(SHMEMI_EMULATED)
static shmemi_job_t shmemi_job;

static inline bool shmemi_job_fill(const shmemi_job_t *job, void *) {
  shmemi_job = *job;
  return true;
}
#endif

#if (defined(SHMEMI_GPU_COMPILER) || defined(SHMEMI_EMULATED)) && \
    !defined(SHMEMI_RUN_TIME_COMPILER) && !defined(SHMEMI_JOB_IS_FILLED_DIRECTLY)
namespace {
struct shmemi_registration {
  shmemi_listener_t listener = {SHMEMI_JOB_LAYOUT, shmemi_job_fill, nullptr};
  shmemi_registration() noexcept { shmemi_job_listen(&listener); }
  ~shmemi_registration() { shmemi_job_unlisten(&listener); }
} shmemi_registered;
}  // namespace
#endif

#endif
