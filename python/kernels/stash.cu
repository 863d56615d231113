/* The kernels of slabshmem.torch.Stash, and their launches.
 *
 * A saved tensor lies in chunks, which a table lists. A block moves one chunk at a time, through
 * the registers of its movers. Its last threads, the keepers, pop or push its chunks while the
 * first loads are under way. */
#define SHMEMI_JOB_IS_FILLED_DIRECTLY /* these kernels need no job */
#include "chunks.h"

#ifdef __HIP__
#define GPU(name) hip##name
#else
#define GPU(name) cuda##name
#endif
#define EXPORT extern "C" __attribute__((visibility("default")))

/* Starts as zeros. */
struct Table {
  uint64_t saved; /* bytes */
  Chunk chunks[1];
};

namespace {

using Unit = uint4;
constexpr uint32_t MOVERS = 256, BLOCKS_PER_COMPUTE_UNIT = 4;
constexpr uint32_t DEPTH = CHUNK_SIZE / MOVERS / sizeof(Unit);
/* Keepers wait for each other, which lanes that move in lockstep cannot. */
#ifdef __HIP__
constexpr uint32_t KEEPERS = 1;
#else
constexpr uint32_t KEEPERS = 32;
#endif
constexpr uint32_t THREADS = MOVERS + KEEPERS;

struct Rows {
  const void *count;
  uint64_t count_size, capacity, element_size;
};

__host__ __device__ uint64_t chunks_for(uint64_t bytes) {
  return (bytes + CHUNK_SIZE - 1) / CHUNK_SIZE;
}

__device__ uint32_t bytes_in(uint64_t index, uint64_t live) {
  return static_cast<uint32_t>(shmemi_min(live - index * CHUNK_SIZE, CHUNK_SIZE));
}

#if __CUDA_ARCH__ == 750 /* whose compute units hold only 1,024 threads */
#define FILLS_GPU __launch_bounds__(THREADS)
#else
#define FILLS_GPU __launch_bounds__(THREADS, BLOCKS_PER_COMPUTE_UNIT)
#endif

__device__ bool is_keeper() { return threadIdx.x >= MOVERS; }

/* In each round a block moves as many chunks as it has keepers. They lie a grid apart. */
__device__ uint32_t index_in(uint32_t round, uint32_t keeper) {
  return (round * KEEPERS + keeper) * gridDim.x + blockIdx.x;
}

/* For a keeper, its own in the round. For a mover, the first. */
__device__ uint32_t own_index(uint32_t round) {
  return index_in(round, is_keeper() ? threadIdx.x - MOVERS : 0);
}

/* These kernels may start before the stream's previous one has ended, which hides their launch. */
__device__ void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

/* A restored chunk is seldom read again, so it should not stay in the cache. */
__device__ Unit load_unit(const Unit *unit, [[maybe_unused]] bool is_last_use) {
#ifndef __HIP__
  if (is_last_use) return __ldcs(unit);
#endif
  return *unit;
}

/* One mover's share of a chunk. */
struct Share {
  Unit units[DEPTH];
  char last; /* of the bytes after the last whole unit */

  __device__ void load(const char *source, uint32_t bytes, bool is_last_use = false) {
#pragma unroll
    for (uint32_t k = 0; k < DEPTH; k++)
      if (k * MOVERS + threadIdx.x < bytes / sizeof(Unit))
        units[k] = load_unit(
            reinterpret_cast<const Unit *>(source) + threadIdx.x + size_t{k} * MOVERS, is_last_use);
    if (threadIdx.x < bytes % sizeof(Unit)) last = source[bytes - 1 - threadIdx.x];
  }

  __device__ void store(char *dest, uint32_t bytes) const {
#pragma unroll
    for (uint32_t k = 0; k < DEPTH; k++)
      if (k * MOVERS + threadIdx.x < bytes / sizeof(Unit))
        (reinterpret_cast<Unit *>(dest) + threadIdx.x)[size_t{k} * MOVERS] = units[k];
    if (threadIdx.x < bytes % sizeof(Unit)) dest[bytes - 1 - threadIdx.x] = last;
  }
};

/* Sets the bytes from start up to end, as one of so many threads. */
__device__ void fill(char *dest, uint64_t start, uint64_t end, uint32_t word, uint32_t thread,
                     uint32_t threads) {
  uint64_t first = shmemi_min(shmemi_round_up(start, sizeof(Unit)), end);
  uint64_t last = shmemi_max(end - end % sizeof(Unit), first);
  if (thread < first - start) dest[start + thread] = static_cast<char>(word);
  if (thread < end - last) dest[last + thread] = static_cast<char>(word);
  for (uint64_t at = first + thread * sizeof(Unit); at < last; at += threads * sizeof(Unit))
    *reinterpret_cast<Unit *>(dest + at) = make_uint4(word, word, word, word);
}

/* Rounds up to whole elements. */
__device__ uint64_t live_bytes(Rows rows, uint64_t per_row, uint64_t remainder) {
  int64_t count = rows.count_size == 8   ? *static_cast<const int64_t *>(rows.count)
                  : rows.count_size == 4 ? *static_cast<const int32_t *>(rows.count)
                                         : 0;
  uint64_t live = count < 0 ? 0 : shmemi_min(count, rows.capacity);
  uint64_t elements = live * per_row;
  if (remainder) elements += (live * remainder + rows.capacity - 1) / rows.capacity;
  return elements * rows.element_size;
}

/* A table that still has chunks, as in a replay, keeps those that it needs and frees the rest. */
__global__ FILLS_GPU void save(Stash stash, Table *table, const char *source, uint64_t size,
                               Rows rows, uint64_t per_row, uint64_t remainder) {
  __shared__ Chunk handed[2][KEEPERS]; /* in turns, so that one barrier a round will do */
  await_previous_kernel();
  Chunk held = is_keeper() && own_index(0) < chunks_for(size) ? table->chunks[own_index(0)] : NONE;
  const uint64_t live = live_bytes(rows, per_row, remainder);
  const auto needed = static_cast<uint32_t>(chunks_for(live));
  for (uint32_t round = 0; index_in(round, 0) < needed; round++) {
    uint32_t index = own_index(round);
    if (is_keeper() && index < needed) {
      if (round) held = table->chunks[index];
      if (!is_chunk(held)) table->chunks[index] = held = pop(stash);
      handed[round % 2][threadIdx.x - MOVERS] = held;
    }
    Share share = {};
    if (!is_keeper()) share.load(source + uint64_t{index} * CHUNK_SIZE, bytes_in(index, live));
    __syncthreads();
    for (uint32_t keeper = 0; !is_keeper();) {
      const Chunk chunk = handed[round % 2][keeper];
      if (is_chunk(chunk)) share.store(address_of(stash, chunk), bytes_in(index, live));
      if (++keeper == KEEPERS || (index += gridDim.x) >= needed) break;
      share.load(source + uint64_t{index} * CHUNK_SIZE, bytes_in(index, live));
    }
  }
  if (blockIdx.x == 0 && threadIdx.x == 0) table->saved = live;
  /* The last blocks are the likeliest to have had no chunk to move. */
  for (uint64_t index = needed + uint64_t{gridDim.x - 1 - blockIdx.x} * THREADS + threadIdx.x;
       index < chunks_for(size); index += uint64_t{THREADS} * gridDim.x) {
    if (!is_chunk(table->chunks[index])) continue;
    end_push(begin_push(stash), table->chunks[index]);
    table->chunks[index] = NONE;
  }
}

/* Other blocks may be clearing the table meanwhile, but none clears a refusal. */
__device__ bool has_refusal(const Table *table, uint32_t needed) {
  bool has_any = false;
  for (uint32_t index = threadIdx.x; index < needed; index += THREADS)
    has_any |= table->chunks[index] == REFUSED;
  return __syncthreads_or(has_any);
}

__global__ FILLS_GPU void restore(Stash stash, Table *table, char *dest, uint64_t size, bool keeps,
                                  bool fills_tail) {
  await_previous_kernel();
  Chunk chunk = own_index(0) < chunks_for(size) ? table->chunks[own_index(0)] : NONE;
  const uint64_t live = table->saved;
  const auto needed = static_cast<uint32_t>(chunks_for(live));
  /* Another stream's save may set the flag between two threads' looks. */
  const bool is_lost = __syncthreads_or(*stash.overflowed) && has_refusal(table, needed);
  for (uint32_t round = 0; index_in(round, 0) < needed; round++) {
    uint32_t index = own_index(round);
    if (round) chunk = index < needed ? table->chunks[index] : NONE;
    Chunk *place = is_keeper() && is_chunk(chunk) && !keeps ? begin_push(stash) : nullptr;
    const uint32_t end = is_keeper() ? 0 : shmemi_min32(index_in(round + 1, 0), needed);
    for (; index < end; index += gridDim.x) {
      const Chunk next = index + gridDim.x < end ? table->chunks[index + gridDim.x] : NONE;
      char *to = dest + uint64_t{index} * CHUNK_SIZE;
      if (is_chunk(chunk) && !is_lost) {
        Share share = {};
        share.load(address_of(stash, chunk), bytes_in(index, live), true);
        share.store(to, bytes_in(index, live));
      } else {
        fill(to, 0, bytes_in(index, live), ~0U, threadIdx.x, MOVERS);
      }
      chunk = next;
    }
    __syncthreads(); /* after the stores, so all of the chunks have been read */
    if (!place) continue;
    table->chunks[index] = NONE;
    end_push(place, chunk);
  }
  if (fills_tail && !is_keeper())
    fill(dest, live, size, is_lost ? ~0U : 0, blockIdx.x * MOVERS + threadIdx.x,
         gridDim.x * MOVERS);
}

/* One block runs it, while nothing else uses the stash. */
__global__ __launch_bounds__(THREADS) void empty_stack(Stash stash) {
  const int top = *stash.top;
  for (int height = static_cast<int>(threadIdx.x); height < top; height += THREADS) {
    const Chunk chunk = atomicExch(place_at(stash, height), NONE);
    if (is_chunk(chunk)) shmemx_slab_free(stash.slab, address_of(stash, chunk));
  }
  __syncthreads();
  *stash.top = 0;
}

unsigned blocks_for(const Stash *stash, uint64_t size) {
  constexpr uint32_t WAVES = 2; /* a second lets the faster compute units take more */
  uint64_t most = stash->compute_units * BLOCKS_PER_COMPUTE_UNIT * WAVES;
  return static_cast<unsigned>(shmemi_max(shmemi_min(chunks_for(size), most), 1));
}

template <typename... Parameters, typename... Arguments>
int launch(void (*kernel)(Stash, Parameters...), const Stash *stash, uint64_t size,
           GPU(Stream_t) stream, Arguments... arguments) {
#ifdef __HIP__
  kernel<<<blocks_for(stash, size), THREADS, 0, stream>>>(*stash, arguments...);
#else
  cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config = {blocks_for(stash, size), THREADS, 0, stream, &early,
                               stash->starts_early};
  (void)cudaLaunchKernelEx(&config, kernel, *stash, arguments...);
#endif
  return GPU(GetLastError)();
}

}  // namespace

/* Those that return int give the runtime's code. */

EXPORT const char *stash_error_text(GPU(Error_t) error) { return GPU(GetErrorString)(error); }

/* Loads the kernels now, since a first launch would wait for all that are running. */
EXPORT int stash_prepare(Stash *stash) {
  GPU(FuncAttributes) attributes = {};
  GPU(Error_t) error = GPU(FuncGetAttributes)(&attributes, reinterpret_cast<const void *>(save));
  if (!error) error = GPU(FuncGetAttributes)(&attributes, reinterpret_cast<const void *>(restore));
  stash->starts_early = attributes.ptxVersion >= 90;
  return error;
}

EXPORT uint64_t stash_table_size(uint64_t size) {
  return sizeof(Table) + chunks_for(size) * sizeof(Chunk);
}

EXPORT uint64_t stash_stack_size(uint64_t limit) { return stack_size(limit); }

/* Memory for tables. It is cleared now, and not in a graph that is being captured. */
EXPORT int stash_new_tables(uint64_t size, void **tables) {
  GPU(StreamCaptureMode) mode = GPU(StreamCaptureModeRelaxed);
  GPU(Stream_t) stream = nullptr;
  (void)GPU(ThreadExchangeStreamCaptureMode)(&mode);
  GPU(Error_t) error = GPU(Malloc)(tables, size);
  if (!error) error = GPU(StreamCreateWithFlags)(&stream, GPU(StreamNonBlocking));
  if (!error) error = GPU(MemsetAsync)(*tables, 0, size, stream);
  if (!error) error = GPU(StreamSynchronize)(stream);
  if (stream) (void)GPU(StreamDestroy)(stream);
  (void)GPU(ThreadExchangeStreamCaptureMode)(&mode);
  (void)GPU(GetLastError)();
  return error;
}

EXPORT int stash_clear_tables(void *tables, uint64_t size) { return GPU(Memset)(tables, 0, size); }

EXPORT int stash_free_tables(void *tables) { return GPU(Free)(tables); }

EXPORT bool stash_is_captured(GPU(Stream_t) stream) {
  GPU(StreamCaptureStatus) status = GPU(StreamCaptureStatusNone);
  return GPU(StreamIsCapturing)(stream, &status) ? GPU(GetLastError)() != GPU(Success)
                                                 : status != GPU(StreamCaptureStatusNone);
}

/* Has a stream wait for the work that another has so far. */
EXPORT int stash_follow(GPU(Stream_t) stream, GPU(Stream_t) earlier) {
  GPU(Event_t) event = nullptr;
  GPU(Error_t) error = GPU(EventCreateWithFlags)(&event, GPU(EventDisableTiming));
  if (!error) error = GPU(EventRecord)(event, earlier);
  if (!error) error = GPU(StreamWaitEvent)(stream, event, 0);
  if (event) (void)GPU(EventDestroy)(event);
  (void)GPU(GetLastError)();
  return error;
}

/* Without a count of rows, it only frees what the table holds. */
EXPORT int stash_save(const Stash *stash, Table *table, const char *source, uint64_t size,
                      const void *count, uint64_t count_size, uint64_t capacity,
                      uint64_t element_size, GPU(Stream_t) stream) {
  uint64_t elements = size / element_size;
  return launch(save, stash, size, stream, table, source, size,
                Rows{count, count_size, capacity, element_size}, capacity ? elements / capacity : 0,
                capacity ? elements % capacity : 0);
}

EXPORT int stash_restore(const Stash *stash, Table *table, char *dest, uint64_t size, bool keeps,
                         bool fills_tail, GPU(Stream_t) stream) {
  return launch(restore, stash, size, stream, table, dest, size, keeps, fills_tail);
}

EXPORT int stash_empty_stack(const Stash *stash) {
  empty_stack<<<1, THREADS>>>(*stash);
  return GPU(GetLastError)();
}

EXPORT int stash_stack_height(const Stash *stash, int *height) {
  return GPU(Memcpy)(height, stash->top, sizeof *height, GPU(MemcpyDeviceToHost));
}
