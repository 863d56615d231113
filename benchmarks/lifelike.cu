// A slab under the loads that programs really bring: odd sizes, random lifetimes, nearly full.
// Beside it run the built-in malloc, and no allocator at all.
// Usage: bench_lifelike [MiB of the slab [strategy]]. With a strategy, only that one runs.
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "allocators.h"
#include "gpu_timer.h"

namespace {

constexpr unsigned MOST_THREADS = 1 << 17;
constexpr unsigned MOST_KEPT = 16;  // blocks of one thread

struct Mix {
  const char *name;
  float low, high;
  unsigned fillers;  // the threads that fill a slab of 2 GiB
  bool is_normal;    // its logarithms are normal, with 3 sigma to each end; else they are even

  __host__ __device__ float at(float share) const { return low * powf(high / low, share); }

  __device__ unsigned draw(uint32_t &dice) const {
    int terms = is_normal ? 3 : 1;
    float sum = 0;
    for (int i = 0; i < terms; i++)
      sum += static_cast<float>((dice = scramble(dice)) >> 8) / (1 << 24);
    return static_cast<unsigned>(at(sum / static_cast<float>(terms)));
  }

  double mean() const {
    double terms = is_normal ? 3 : 1;
    double width = std::log(high / low) / terms;
    return low * std::pow(std::expm1(width) / width, terms);
  }
};

constexpr Mix MIXES[] = {{"24 B to 20 KiB", 24, 20 << 10, 1 << 17, false},
                         {"1 to 200 KiB", 1 << 10, 200 << 10, 1 << 13, false},
                         {"64 KiB to 8 MiB", 64 << 10, 8 << 20, 1 << 7, false},
                         {"log-normal around 4 KiB", 16, 1 << 20, 1 << 14, true}};

struct Block {
  unsigned *words;
  unsigned size;
};

struct Counts {
  Tag live, calls, nulls, torn;
};

// Any place in the arena, which shows what the load's own stores cost.
struct Anywhere {
  char *base;
  size_t arena;
  __device__ void *take(size_t size) const {
    return base +
           __umul64hi(Tag{scramble(thread_index() ^ size * 4099)} << 32, (arena - size) / 16) * 16;
  }
  __device__ void give(void *) const {}
};

// A block holds its size in its first and last word.
template <typename Allocator>
__device__ void replace(Allocator allocator, Block &block, unsigned size, Counts &counts) {
  if (block.words) {
    counts.torn += block.words[0] != block.size || block.words[block.size / 4 - 1] != block.size;
    counts.live -= block.size;
    allocator.give(block.words);
  }
  block = {size ? static_cast<unsigned *>(allocator.take(size)) : nullptr, size};
  counts.calls++;
  counts.nulls += size && !block.words;
  if (!block.words) return;
  block.words[0] = block.words[size / 4 - 1] = size;
  counts.live += size;
}

enum class Phase { FILL, CHURN, EMPTY };

struct Work {
  Phase phase;
  Mix mix;
  unsigned kept, seed;
};

// Filling stops at the first NULL of any thread. Churning replaces each block four times, on
// average.
template <typename Allocator>
__global__ void work_on(Allocator allocator, Work work, Block *blocks, Counts *all) {
  Counts counts = {};
  uint32_t dice = scramble(work.seed) + thread_index();
  for (unsigned step = 0; step < (work.phase == Phase::CHURN ? 4 : 1) * work.kept; step++) {
    if (work.phase == Phase::FILL && (counts.nulls || *static_cast<volatile Tag *>(&all->nulls)))
      break;
    unsigned index = work.phase == Phase::CHURN ? (dice = scramble(dice)) % work.kept : step;
    replace(allocator, blocks[index * MOST_THREADS + thread_index()],
            work.phase == Phase::EMPTY ? 0 : work.mix.draw(dice), counts);
    if (work.phase == Phase::FILL && counts.nulls) atomicAdd(&all->nulls, 1);
  }
  atomicAdd(&all->live, counts.live);
  atomicAdd(&all->calls, counts.calls);
  atomicAdd(&all->nulls, counts.nulls);
  atomicAdd(&all->torn, counts.torn);
}

template <typename Allocator>
class Load {
 public:
  Load(const char *who, Allocator allocator, size_t arena)
      : who_(who), allocator_(allocator), arena_(static_cast<double>(arena)) {}

  void fill(const Mix &mix) {
    run({Phase::FILL, mix, MOST_KEPT},
        static_cast<unsigned>(mix.fillers * arena_ / (size_t{2} << 30)));
    if (counts_.nulls)
      tell("live at the first NULL, ", mix, "%",
           100 * static_cast<double>(counts_.live) / footprint(allocator_, arena_));
    empty();
  }

  void churn(const Mix &mix, int percent, int rounds) {
    double blocks = percent * arena_ / 100 / mix.mean();
    Work work = {Phase::CHURN, mix, blocks < 4 * THREADS ? 1U : 4U};
    while (blocks / work.kept > MOST_THREADS) work.kept *= 2;
    if (work.kept > MOST_KEPT || blocks < THREADS) return;
    auto threads = static_cast<unsigned>(blocks / work.kept);
    std::vector<double> rates(rounds);
    double nulls = 0;
    run(work, threads);
    for (double &rate : rates) {
      double time = run(work, threads);
      rate = static_cast<double>(counts_.calls) * 1e3 / time;
      nulls +=
          100 * static_cast<double>(counts_.nulls) / static_cast<double>(counts_.calls) / rounds;
    }
    std::string live = std::to_string(percent) + "% live, ";
    tell("malloc + free, " + live, mix, "M/s", median(rates.data(), rates.size()));
    if (percent > 40) tell("calls that get NULL, " + live, mix, "%", nulls);
    empty();
  }

  bool is_intact() const { return !counts_.torn && !counts_.live; }
  // The most bytes that were live between two kernels.
  double peak() const { return static_cast<double>(peak_); }

 private:
  double run(Work work, unsigned threads) {
    work.seed = ++seed_;
    unsigned grid = std::min(std::max(threads, THREADS), MOST_THREADS) / THREADS;
    counts_.calls = counts_.nulls = 0;
    GPU_CALL(Memcpy(all_, &counts_, sizeof counts_, GPU(MemcpyDefault)));
    double time = gpu_ns([&] { work_on<<<grid, THREADS>>>(allocator_, work, blocks_, all_); });
    counts_ = gpu_value(all_);
    peak_ = std::max(peak_, counts_.live);
    return time;
  }

  void empty() { run({Phase::EMPTY, {}, MOST_KEPT}, MOST_THREADS); }

  void tell(const std::string &what, const Mix &mix, const char *unit, double value) const {
    report((what + mix.name).c_str(), unit, who_, value);
  }

  const char *who_;
  Allocator allocator_;
  double arena_;
  unsigned seed_ = 0;
  Counts counts_ = {};
  Tag peak_ = 0;
  Counts *all_ = gpu_zeros<Counts>(1);
  Block *blocks_ = gpu_zeros<Block>(size_t{MOST_THREADS} * MOST_KEPT);
};

__global__ void take_while_room(shmemx_slab_t slab, size_t size, Tag *bytes) {
  Tag taken = 0;
  while (shmemx_slab_malloc(slab, size)) taken += size;
  atomicAdd(bytes, taken);
}

// The worst sizes lie just above a step, so it tries one byte over each sixteenth of a doubling.
void measure_one_size(shmemx_heap_t heap, const char *strategy) {
  constexpr size_t SIZE = 1 << 30;
  shmemx_slab_t slab;
  require(!shmemx_slab_create(heap, strategy, SIZE, &slab), "a slab");
  Tag *bytes = gpu_zeros<Tag>(1);
  Tag least = SIZE;
  for (size_t size = 256; size < 64 << 20; size += shmemi_bit(shmemi_highest_bit(size)) / 16) {
    take_while_room<<<64, THREADS>>>(slab, size + 1, bytes);
    least = std::min(least, gpu_value(bytes));
    GPU_CALL(Memset(bytes, 0, sizeof *bytes));
    shmemx_slab_reset(slab);
  }
  report("1 GiB filled by the worst size from 256 B to 64 MiB", "%", US,
         100 * static_cast<double>(least) / footprint(Slab{slab}, SIZE));
  shmemx_slab_destroy(slab);
}

// A growing slab has the arena as its limit. measure_grown gives its figures at 40%.
void measure_slab(shmemx_heap_t heap, const char *strategy, size_t arena, bool grows) {
  Slab ours = make_slab(heap, strategy, arena, grows);
  Load<Slab> load(name_of_slab(grows), ours, arena);
  for (const Mix &mix : MIXES) {
    load.fill(mix);
    if (!grows) load.churn(mix, 40, 5);
    load.churn(mix, 80, 5);
  }
  require(load.is_intact() && !shmemx_slab_stat(ours.slab, SHMEMX_STAT_USED),
          "every block keeps its contents and comes back");
  shmemx_slab_destroy(ours.slab);
}

// Each load gets a new slab with no limit, which grows as far as that load makes it.
void measure_grown(shmemx_heap_t heap, const char *strategy, size_t arena) {
  for (const Mix &mix : MIXES) {
    Slab ours = make_slab(heap, strategy, 0, true);
    Load<Slab> load(name_of_slab(true), ours, arena);
    load.churn(mix, 40, 5);
    require(load.is_intact(), "every block keeps its contents and comes back");
    report((std::string("committed over peak, ") + mix.name).c_str(), "times", name_of_slab(true),
           static_cast<double>(shmemx_slab_stat(ours.slab, SHMEMX_STAT_COMMITTED)) / load.peak());
    shmemx_slab_destroy(ours.slab);
  }
}

// When nearly full, the built-in malloc takes minutes.
void measure_baselines(size_t arena) {
  Load<Anywhere> nothing("no allocator", {gpu_zeros<char>(arena), arena}, arena);
  Load<BuiltIn> built_in("built-in", {}, arena);
  for (const Mix &mix : MIXES) {
    nothing.churn(mix, 40, 5);
    built_in.churn(mix, 40, 1);
    built_in.fill(mix);
  }
  require(built_in.is_intact(), "every block keeps its contents");
}

}  // namespace

int main(int argc, char **argv) {
  size_t arena = (argc > 1 ? strtoull(argv[1], nullptr, 10) : 2048) << 20;
  if (!has_gpu()) return 77;
#ifndef __HIP__
  if (argc <= 2) GPU_CALL(DeviceSetLimit(cudaLimitMallocHeapSize, arena));
#endif
  shmem_init();
  shmemx_heap_t heap = device_heap();
  const char *strategy = argc > 2 ? argv[2] : nullptr;
  for (bool grows : {false, true}) measure_slab(heap, strategy, arena, grows);
  measure_grown(heap, strategy, arena);
  measure_one_size(heap, strategy);
  if (argc <= 2) measure_baselines(arena);
  shmem_finalize();
}
