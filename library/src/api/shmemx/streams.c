/* Calls that take their turn on a GPU's stream. Their arguments are checked at once. */
#include "api/shmemx/streams.h"

#include "device_state/state.h"
#include "gpu/own_gpu.h"
#include "stream/enqueue.h"

static void begin(const char *routine) {
  require_initialized(routine);
  job_require(routine, device_state_publish());
}

static void launch(const char *routine, gpu_stream_call_t call, void *stream) {
  unsigned threads = call.size ? GPU_WORK_THREADS : 1;
  strncpy(call.routine, routine, sizeof call.routine - 1);
  job_require(routine, gpu_launch(&own_gpu, GPU_ON_STREAM, 1, threads, &call, stream));
}

void require_gpu_reaches(const char *routine, const void *address) {
  if (gpu_kind_of(address) == GPU_UNKNOWN)
    job_fail(routine, "%p is not device, managed or pinned memory", address);
}

/* Within one GPU, CUDA's copy is a kernel too. Ours is quicker to launch, but slower in a graph. */
static bool is_quicker_by_kernel(place_t place, const void *buffer, size_t size, int pe,
                                 void *stream) {
  return size <= GPU_BYTES_PER_BLOCK && place.route == ROUTE_GPU && own_gpu_is_used_by(pe) &&
         segment_find(buffer) && !gpu_stream_is_captured(&own_gpu, stream);
}

static void copy(const char *routine, stream_kind_t kind, const void *remote, const void *buffer,
                 size_t size, int pe, void *stream) {
  COPY_RANGE(routine, size, pe);
  begin(routine);
  rma_require_pe(routine, pe);
  if (!size) return;
  place_t place =
      rma_locate(routine, remote, size, pe, kind == STREAM_PUT ? ACCESS_WRITE : ACCESS_READ);
  /* A copy from or to plain host memory would not wait for its turn. */
  require_gpu_reaches(routine, buffer);
  if (place.route == ROUTE_CPU || place.route == ROUTE_MESSAGES ||
      is_quicker_by_kernel(place, buffer, size, pe, stream))
    launch(routine, (gpu_stream_call_t){kind, (void *)remote, (void *)buffer, size, pe}, stream);
  else if (kind == STREAM_PUT)
    job_require(routine, gpu_copy(&own_gpu, place.address, buffer, size, stream));
  else
    job_require(routine, gpu_copy(&own_gpu, (void *)buffer, place.address, size, stream));
}

static void raise_signal(const char *routine, uint64_t *word, uint64_t signal, int operation,
                         int pe, void *stream) {
  begin(routine);
  rma_locate(routine, word, sizeof *word, pe, ACCESS_WRITE);
  launch(routine,
         (gpu_stream_call_t){STREAM_SIGNAL, word, .pe = pe,
                             .atomic = signal_update(routine, signal, operation)},
         stream);
}

static void await(const char *routine, void *word, int comparison, const void *value,
                  uint32_t width, bool is_signed, void *stream) {
  gpu_stream_call_t call = {STREAM_WAIT, word, .atomic.width = width, .comparison = comparison,
                            .is_signed = is_signed};
  memcpy(&call.atomic.value, value, width);
  begin(routine);
  require_comparison(routine, comparison);
  require_gpu_reaches(routine, word);
  launch(routine, call, stream);
}

static int enqueue_barrier(const char *routine, bool completes_puts, shmem_team_t handle,
                           void *stream) {
  const team_t *team = team_of(routine, handle);
  if (!team) return SHMEMX_ERR_INVALID;
  RANGE(routine, 0);
  if (completes_puts) rma_complete(routine);
  job_require(routine, stream_barrier(routine, team, completes_puts, stream));
  return SHMEMX_SUCCESS;
}

/* clang-format off */
#define COPIES(T, N, S, size) \
  void shmemx##N##_put##S##_on_stream(T *dest, const T *source, size_t nelems, int pe, void *stream) { \
    copy(__func__, STREAM_PUT, dest, source, bytes_in(nelems, size), pe, stream); \
  } \
  void shmemx##N##_get##S##_on_stream(T *dest, const T *source, size_t nelems, int pe, void *stream) { \
    copy(__func__, STREAM_GET, source, dest, bytes_in(nelems, size), pe, stream); \
  } \
  void shmemx##N##_put##S##_signal_on_stream(T *dest, const T *source, size_t nelems, uint64_t *sig_addr, \
                                             uint64_t signal, int sig_op, int pe, void *stream) { \
    copy(__func__, STREAM_PUT, dest, source, bytes_in(nelems, size), pe, stream); \
    raise_signal(__func__, sig_addr, signal, sig_op, pe, stream); \
  }
#define TYPED_COPIES(unused, T, N) COPIES(T, N, , sizeof(T))
#define WAIT(unused, T, N) \
  void shmemx##N##_wait_until_on_stream(T *ivar, int cmp, T cmp_value, void *stream) { \
    await(__func__, ivar, cmp, &cmp_value, sizeof(T), (T)-1 < 1, stream); \
  }

SHMEMI_RMA_TYPES(TYPED_COPIES, )
SHMEMI_HALVES(TYPED_COPIES, )
COPIES(void, , mem, 1)
SHMEMI_WAIT_TYPES(WAIT, )
WAIT(, uint64_t, _signal)

void shmemx_signal_set_on_stream(uint64_t *sig_addr, uint64_t signal, int pe, void *stream) {
  raise_signal(__func__, sig_addr, signal, SHMEM_SIGNAL_SET, pe, stream);
}
/* clang-format on */

void shmemx_signal_add_on_stream(uint64_t *sig_addr, uint64_t signal, int pe, void *stream) {
  raise_signal(__func__, sig_addr, signal, SHMEM_SIGNAL_ADD, pe, stream);
}

void shmemx_quiet_on_stream(void *stream) {
  begin(__func__);
  rma_complete(__func__);
  launch(__func__, (gpu_stream_call_t){.kind = STREAM_QUIET}, stream);
}

void shmemx_barrier_all_on_stream(void *stream) {
  enqueue_barrier(__func__, true, SHMEM_TEAM_WORLD, stream);
}

int shmemx_team_barrier_on_stream(shmem_team_t team, void *stream) {
  return enqueue_barrier(__func__, true, team, stream);
}

void shmemx_sync_all_on_stream(void *stream) {
  enqueue_barrier(__func__, false, SHMEM_TEAM_WORLD, stream);
}

int shmemx_team_sync_on_stream(shmem_team_t team, void *stream) {
  return enqueue_barrier(__func__, false, team, stream);
}
