/* Collectives that take their turn on a GPU's stream. Their arguments are checked at once. All
 * their state is in device memory, so a graph can replay them. */
#include <slabshmem/comm/algorithm.h>

#include "api/collective_arguments.h"
#include "api/streams.h"
#include "collectives/combine.h"
#include "gpu/own_gpu.h"

static void require_buffer(const char *routine, const void *address, size_t size, access_t access) {
  if (!size) return;
  rma_locate(routine, address, size, node.pe, access);
  require_gpu_reaches(routine, address);
}

/* The bytes from the first to the last of the elements in size bytes. */
static size_t span_of(shmemi_collective_t asked, size_t size, ptrdiff_t stride) {
  if (asked.kind != SHMEMI_ALLTOALLS || !size) return size;
  size_t last = bytes_in(size - asked.fold.width, (size_t)stride);
  return shmemi_max(last, last + asked.fold.width);
}

/* Strided elements may lie between each other without overlapping. */
static bool elements_overlap(shmemi_collective_t asked, size_t size) {
  size_t width = asked.fold.width;
  size_t step = (size_t)asked.source_stride * width;
  size_t span = span_of(asked, size, asked.source_stride);
  if (asked.dest == asked.source) return asked.dest_stride != asked.source_stride;
  if (!shmemi_overlap(asked.dest, span_of(asked, size, asked.dest_stride), asked.source, span))
    return false;
  for (size_t at = 0; at < size; at += width) {
    /* From the start of source to the last byte of this element of dest. */
    size_t last = (uintptr_t)asked.dest + at * (size_t)asked.dest_stride + width - 1 -
                  (uintptr_t)asked.source;
    if (last < span + width - 1 && last % step < 2 * width - 1) return true;
  }
  return false;
}

static void check_buffers(const char *routine, const team_t *team, shmemi_collective_t asked) {
  size_t count = (size_t)team->members.size;
  size_t for_all = bytes_in(count, asked.size);
  size_t given = shmemi_is_personal(asked.kind) ? for_all : asked.size;
  bool gathers = asked.kind == SHMEMI_FCOLLECT || asked.kind == SHMEMI_ALLTOALL ||
                 asked.kind == SHMEMI_ALLTOALLS;
  if (asked.kind == SHMEMI_BROADCAST) {
    require_root(routine, asked.root, team->members.size);
    if (!asked.source && team->rank != asked.root) given = 0;
  } else if (asked.kind == SHMEMI_ALLTOALLS && (asked.dest_stride < 1 || asked.source_stride < 1)) {
    job_fail(routine, "the strides are %td and %td, and must be 1 or more", asked.dest_stride,
             asked.source_stride);
  } else if (asked.kind == SHMEMI_ALLTOALLV) {
    require_buffer(routine, asked.sizes, count * sizeof *asked.sizes, ACCESS_READ);
    require_buffer(routine, asked.received, count * sizeof *asked.received, ACCESS_WRITE);
    given = asked.source != NULL; /* the sizes are not known yet */
  }
  require_buffer(routine, asked.source, span_of(asked, given, asked.source_stride), ACCESS_READ);
  require_buffer(routine, asked.dest,
                 span_of(asked, gathers ? for_all : asked.size, asked.dest_stride), ACCESS_WRITE);
  if (asked.kind == SHMEMI_ALLTOALLS && asked.size && elements_overlap(asked, for_all))
    job_fail(routine, "dest and source overlap; in place, pass one buffer and one stride for both");
}

static void launch(gpu_collective_t *call, unsigned steps, unsigned blocks, void *stream) {
  call->steps = steps;
  job_require(call->routine,
              gpu_launch(&own_gpu, GPU_COLLECTIVE, blocks, GPU_WORK_THREADS, call, stream));
}

/* Only single blocks wait for other PEs, so the grid need not fit on the GPU at once. */
static int enqueue(const char *routine, shmemi_collective_t asked, void *stream) {
  const team_t *team = stream_team(routine, asked.team);
  if (!team) return SHMEMX_ERR_INVALID;
  check_buffers(routine, team, asked);
  gpu_collective_t call = {asked};
  snprintf(call.routine, sizeof call.routine, "%s", routine);

  /* One block finds out for itself whether the team has packets. */
  shmemi_team_facts_t facts = {.size = team->members.size};
  if (shmemi_choose_algorithm(SHMEMI_FROM_STREAM, asked.kind, asked.size, facts) !=
      SHMEMI_BY_GRID) {
    launch(&call, STEPS_ALL, 1, stream);
    return SHMEMX_SUCCESS;
  }
  unsigned blocks =
      gpu_blocks_for(shmemi_piece_size(asked.kind, asked.size, facts.size), GPU_MOST_BLOCKS);
  launch(&call, STEP_BEGIN, 1, stream);
  launch(&call, STEP_WORK, blocks, stream);
  launch(&call, STEP_END, 1, stream);
  if (shmemi_needs_shift(asked)) launch(&call, STEP_SHIFT, blocks, stream);
  return SHMEMX_SUCCESS;
}

int shmemx_alltoallvmem_on_stream(shmem_team_t team, void *dest, size_t capacity, size_t *received,
                                  const void *source, const size_t *sizes, void *stream) {
  shmemi_collective_t asked = shmemi_collective(SHMEMI_ALLTOALLV, team, dest, source, capacity);
  asked.received = received;
  asked.sizes = sizes;
  return enqueue(__func__, asked, stream);
}

/* clang-format off */
#define COLLECTIVE(T, N, op, kind, size, details, ...) \
  int shmemx##N##op##_on_stream(shmem_team_t team, T *dest, const T *source, __VA_ARGS__, void *stream) { \
    shmemi_collective_t asked = shmemi_collective(kind, team, dest, source, bytes_in(nelems, size)); \
    details; \
    return enqueue(__func__, asked, stream); \
  }
#define MOVES(T, N, S, size) \
  COLLECTIVE(T, N, _broadcast##S, SHMEMI_BROADCAST, size, asked.root = PE_root, size_t nelems, int PE_root) \
  COLLECTIVE(T, N, _collect##S, SHMEMI_COLLECT, size, , size_t nelems) \
  COLLECTIVE(T, N, _fcollect##S, SHMEMI_FCOLLECT, size, , size_t nelems) \
  COLLECTIVE(T, N, _alltoall##S, SHMEMI_ALLTOALL, size, , size_t nelems) \
  COLLECTIVE(T, N, _alltoalls##S, SHMEMI_ALLTOALLS, size, \
             asked.dest_stride = dst; asked.source_stride = sst; asked.fold.width = size, \
             ptrdiff_t dst, ptrdiff_t sst, size_t nelems)
#define TYPED_MOVES(unused, T, N) MOVES(T, N, , sizeof(T))
#define FOLD(T, N, op, name, kind) COLLECTIVE(T, N, name, kind, sizeof(T), asked.fold = combine##N##op.fold, size_t nelems)
#define REDUCE(op, T, N) FOLD(T, N, op, op##_reduce, SHMEMI_REDUCE) FOLD(T, N, op, op##_reduce_scatter, SHMEMI_REDUCE_SCATTER)
#define ARITHMETIC(unused, T, N) SHMEMI_ARITHMETIC_OPS(REDUCE, T, N)
#define BITWISE(unused, T, N) SHMEMI_BITWISE_OPS(REDUCE, T, N)
#define SCANS(unused, T, N) FOLD(T, N, _sum, _sum_inscan, SHMEMI_INSCAN) FOLD(T, N, _sum, _sum_exscan, SHMEMI_EXSCAN)

SHMEMI_RMA_TYPES(TYPED_MOVES, ) SHMEMI_HALVES(TYPED_MOVES, ) MOVES(void, , mem, 1)
SHMEMI_KERNEL_TYPES(ARITHMETIC, ) SHMEMI_HALVES(ARITHMETIC, ) SHMEMI_BITWISE_TYPES(BITWISE, )
SHMEMI_KERNEL_TYPES(SCANS, )
    /* clang-format on */
