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
/* There is no host code to register them, so shmemx_module_register finds these by name. */
extern "C" {
__constant__ shmemi_job_t shmemi_job;
__constant__ shmemi_team_t shmemi_world;
__constant__ shmemx_slab_t shmemi_dev_slab;
__constant__ int shmemi_job_layout = SHMEMI_JOB_LAYOUT;
}
#elif defined(SHMEMI_GPU_COMPILER) || defined(SHMEMI_EMULATED)
#ifdef SHMEMI_EMULATED
static shmemi_job_t shmemi_job;
static shmemi_team_t shmemi_world;
static shmemx_slab_t shmemi_dev_slab;

template <typename T>
static bool shmemi_write_constant(T &variable, const void *value, void *) {
  variable = *static_cast<const T *>(value);
  return true;
}
#else
#ifdef __HIP__
#define SHMEMI_RUNTIME(name) hip##name
#else
#define SHMEMI_RUNTIME(name) cuda##name
#endif

static __constant__ shmemi_job_t shmemi_job;
static __constant__ shmemi_team_t shmemi_world;
static __constant__ shmemx_slab_t shmemi_dev_slab;
#ifdef __CUDACC__ /* for a cubin or PTX that is loaded as a module */
[[maybe_unused]] static __constant__ __attribute__((used)) int shmemi_job_layout =
    SHMEMI_JOB_LAYOUT;
#endif

template <typename T>
static bool shmemi_write_constant(T &variable, const void *value, void *stream) {
  SHMEMI_RUNTIME(Stream_t) own = static_cast<SHMEMI_RUNTIME(Stream_t)>(stream);
  bool is_done = !SHMEMI_RUNTIME(MemcpyToSymbolAsync)(variable, value, sizeof variable, 0,
                                                      SHMEMI_RUNTIME(MemcpyHostToDevice), own) &&
                 !SHMEMI_RUNTIME(StreamSynchronize)(own);
  if (!is_done) (void)SHMEMI_RUNTIME(GetLastError)();
  return is_done;
}
#endif

static inline bool shmemi_fill(shmemi_constant_t which, const void *value, void *stream) {
  if (which == SHMEMI_CONSTANT_JOB) return shmemi_write_constant(shmemi_job, value, stream);
  if (which == SHMEMI_CONSTANT_WORLD) return shmemi_write_constant(shmemi_world, value, stream);
  return shmemi_write_constant(shmemi_dev_slab, value, stream);
}

#ifndef SHMEMI_JOB_IS_FILLED_DIRECTLY
#if defined(__CUDACC__) && !defined(SHMEMI_EMULATED)
/* Never launched. Through it the library finds this unit's kernels, and loads them ahead. */
static __global__ void shmemi_anchor() {}

static void *shmemi_any_kernel() {
  cudaFunction_t kernel = nullptr;
  if (cudaGetFuncBySymbol(&kernel, reinterpret_cast<const void *>(shmemi_anchor)))
    (void)cudaGetLastError();
  return kernel;
}
#else
static void *shmemi_any_kernel() { return nullptr; }
#endif

namespace {
struct shmemi_registration {
  shmemi_listener_t listener = {SHMEMI_JOB_LAYOUT, shmemi_fill, shmemi_any_kernel, nullptr, {}};
  shmemi_registration() noexcept { shmemi_job_listen(&listener); }
  ~shmemi_registration() { shmemi_job_unlisten(&listener); }
} shmemi_registered;
}  // namespace
#endif
#endif

#endif
