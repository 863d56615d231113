// Checks collectives against a model. A Runner makes one Call, in one of the library's forms.
#ifndef TESTS_COLLECTIVE_MODEL_H
#define TESTS_COLLECTIVE_MODEL_H

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <functional>
#include <vector>

#include "make_heap.h"

enum class Kind {
  BROADCAST,
  FCOLLECT,
  ALLTOALL,
  ALLTOALLV,
  REDUCE,
  REDUCE_SCATTER,
  COLLECT,
  ALLTOALLS,  // of ints, with the strides below, or the source's for both
  INSCAN,
  EXSCAN
};
constexpr ptrdiff_t DEST_STRIDE = 2;
constexpr ptrdiff_t SOURCE_STRIDE = 3;

enum class Op { _and, _or, _xor, _max, _min, _sum, _prod };

struct Call {
  Kind kind;
  int reducer;  // an index into the Runner's reducers
  shmem_team_t team;
  void *dest, *source;
  size_t count;  // of elements; the capacity of an alltoallv
  int root;
  size_t *received, *sizes;
  ptrdiff_t dest_stride;
};

using Bytes = std::vector<char>;

// A 16-bit floating-point format, by its definition.
template <int FRACTION_BITS, int BIAS>
struct Format {
  static float widen(uint16_t bits) {
    int exponent = (bits & 0x7fff) >> FRACTION_BITS;
    int significand = (bits & ((1 << FRACTION_BITS) - 1)) + (exponent ? 1 << FRACTION_BITS : 0);
    float size =
        std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - BIAS - FRACTION_BITS);
    if (exponent == 2 * BIAS + 1) size = significand == 1 << FRACTION_BITS ? INFINITY : NAN;
    return bits & 0x8000 ? -size : size;
  }

  static uint16_t narrow(float value) {
    if (std::isnan(value)) return 0x7fff;
    int infinity = (2 * BIAS + 1) << FRACTION_BITS;
    int exponent = std::max(value == 0 ? -BIAS : std::min(std::ilogb(value), BIAS + 1), 1 - BIAS);
    double steps = std::nearbyint(std::ldexp(std::fabs(double{value}), FRACTION_BITS - exponent));
    double bits = ((exponent + BIAS - 1) << FRACTION_BITS) + steps;
    return static_cast<uint16_t>(static_cast<int>(std::min<double>(bits, infinity)) |
                                 std::signbit(value) << 15);
  }
};

template <typename T>
struct Number {
  using Total = T;
  static T widen(T value) { return value; }
  static T narrow(T value) { return value; }
};

template <typename T, typename Bits>
struct ShortNumber {
  using Total = float;
  static float widen(T value) { return Bits::widen(value.bits); }
  static T narrow(float value) { return {Bits::narrow(value)}; }
};

template <>
struct Number<shmemx_half_t> : ShortNumber<shmemx_half_t, Format<10, 15>> {};
template <>
struct Number<shmemx_bfloat16_t> : ShortNumber<shmemx_bfloat16_t, Format<7, 127>> {};

template <typename T>
T apply(Op op, T a, T b) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) ? a : b;
  if (op == Op::_max || op == Op::_min) return op == Op::_max ? std::max(a, b) : std::min(a, b);
  if constexpr (std::is_integral_v<T>) {
    auto x = static_cast<uint64_t>(static_cast<std::make_unsigned_t<T>>(a));
    auto y = static_cast<uint64_t>(static_cast<std::make_unsigned_t<T>>(b));
    const uint64_t results[] = {x & y, x | y, x ^ y, 0, 0, x + y, x * y};
    return static_cast<T>(results[static_cast<int>(op)]);
  } else {
    return op == Op::_sum ? a + b : a * b;
  }
}

// Unless is_exact, sums of floats depend on their order. Sums of the 16-bit types always depend on
// where they are rounded.
template <typename T>
T element(Op op, uint64_t *seed, bool is_exact) {
  using Total = typename Number<T>::Total;
  uint64_t random = next_random(seed);
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(random << 32 ^ next_random(seed));
  } else {
    auto value = static_cast<Total>(static_cast<int>(random % (op == Op::_prod ? 3 : 2000)) + 1);
    if (!is_exact) value /= 7;
    if ((op == Op::_max || op == Op::_min) && random % 11 == 0) return Number<T>::narrow(NAN);
    return Number<T>::narrow(random >> 20 & 1 ? value : -value);
  }
}

struct Reducer {
  size_t width;
  bool has_scans;
  std::function<Bytes(size_t count, uint64_t seed, bool is_exact)> make;
  std::function<Bytes(const std::vector<Bytes> &sources, int ranks)> total;  // of the first ranks
};

template <typename T>
Reducer reducer_of(Op op) {
  auto make = [op](size_t count, uint64_t seed, bool is_exact) {
    Bytes bytes(count * sizeof(T));
    for (size_t i = 0; i < count; i++)
      reinterpret_cast<T *>(bytes.data())[i] = element<T>(op, &seed, is_exact);
    return bytes;
  };
  auto total = [op](const std::vector<Bytes> &sources, int ranks) {
    Bytes bytes(sources[0].size());
    for (size_t i = 0; ranks && i < bytes.size() / sizeof(T); i++) {
      auto of = [&](int rank) {
        return Number<T>::widen(reinterpret_cast<const T *>(sources[rank].data())[i]);
      };
      auto sum = of(0);
      for (int rank = 1; rank < ranks; rank++) sum = apply(op, sum, of(rank));
      reinterpret_cast<T *>(bytes.data())[i] = Number<T>::narrow(sum);
    }
    return bytes;
  };
  return {sizeof(T), op == Op::_sum && std::is_arithmetic_v<T>, make, total};
}

// For a list of X(_op, type, _name).
#define REDUCER_ENTRY(op, T, N) reducer_of<T>(Op::op),

// Where a call's buffers lie.
enum class Layout {
  APART,
  IN_PLACE,     // as in MPI
  OWN_PART,     // as in NCCL's reduce-scatter
  OWN_SOURCES,  // which differ between PEs
  OWN_DESTS,
  INTERLEAVED,  // of an alltoalls
  OWN_BUFFERS,
  OVERLAPPING
};

struct Runner {
  Kind last_kind;  // it has those up to this one
  std::vector<Reducer> reducers;
  std::function<int(const Call &)> run;  // returns the status once the call is complete
  bool returns_overflow = true;
  bool takes_own_buffers = false, takes_any_overlap = false;
};

class Model {
 public:
  static constexpr size_t ROOM = 1200 * KIB;

  // largest is the most bytes that one PE has for another.
  Model(shmemx_heap_t heap, size_t largest, size_t room = ROOM)
      : dest_(static_cast<char *>(shmemx_heap_malloc(heap, room))),
        source_(static_cast<char *>(shmemx_heap_malloc(heap, room))),
        sizes_(static_cast<size_t *>(shmemx_heap_malloc(heap, sizeof(size_t) * 2 * npes))),
        largest_(std::min(largest, room / 4 / npes)),
        room_(room) {}

  // Each kind in each class of size, with the reducers and layouts in turn. It does so on the
  // world, and on a team of an odd size, in an order that from three PEs on is not evenly spaced.
  void check(const Runner &runner, int rounds = 1) {
    shmem_team_t odd = shuffled_team(npes - 1 + npes % 2);
    for (shmem_team_t team : {SHMEM_TEAM_WORLD, odd})
      for (int kind = 0; team && kind <= static_cast<int>(runner.last_kind); kind++)
        for (int round = 0; round < rounds; round++)
          for (size_t most : {size_t{0}, size_t{12}, size_t{700}, largest_})
            check_call(runner, team, static_cast<Kind>(kind), most);
    shmem_team_destroy(odd);
    seed_ = ++checks_;  // PEs outside the team have drawn fewer numbers
    next_reducer_ = 0;
    turns_ = {};
  }

  void check_every_reducer(const Runner &runner) {
    for (size_t most : {size_t{100}, size_t{5000}})
      for (size_t i = 0; i < runner.reducers.size(); i++)
        check_call(runner, SHMEM_TEAM_WORLD, Kind::REDUCE, most);
  }

 private:
  static constexpr char POISON = 0x5a;
  static constexpr size_t MARGIN = 64;
  static constexpr size_t SIZE_CLASSES = 4;

  size_t random(size_t limit) { return next_random(&seed_) % (limit + 1); }

  // One call's data, as all PEs know it.
  struct Plan {
    Call call;
    int ranks, rank;
    size_t size;  // that one PE has for another
    std::vector<Bytes> sources;
    std::vector<std::vector<size_t>> sizes;  // of an alltoallv, by sender and receiver
    bool overflows;
    Layout layout;
  };

  void plan_alltoallv(Plan &plan) {
    std::vector<size_t> arriving(plan.ranks);
    plan.sizes.assign(plan.ranks, arriving);
    for (int from = 0; from < plan.ranks; from++) {
      for (int to = 0; to < plan.ranks; to++) {
        plan.sizes[from][to] = from != plan.call.root && random(3) ? random(plan.size) : 0;
        if (plan.layout == Layout::IN_PLACE && (to < from || to == plan.call.root))
          plan.sizes[from][to] = plan.sizes[to][from] * (to != plan.call.root);
        arriving[to] += plan.sizes[from][to];
      }
    }
    plan.call.count = *std::max_element(arriving.begin(), arriving.end());
    plan.overflows = plan.call.count && !random(3);
    plan.call.count -= plan.overflows;
  }

  size_t source_size(const Plan &plan, int rank) {
    size_t sum = 0;
    switch (plan.call.kind) {
      case Kind::BROADCAST: return rank == plan.call.root ? plan.size : 0;
      case Kind::COLLECT: return rank == plan.call.root ? 0 : random(plan.size);
      case Kind::ALLTOALL:
      case Kind::REDUCE_SCATTER: return plan.size * plan.ranks;
      case Kind::ALLTOALLS: return plan.size * plan.ranks * SOURCE_STRIDE;
      case Kind::ALLTOALLV:
        for (size_t size : plan.sizes[rank]) sum += size;
        return sum;
      default: return plan.size;
    }
  }

  static Bytes slice(const Bytes &bytes, size_t start, size_t size) {
    return {bytes.data() + start, bytes.data() + start + size};
  }

  // What a PE that only moves data takes from one rank.
  static Bytes piece_from(const Plan &plan, int rank) {
    const Bytes &source = plan.sources[rank];
    size_t start = 0;
    Bytes strided(plan.size * plan.call.dest_stride, POISON);
    switch (plan.call.kind) {
      case Kind::ALLTOALL: return slice(source, plan.rank * plan.size, plan.size);
      case Kind::ALLTOALLV:
        for (int to = 0; to < plan.rank; to++) start += plan.sizes[rank][to];
        return slice(source, start, plan.overflows ? 0 : plan.sizes[rank][plan.rank]);
      case Kind::ALLTOALLS:
        for (size_t at = 0; at < plan.size; at += sizeof(int))
          memcpy(&strided[at * plan.call.dest_stride],
                 &source[(plan.rank * plan.size + at) * SOURCE_STRIDE], sizeof(int));
        return strided;
      default: return source;
    }
  }

  static Bytes result(const Plan &plan, const Reducer &reducer) {
    Bytes all;
    switch (plan.call.kind) {
      case Kind::REDUCE: return reducer.total(plan.sources, plan.ranks);
      case Kind::REDUCE_SCATTER:
        return slice(reducer.total(plan.sources, plan.ranks), plan.rank * plan.size, plan.size);
      case Kind::INSCAN: return reducer.total(plan.sources, plan.rank + 1);
      case Kind::EXSCAN: return reducer.total(plan.sources, plan.rank);
      default:
        for (int rank = 0; rank < plan.ranks; rank++) {
          Bytes piece = piece_from(plan, rank);
          all.insert(all.end(), piece.begin(), piece.end());
        }
        return all;
    }
  }

  void check_received(const Plan &plan) const {
    std::vector<size_t> received(plan.ranks);
    shmem_size_get(received.data(), plan.call.received, plan.ranks, me);
    for (int rank = 0; rank < plan.ranks; rank++)
      CHECK_EQ(received[rank], plan.overflows ? SIZE_MAX : plan.sizes[rank][plan.rank]);
  }

  // One of those that the manual promises.
  Layout pick_layout(const Runner &runner, Kind kind) {
    std::vector<Layout> layouts = {Layout::APART, Layout::IN_PLACE};
    bool only_puts = kind == Kind::COLLECT || kind == Kind::ALLTOALLV;
    bool moves = kind <= Kind::ALLTOALL || kind == Kind::ALLTOALLS;
    if (moves || only_puts) layouts.push_back(Layout::OWN_SOURCES);
    if (moves || kind == Kind::REDUCE_SCATTER) layouts.push_back(Layout::OWN_DESTS);
    if (kind == Kind::REDUCE_SCATTER) layouts.push_back(Layout::OWN_PART);
    if (kind == Kind::ALLTOALLS) layouts.push_back(Layout::INTERLEAVED);
    if (runner.takes_own_buffers) layouts.push_back(Layout::OWN_BUFFERS);
    if (runner.takes_any_overlap) layouts.push_back(Layout::OVERLAPPING);
    return layouts[turns_[static_cast<int>(kind)]++ / SIZE_CLASSES % layouts.size()];
  }

  void place_buffers(Plan &plan, size_t width) {
    char *dest = dest_ + room_ / 3 / KIB * KIB + random(1) * random(20) * width;
    char *source = source_ + random(1) * random(20) * width;
    size_t own = plan.rank * width * (1 + random(3));
    size_t shift = random(plan.size * plan.ranks / width) * width >> random(1) * 3 & ~(width - 1);
    bool gathers = plan.call.kind == Kind::FCOLLECT || plan.call.kind == Kind::COLLECT;
    switch (plan.layout) {
      case Layout::APART: break;
      case Layout::IN_PLACE:
        source = dest;
        for (int rank = 0; gathers && rank < plan.rank; rank++) source += plan.sources[rank].size();
        break;
      case Layout::OWN_PART:
        dest = source + MARGIN + plan.rank * plan.size, source += MARGIN;
        break;
      case Layout::OWN_SOURCES: source += own; break;
      case Layout::OWN_DESTS: dest += own; break;
      case Layout::INTERLEAVED: source = dest + width; break;
      case Layout::OWN_BUFFERS: dest += own, source += 2 * own; break;
      case Layout::OVERLAPPING: source = random(1) ? dest + shift : dest - shift; break;
    }
    plan.call.dest = dest;
    plan.call.source = source;
  }

  void check_call(const Runner &runner, shmem_team_t team, Kind kind, size_t most) {
    bool scans = kind == Kind::INSCAN || kind == Kind::EXSCAN;
    bool combines = scans || kind == Kind::REDUCE || kind == Kind::REDUCE_SCATTER;
    Plan plan = {{kind, 0, team}, shmem_team_n_pes(team), shmem_team_my_pe(team)};
    Call &call = plan.call;
    while (combines && (call.reducer = next_reducer_++ % static_cast<int>(runner.reducers.size()),
                        scans && !runner.reducers[call.reducer].has_scans))
      continue;
    Reducer reducer = combines                  ? runner.reducers[call.reducer]
                      : kind == Kind::ALLTOALLS ? reducer_of<int>(Op::_or)
                                                : reducer_of<char>(Op::_or);
    if (kind == Kind::ALLTOALLS) most = std::min(most, size_t{2000});
    call.count = (most - random(most * 3 / 4)) / reducer.width;
    call.root = static_cast<int>(random(plan.ranks - 1));
    plan.size = call.count * reducer.width;
    plan.layout = pick_layout(runner, kind);
    call.dest_stride = plan.layout == Layout::IN_PLACE || plan.layout == Layout::INTERLEAVED
                           ? SOURCE_STRIDE
                           : DEST_STRIDE;
    if (kind == Kind::ALLTOALLV) plan_alltoallv(plan);
    // Between nodes the order of a sum is not that of the ranks.
    bool is_exact = shmem_team_n_pes(SHMEM_TEAM_SHARED) < npes;
    for (int rank = 0; rank < plan.ranks; rank++) {
      size_t count = source_size(plan, rank) / reducer.width;
      plan.sources.push_back(reducer.make(count, next_random(&seed_), is_exact));
    }

    const Bytes &own = plan.sources[plan.rank];
    place_buffers(plan, reducer.width);
    char *dest = static_cast<char *>(call.dest);
    void *source = call.source;
    if (random(1) && own.empty() && plan.layout != Layout::OWN_DESTS) call.source = nullptr;
    call.sizes = sizes_;
    call.received = sizes_ + npes;
    if (kind == Kind::COLLECT) call.count = own.size();

    Bytes wanted = result(plan, reducer);
    Bytes seen(wanted.size() + 2 * MARGIN, POISON);
    shmem_putmem(dest - MARGIN, seen.data(), seen.size(), me);
    shmem_fence();
    shmem_putmem(source, own.data(), own.size(), me);
    if (kind == Kind::ALLTOALLV)
      shmem_size_put(sizes_, plan.sizes[plan.rank].data(), plan.ranks, me);
    shmem_quiet();
    Bytes expected = seen;
    shmem_getmem(expected.data(), dest - MARGIN, expected.size(), me);
    for (size_t i = 0; i < wanted.size(); i++)
      if (kind != Kind::ALLTOALLS || i / sizeof(int) % call.dest_stride == 0)
        expected[MARGIN + i] = wanted[i];
    shmem_team_sync(team);

    int status = runner.run(call);
    CHECK_EQ(status != 0, plan.overflows && runner.returns_overflow);
    shmem_getmem(seen.data(), dest - MARGIN, seen.size(), me);
    bool spoils_rest = kind == Kind::REDUCE_SCATTER && dest == source;
    for (size_t i = 0; i < seen.size() - (spoils_rest ? MARGIN : 0); i++) {
      if (seen[i] == expected[i]) continue;
      fprintf(stderr,
              "kind %d, layout %d, reducer %d, %zu elements, %d ranks: byte %td of dest is wrong\n",
              static_cast<int>(kind), static_cast<int>(plan.layout), call.reducer, call.count,
              plan.ranks, static_cast<ptrdiff_t>(i - MARGIN));
      CHECK_EQ(seen[i], expected[i]);
    }
    if (kind == Kind::ALLTOALLV) check_received(plan);
  }

  char *dest_, *source_;
  size_t *sizes_;
  size_t largest_, room_;
  uint64_t seed_ = 0, checks_ = 0;
  int next_reducer_ = 0;
  std::array<size_t, static_cast<int>(Kind::EXSCAN) + 1> turns_{};  // calls so far, by kind
};

// The cases of a switch over call.kind for the collectives that only move data, and that every form
// has. NAMED(name, arguments) makes the call.
#define MOVE_CASES(NAMED, EXTENSION)                                                              \
  case Kind::BROADCAST:                                                                           \
    return NAMED(_broadcastmem, call.team, call.dest, call.source, call.count, call.root);        \
  case Kind::FCOLLECT: return NAMED(_fcollectmem, call.team, call.dest, call.source, call.count); \
  case Kind::ALLTOALL: return NAMED(_alltoallmem, call.team, call.dest, call.source, call.count); \
  case Kind::ALLTOALLV:                                                                           \
    return EXTENSION(_alltoallvmem, call.team, call.dest, call.count, call.received, call.source, \
                     call.sizes)

#define TYPED_ARGUMENTS(T) \
  call.team, static_cast<T *>(call.dest), static_cast<const T *>(call.source), call.count

#endif
