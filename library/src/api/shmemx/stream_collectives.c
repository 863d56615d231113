/* Collectives that take their turn on a GPU's stream. Their arguments are checked at once. All
 * their state is in device memory, so a graph can replay them. */
#include <slabshmem/collectives/algorithm.h>

#include "api/bindings.h"
#include "api/collective_arguments.h"
#include "api/shmemx/streams.h"
#include "collectives/combine.h"
#include "gpu/own_gpu.h"

static void require_buffer(const char *routine, const void *address, size_t size, access_t access) {
  if (!size) return;
  rma_locate(routine, address, size, node.pe, access);
  require_gpu_reaches(routine, address);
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

static void check_buffers(const char *routine, const team_t *team, shmemi_collective_t args) {
  size_t count = (size_t)team->members.size;
  size_t for_all = bytes_in(count, args.size);
  size_t given = shmemi_is_personal(args.kind) ? for_all : args.size;
  bool gathers =
      args.kind == SHMEMI_FCOLLECT || args.kind == SHMEMI_ALLTOALL || args.kind == SHMEMI_ALLTOALLS;
  if (args.kind == SHMEMI_BROADCAST) {
    require_root(routine, args.root, team->members.size);
    if (!args.source && team->rank != args.root) given = 0;
  } else if (args.kind == SHMEMI_ALLTOALLS && (args.dest_stride < 1 || args.source_stride < 1)) {
    job_fail(routine, "the strides are %td and %td, and must be 1 or more", args.dest_stride,
             args.source_stride);
  } else if (args.kind == SHMEMI_ALLTOALLV) {
    require_buffer(routine, args.sizes, count * sizeof *args.sizes, ACCESS_READ);
    require_buffer(routine, args.received, count * sizeof *args.received, ACCESS_WRITE);
    given = args.source != NULL; /* the sizes are not known yet */
  }
  require_buffer(routine, args.source, span_of(args, given, args.source_stride), ACCESS_READ);
  require_buffer(routine, args.dest, span_of(args, gathers ? for_all : args.size, args.dest_stride),
                 ACCESS_WRITE);
  if (args.kind == SHMEMI_ALLTOALLS && args.size && elements_overlap(args, for_all))
    job_fail(routine, "dest and source overlap; in place, pass one buffer and one stride for both");
}

static void launch(gpu_collective_t *call, unsigned steps, unsigned blocks, void *stream) {
  call->steps = steps;
  job_require(call->routine,
              gpu_launch(&own_gpu, GPU_COLLECTIVE, blocks, GPU_WORK_THREADS, call, stream));
}

/* Only single blocks wait for other PEs, so the grid need not fit on the GPU at once. */
static int enqueue(const char *routine, shmemi_collective_t args, void *stream) {
  const team_t *team = stream_team(routine, args.team);
  if (!team) return SHMEMX_ERR_INVALID;
  check_buffers(routine, team, args);
  gpu_collective_t call = {args};
  snprintf(call.routine, sizeof call.routine, "%s", routine);

  /* One block finds out for itself whether the team has packets. */
  shmemi_team_facts_t facts = {.size = team->members.size};
  if (shmemi_choose_algorithm(SHMEMI_FROM_STREAM, args.kind, args.size, facts) != SHMEMI_BY_GRID) {
    launch(&call, STEPS_ALL, 1, stream);
    return SHMEMX_SUCCESS;
  }
  unsigned blocks =
      gpu_blocks_for(shmemi_piece_size(args.kind, args.size, facts.size), GPU_MOST_BLOCKS);
  launch(&call, STEP_BEGIN, 1, stream);
  launch(&call, STEP_WORK, blocks, stream);
  launch(&call, STEP_END, 1, stream);
  if (shmemi_needs_shift(args)) launch(&call, STEP_SHIFT, blocks, stream);
  return SHMEMX_SUCCESS;
}

int shmemi_collective_on_stream(const char *routine, const shmemi_collective_t *args,
                                void *stream) {
  return enqueue(routine, *args, stream);
}

int shmemx_alltoallvmem_on_stream(shmem_team_t team, void *dest, size_t capacity, size_t *received,
                                  const void *source, const size_t *sizes, void *stream) {
  shmemi_collective_t args = shmemi_collective(SHMEMI_ALLTOALLV, team, dest, source, capacity);
  args.received = received;
  args.sizes = sizes;
  return enqueue(__func__, args, stream);
}

/* clang-format off */
#define COLLECTIVE(T, N, op, kind, size, details, ...) \
  int shmemx##N##op##_on_stream(shmem_team_t team, T *dest, const T *source, __VA_ARGS__, void *stream) { \
    shmemi_collective_t args = shmemi_collective(kind, team, dest, source, bytes_in(nelems, size)); \
    details; \
    return enqueue(__func__, args, stream); \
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
