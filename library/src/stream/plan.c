#include "stream/plan.h"

#include "device_state/heap_table.h"

/* Where a PE would send more bytes than this, packets cost more than the two waits of direct work.
 */
enum { MOST_IN_PACKETS = 512 << 10 };
/* Below this many threads, another block costs more than it saves. */
enum { LEAST_THREADS = 128 };
enum { WORD = 8, VECTOR = 16, LINE = 128, WARP = 64, BARRIER_SIGNATURE = 15 };

static uint8_t arithmetic_of(const shmemi_collective_t *args) {
  shmemi_reducer_t reducer = args->reducer;
  if (!shmemi_combines(args->kind)) return ONLY_MOVES;
  if ((reducer.op != SHMEMI_OP_sum && reducer.op != SHMEMI_OP_avg) ||
      reducer.number < SHMEMI_REAL || reducer.width == 8)
    return ANY_REDUCER;
  if (reducer.number == SHMEMI_BFLOAT) return BFLOAT16_SUMS;
  return reducer.width == 2 ? HALF_SUMS : FLOAT_SUMS;
}

/* The bytes that each PE combines or passes on, of buffers that all share. */
static size_t slice_of(const gpu_collective_t *launch) {
  return shmemi_round_up((launch->args.size + (size_t)launch->pes - 1) / (size_t)launch->pes, LINE);
}

static gpu_direct_plan_t plan_direct(const gpu_collective_t *launch) {
  size_t size = launch->args.size;
  size_t own = (size_t)launch->rank * size;
  switch (launch->args.kind) {
    case SHMEMI_FCOLLECT:
    case SHMEMI_ALLTOALL: return (gpu_direct_plan_t){size, {0, own}};
    case SHMEMI_REDUCE_SCATTER: return (gpu_direct_plan_t){size, {own, 0}};
    case SHMEMI_COLLECT:
    case SHMEMI_ALLTOALLS:
    case SHMEMI_ALLTOALLV: return (gpu_direct_plan_t){size};
    default: break;
  }
  size_t slice = slice_of(launch);
  size_t start = shmemi_min(slice * (size_t)launch->rank, size);
  return (gpu_direct_plan_t){shmemi_min(slice, size - start), {start, start}};
}

static bool may_use_scratch(const gpu_collective_t *launch) {
  return launch->channel && launch->args.kind <= SHMEMI_REDUCE && launch->args.size;
}

static gpu_packet_plan_t plan_packets(const gpu_collective_t *launch, unsigned most_blocks) {
  const shmemi_collective_t *args = &launch->args;
  size_t pes = (size_t)launch->pes;
  if (!may_use_scratch(launch)) return (gpu_packet_plan_t){0};
  gpu_packet_plan_t plan = {.gives = true};
  if (shmemi_is_personal(args->kind)) plan.source_stride = args->size;
  if (args->kind == SHMEMI_FCOLLECT || args->kind == SHMEMI_ALLTOALL) plan.dest_stride = args->size;
  plan.receivers = plan.senders =
      shmemi_low_bits((unsigned)pes) ^ shmemi_bit((unsigned)launch->rank);

  /* A packet is twice its data. */
  uint32_t rows = (uint32_t)pes - 1;
  plan.row = (uint32_t)shmemi_bit(shmemi_highest_bit(SCRATCH_PACKET_BYTES / 4 / rows));
  size_t most =
      shmemi_min(MOST_IN_PACKETS / rows, (size_t)most_blocks * CHANNEL_MOST_THREADS * WORD);
  plan.is_small = args->size <= shmemi_min(most, rows > 1 ? SMALL_ROW : most);
  if (plan.is_small && rows > 1 && pes <= SMALL_MOST_PES) plan.row = SMALL_ROW;
  /* Beyond that they are faster than staging only between two PEs, and by the usual code. */
  if (!plan.is_small && (pes > 2 || args->size > plan.row || launch->arithmetic == ANY_REDUCER))
    return (gpu_packet_plan_t){0};
  if (args->kind == SHMEMI_BROADCAST) {
    plan.gives = launch->rank == args->root;
    plan.receivers = plan.gives ? plan.receivers : 0;
    plan.senders &= shmemi_bit((unsigned)args->root);
  }
  plan.is_aligned = ((plan.gives ? (uintptr_t)args->source : 0) | (uintptr_t)args->dest |
                     plan.source_stride | plan.dest_stride) %
                        WORD ==
                    0;
  return plan;
}

/* The rounds are as few as the scratch buffer allows, and of one size. */
static gpu_staged_plan_t plan_staged(const gpu_collective_t *launch, size_t blocks) {
  const shmemi_collective_t *args = &launch->args;
  uint32_t pes = (uint32_t)launch->pes;
  if (!may_use_scratch(launch) || launch->packets.is_small) return (gpu_staged_plan_t){0};
  gpu_staged_plan_t plan = {args->size, args->size * pes,
                            .rows = shmemi_is_personal(args->kind) ? 2 * pes : 2};
  if (args->kind == SHMEMI_REDUCE || (args->kind == SHMEMI_BROADCAST && pes > 2))
    plan = (gpu_staged_plan_t){slice_of(launch), args->size, .rows = pes + 1, .is_two_shot = true};
  size_t most = (SCRATCH_BYTES - SCRATCH_ROWS_AT) / blocks / plan.rows / LINE * LINE;
  size_t rounds = (plan.part - 1) / (blocks * most) + 1;
  plan.chunk = (uint32_t)shmemi_round_up((plan.part - 1) / (blocks * rounds) + 1, LINE);
  return plan;
}

static bool is_irregular(const gpu_collective_t *launch) {
  const shmemi_collective_t *args = &launch->args;
  bool has_parts = args->kind != SHMEMI_BROADCAST && args->kind != SHMEMI_REDUCE;
  uintptr_t bits = (uintptr_t)args->source | (uintptr_t)args->dest | (has_parts ? args->size : 0);
  return args->kind > SHMEMI_REDUCE || bits % VECTOR;
}

/* Returns whether the members' kernels reach the buffer. */
static bool locate(const team_t *team, const void *buffer, gpu_place_t *place,
                   char *const **copies) {
  const segment_t *segment = segment_find(buffer);
  if (!segment || !members_contain(segment->members, team->members)) return false;
  *copies = heap_table_copies(segment);
  if (*copies)
    *place = (gpu_place_t){(uint64_t)segment_short_key(segment) + 1,
                           (uint64_t)((const char *)buffer - segment->base)};
  return *copies;
}

/* Peers load only the sources that they combine or pass on, and store into all dests but those of a
 * reduce-scatter. In some layouts in place they would overwrite what is still to be read. */
static bool offer_buffers(gpu_collective_t *launch, const team_t *team) {
  const shmemi_collective_t *args = &launch->args;
  gpu_header_t *header = &launch->header;
  shmemi_collective_kind_t kind = args->kind;
  bool is_in_place = args->dest && args->dest == args->source;
  bool is_offered = !is_in_place || !(shmemi_is_personal(kind) || kind == SHMEMI_ALLTOALLV) ||
                    (kind == SHMEMI_REDUCE_SCATTER && team->rank == 0);
  if (kind == SHMEMI_ALLTOALLV)
    is_offered &= locate(team, args->sizes, &header->source, &launch->copies[0]);
  else if (shmemi_combines(kind) || kind == SHMEMI_BROADCAST)
    is_offered &= locate(team, args->source, &header->source, &launch->copies[0]) ||
                  (kind == SHMEMI_BROADCAST && team->rank != args->root);
  if (kind != SHMEMI_REDUCE_SCATTER)
    is_offered &= locate(team, args->dest, &header->dest, &launch->copies[1]) ||
                  (kind == SHMEMI_ALLTOALLV && !args->size);
  return is_offered;
}

static void write_header(gpu_collective_t *launch, const team_t *team,
                         const team_channel_t *channel) {
  const shmemi_collective_t *args = &launch->args;
  uint64_t signature = launch->is_barrier                 ? BARRIER_SIGNATURE
                       : gpu_sizes_may_differ(args->kind) ? args->kind
                                                          : shmemi_call_signature(*args);
  if (args->kind == SHMEMI_ALLTOALLS && args->size) signature |= (uint64_t)args->reducer.width << 4;
  launch->header.size = shmemi_min(args->size, shmemi_low_bits(HEADER_FIELD_BITS));
  launch->header.dest_stride = (uint64_t)args->dest_stride & shmemi_low_bits(HEADER_FIELD_BITS);
  launch->header.call = signature << HEADER_FLAG_BITS;
  if (!channel->has_scratch) launch->header.call |= HEADER_LACKS_SCRATCH;
  if (is_irregular(launch)) launch->header.call |= HEADER_IS_IRREGULAR;
  if (launch->channel && !launch->is_barrier && !offer_buffers(launch, team))
    launch->header.call |= HEADER_NEEDS_STAGING;
}

static gpu_kernel_t kernel_for(const gpu_collective_t *launch) {
  const gpu_packet_plan_t *packets = &launch->packets;
  bool is_empty = !launch->args.size && !gpu_sizes_may_differ(launch->args.kind);
  bool is_plain = packets->is_small && packets->is_aligned && launch->args.size % WORD == 0;
  if (launch->header.call & HEADER_LACKS_SCRATCH) return GPU_DIRECT_COLLECTIVE;
  if ((is_empty || is_plain) && launch->pes <= SMALL_MOST_PES) return GPU_SMALL_COLLECTIVE;
  return packets->is_small || launch->header.call & HEADER_NEEDS_STAGING ? GPU_STAGED_COLLECTIVE
                                                                         : GPU_DIRECT_COLLECTIVE;
}

/* The threads that would each have one position. A collect's others may have more. */
static size_t useful_threads(const gpu_collective_t *launch) {
  size_t size = launch->args.size;
  if (launch->packets.is_small) return (size + WORD - 1) / WORD;
  switch (launch->args.kind) {
    case SHMEMI_REDUCE:
    case SHMEMI_INSCAN:
    case SHMEMI_EXSCAN:
    case SHMEMI_BROADCAST: return slice_of(launch) / VECTOR;
    default: return size / VECTOR;
  }
}

stream_grid_t stream_plan(gpu_collective_t *launch, const team_t *team,
                          const team_channel_t *channel) {
  size_t pes = (size_t)team->members.size;
  launch->channel = channel->on_gpu;
  launch->rank = team->rank;
  launch->pes = team->members.size;
  launch->reciprocal = 1.0 / launch->pes;
  launch->arithmetic = arithmetic_of(&launch->args);
  launch->has_atomics = channel->on_gpu && channel->control->link == LINK_FULL;
  launch->buffers[1] = launch->args.dest;
  launch->is_one_gpu = channel->is_one_gpu;
  launch->buffers[0] =
      (char *)(launch->args.kind == SHMEMI_ALLTOALLV ? (const void *)launch->args.sizes
                                                     : launch->args.source);
  launch->direct = plan_direct(launch);
  launch->packets = plan_packets(launch, channel->most_blocks);
  write_header(launch, team, channel);

  /* The leader's work alone then takes a small part of the time that has been lost anyway. */
  size_t wanted = useful_threads(launch);
  launch->patience = (uint32_t)shmemi_min(16384 + wanted / 64 * pes, INT32_MAX);
  stream_grid_t grid = {kernel_for(launch), 1, CHANNEL_MOST_THREADS};
  if (pes > 1 && !channel->on_gpu) return grid;
  grid.blocks =
      (unsigned)shmemi_min(wanted ? (wanted - 1) / LEAST_THREADS + 1 : 1, channel->most_blocks);
  /* In a single block, the warp that deals with the headers has no data. */
  size_t threads =
      grid.blocks <= 1 ? wanted + 4 * pes : shmemi_max((wanted - 1) / grid.blocks + 1, 4 * pes);
  grid.threads = (unsigned)shmemi_min(shmemi_round_up(threads, WARP), CHANNEL_MOST_THREADS);
  launch->staged = plan_staged(launch, grid.blocks);
  return grid;
}
