// Frees of what is no live block, or with REALLOC set, reallocs. Each prints a line before its bad
// call, so that the test can tell which call ended the job.
#ifndef TESTS_BAD_FREES_H
#define TESTS_BAD_FREES_H

#include <cstdlib>

#include "growth_fixture.h"

// `prepare` returns the offset to pass.
inline void misuse_offset(size_t limit, size_t (*prepare)(const Bench &bench)) {
  harness_start();
  Bench bench(MEMORIES[0]);
  bench.create_growing(limit);
  size_t offset = prepare(bench);
  fputs("the bad call follows\n", stderr);
  bench.run({{offset, 64, getenv("REALLOC") ? Call::REALLOC : Call::FREE}});
  CHECK(!"the call was refused");
}

inline size_t live_block(const Bench &bench, size_t size) {
  size_t offset = bench.run(wanted(1, size))[0].offset;
  CHECK_NE(offset, NO_BLOCK);
  return offset;
}

inline size_t freed(const Bench &bench, size_t offset) {
  bench.free_all({{offset, 0, Call::NONE}});
  return offset;
}

// Every page keeps some small blocks, so a larger one can lie only in a run of their slots.
constexpr size_t SMALL_SLAB = 64 * KIB;

inline size_t live_run(const Bench &bench) {
  Blocks blocks = bench.run(wanted(SMALL_SLAB / 64, 64));
  CHECK_EQ(bytes_in(blocks), SMALL_SLAB);
  for (Entry &block : blocks)
    if (block.offset % KIB) block.call = Call::FREE;
  bench.run(blocks);
  return live_block(bench, 256);
}

inline size_t trimmed_block(const Bench &bench) {
  size_t offset = freed(bench, live_block(bench, 64));
  CHECK(shmemx_slab_trim(bench.slab, 0));
  return offset;
}

#define BAD_FREE(name, limit, ...)                                                  \
  SCENARIO(name) {                                                                  \
    misuse_offset(limit, [](const Bench &bench) -> size_t { return __VA_ARGS__; }); \
  }

BAD_FREE(freed_slot, 0, live_block(bench, 64), freed(bench, live_block(bench, 64)))
BAD_FREE(freed_last_slot, 0, freed(bench, live_block(bench, 64)))
BAD_FREE(inside_slot, 0, live_block(bench, 64) + 16)
BAD_FREE(freed_span, 0, freed(bench, live_block(bench, 4 * MIB)))
BAD_FREE(inside_span, 0, live_block(bench, 4 * MIB) + MIB)
BAD_FREE(freed_run, SMALL_SLAB, freed(bench, live_run(bench)))
BAD_FREE(inside_run, SMALL_SLAB, live_run(bench) + 64)
BAD_FREE(never_committed, 0, bench.stat(SHMEMX_STAT_SIZE) / 2)
BAD_FREE(trimmed, 0, trimmed_block(bench))

#endif
