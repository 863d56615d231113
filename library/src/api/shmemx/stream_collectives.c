/* Collectives that take their turn on a GPU's stream. Their arguments are checked at once. */
#include "api/bindings.h"
#include "api/collective_arguments.h"
#include "api/shmemx/streams.h"
#include "collectives/combine.h"
#include "device_state/channels.h"
#include "gpu/own_gpu.h"
#include "stream/enqueue.h"

/* Any memory that the GPU reaches will do. Only a heap's has bounds to check. */
static void require_buffer(const char *routine, const void *address, size_t size, access_t access) {
  if (!size) return;
  require_gpu_reaches(routine, address);
  if (segment_find(address)) rma_locate(routine, address, size, node.pe, access);
  if (size >> 48) job_fail(routine, "%zu bytes are more than any memory holds", size);
}

/* The bytes from the first to the last of the elements in size bytes. */
static size_t span_of(shmemi_collective_t args, size_t size, ptrdiff_t stride) {
  if (args.kind != SHMEMI_ALLTOALLS || !size) return size;
  size_t last = bytes_in(size - args.reducer.width, (size_t)stride);
  return shmemi_max(last, last + args.reducer.width);
}

/* Strided elements may lie between each other without overlapping. */
static bool elements_overlap(shmemi_collective_t args, size_t size) {
  size_t width = args.reducer.width;
  size_t step = (size_t)args.source_stride * width;
  size_t span = span_of(args, size, args.source_stride);
  if (args.dest == args.source || !step) return args.dest_stride != args.source_stride;
  if (!shmemi_overlap(args.dest, span_of(args, size, args.dest_stride), args.source, span))
    return false;
  for (size_t at = 0; at < size; at += width) {
    /* From the start of source to the last byte of this element of dest. */
    size_t last =
        (uintptr_t)args.dest + at * (size_t)args.dest_stride + width - 1 - (uintptr_t)args.source;
    if (last < span + width - 1 && last % step < 2 * width - 1) return true;
  }
  return false;
}

/* Of the collectives whose sizes the host knows. */
static bool overlaps(const team_t *team, shmemi_collective_t args, size_t given, size_t taken) {
  size_t own_part = (size_t)team->rank * args.size;
  if (args.kind == SHMEMI_ALLTOALLS) return args.size && elements_overlap(args, given);
  if (args.kind == SHMEMI_FCOLLECT ? args.source == args.dest + own_part : args.source == args.dest)
    return false;
  if (args.kind == SHMEMI_REDUCE_SCATTER && args.dest == args.source + own_part) return false;
  return !gpu_sizes_may_differ(args.kind) && shmemi_overlap(args.dest, taken, args.source, given);
}

static void check_buffers(const char *routine, const team_t *team, shmemi_collective_t args) {
  size_t count = (size_t)team->members.size;
  size_t for_all = bytes_in(count, args.size);
  size_t given = shmemi_is_personal(args.kind) ? for_all : args.size;
  bool gathers =
      args.kind == SHMEMI_FCOLLECT || args.kind == SHMEMI_ALLTOALL || args.kind == SHMEMI_ALLTOALLS;
  size_t taken = gathers ? for_all : args.size;
  if (args.kind == SHMEMI_BROADCAST) {
    require_root(routine, args.root, team->members.size);
    if (team->rank != args.root) given = 0;
  } else if (args.kind == SHMEMI_ALLTOALLS && (args.dest_stride < 1 || args.source_stride < 1)) {
    job_fail(routine, "the strides are %td and %td, and must be 1 or more", args.dest_stride,
             args.source_stride);
  } else if (args.kind == SHMEMI_ALLTOALLV) {
    size_t row = count * sizeof *args.sizes;
    require_buffer(routine, args.sizes, row, ACCESS_READ);
    require_buffer(routine, args.received, row, ACCESS_WRITE);
    if (shmemi_overlap(args.sizes, row, args.received, row))
      job_fail(routine, "sizes and received overlap; pass separate buffers");
    given = args.source != NULL; /* the sizes are not known yet */
  } else if (shmemi_combines(args.kind) && args.size &&
             ((uintptr_t)args.dest | (uintptr_t)args.source) % args.reducer.width) {
    job_fail(routine, "%p and %p are not both aligned for their type", (void *)args.dest,
             (const void *)args.source);
  }
  size_t read = span_of(args, given, args.source_stride);
  size_t written = span_of(args, taken, args.dest_stride);
  if (args.source != args.dest || read > written)
    require_buffer(routine, args.source, read, ACCESS_READ);
  require_buffer(routine, args.dest, written, ACCESS_WRITE);
  if (overlaps(team, args, given, taken))
    job_fail(routine,
             "the buffers overlap, in none of this collective's in-place layouts; pass separate "
             "buffers");
}

int shmemi_collective_on_stream(const char *routine, const shmemi_collective_t *args,
                                void *stream) {
  const team_t *team = team_of(routine, args->team);
  if (!team) return SHMEMX_ERR_INVALID;
  RANGE(routine, args->size);
  job_require(routine, own_gpu_open());
  check_buffers(routine, team, *args);
  job_require(routine, stream_collective(routine, team, args, stream));
  return SHMEMX_SUCCESS;
}

int shmemi_streams_can_stage(shmem_team_t team) {
  const team_t *own = team_of(__func__, team);
  team_channel_t *channel;
  if (!own || own->members.size == 1) return true;
  job_require(__func__, own_gpu_open());
  job_require(__func__, channel_of(own, &channel));
  return channel->has_scratch;
}

int shmemx_alltoallvmem_on_stream(shmem_team_t team, void *dest, size_t capacity, size_t *received,
                                  const void *source, const size_t *sizes, void *stream) {
  shmemi_collective_t args = shmemi_collective(SHMEMI_ALLTOALLV, team, dest, source, capacity);
  args.received = received;
  args.sizes = sizes;
  return shmemi_collective_on_stream(__func__, &args, stream);
}

/* clang-format off */
#define COLLECTIVE(T, N, op, kind, size, details, ...) \
  int shmemx##N##op##_on_stream(shmem_team_t team, T *dest, const T *source, __VA_ARGS__, void *stream) { \
    shmemi_collective_t args = shmemi_collective(kind, team, dest, source, bytes_in(nelems, size)); \
    details; \
    return shmemi_collective_on_stream(__func__, &args, stream); \
  }
#define MOVES(T, N, S, size) \
  COLLECTIVE(T, N, _broadcast##S, SHMEMI_BROADCAST, size, args.root = PE_root, size_t nelems, int PE_root) \
  COLLECTIVE(T, N, _collect##S, SHMEMI_COLLECT, size, , size_t nelems) \
  COLLECTIVE(T, N, _fcollect##S, SHMEMI_FCOLLECT, size, , size_t nelems) \
  COLLECTIVE(T, N, _alltoall##S, SHMEMI_ALLTOALL, size, , size_t nelems) \
  COLLECTIVE(T, N, _alltoalls##S, SHMEMI_ALLTOALLS, size, \
             args.dest_stride = dst; args.source_stride = sst; args.reducer.width = size, \
             ptrdiff_t dst, ptrdiff_t sst, size_t nelems)
#define TYPED_MOVES(unused, T, N) MOVES(T, N, , sizeof(T))
#define REDUCER(T, N, op, name, kind) COLLECTIVE(T, N, name, kind, sizeof(T), args.reducer = combine##N##op.reducer, size_t nelems)
#define REDUCE(op, T, N) REDUCER(T, N, op, op##_reduce, SHMEMI_REDUCE) REDUCER(T, N, op, op##_reduce_scatter, SHMEMI_REDUCE_SCATTER)
#define ARITHMETIC(unused, T, N) SHMEMI_ARITHMETIC_OPS(REDUCE, T, N)
#define BITWISE(unused, T, N) SHMEMI_BITWISE_OPS(REDUCE, T, N)
#define SCANS(unused, T, N) REDUCER(T, N, _sum, _sum_inscan, SHMEMI_INSCAN) REDUCER(T, N, _sum, _sum_exscan, SHMEMI_EXSCAN)

SHMEMI_RMA_TYPES(TYPED_MOVES, ) SHMEMI_HALVES(TYPED_MOVES, ) MOVES(void, , mem, 1)
SHMEMI_KERNEL_TYPES(ARITHMETIC, ) SHMEMI_HALVES(ARITHMETIC, ) SHMEMI_BITWISE_TYPES(BITWISE, )
SHMEMI_KERNEL_TYPES(SCANS, )
    /* clang-format on */
