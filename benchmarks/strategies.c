/* The strategies alone, beside the C library's malloc: time for a call, and memory. */
#include <shmemx_strategy.h>
#include <string.h>

#include "report.h"

enum { ROUNDS = 5, STEPS = 400000 };

/* Without a table these are the C library's calls. */
static size_t take(const shmemx_strategy_t *table, void *state, size_t size) {
  shmemx_span_t span;
  if (!table) return (size_t)malloc(size);
  if (!table->find(state, size, 16, &span)) return SIZE_MAX;
  table->take(state, span);
  return span.offset;
}

static void give(const shmemx_strategy_t *table, void *state, size_t block) {
  if (table)
    table->free(state, block);
  else
    free((void *)block);
}

static double time_calls(const shmemx_strategy_t *table, size_t live) {
  void *state = table ? table->create((size_t)1 << 40, 16, 4096) : NULL;
  size_t *blocks = malloc(live * sizeof *blocks);
  uint64_t seed = 1;
  double times[ROUNDS];
  for (size_t i = 0; i < live; i++) blocks[i] = take(table, state, random_size(&seed));
  for (int round = 0; round < ROUNDS; round++) {
    double start = now_ns();
    for (int step = 0; step < STEPS; step++) {
      size_t *block = &blocks[next_random(&seed) & (live - 1)];
      give(table, state, *block);
      *block = take(table, state, random_size(&seed));
    }
    times[round] = (now_ns() - start) / STEPS / 2;
  }
  for (size_t i = 0; i < live; i++) give(table, state, blocks[i]);
  if (table) table->destroy(state);
  free(blocks);
  return median(times, ROUNDS);
}

/* One load that misses the caches, in as much memory as a million records take. */
static double time_cache_miss(void) {
  size_t count = (size_t)12 << 20;
  size_t *next = malloc(count * sizeof *next);
  uint64_t seed = 1;
  next[0] = 0;
  for (size_t i = 1; i < count; i++) {
    size_t other = next_random(&seed) % i;
    next[i] = next[other];
    next[other] = i;
  }
  volatile size_t at = 0;
  double start = now_ns();
  for (int step = 0; step < STEPS; step++) at = next[at];
  double time = (now_ns() - start) / STEPS;
  free(next);
  return time;
}

/* Blocks come a little faster than they go, until one does not fit. Counts the bytes asked for. */
static double percent_used_when_full(const shmemx_strategy_t *table) {
  enum { SIZE = 256 << 20, MOST = 1 << 20 };
  shmemx_span_t *blocks = malloc(MOST * sizeof *blocks);
  void *state = table->create(SIZE, 16, 4096);
  uint64_t seed = 2;
  size_t used = 0;
  for (size_t count = 0; count < MOST;) {
    if (count && next_random(&seed) % 100 < 48) {
      shmemx_span_t *victim = &blocks[next_random(&seed) % count];
      give(table, state, victim->offset);
      used -= victim->size;
      *victim = blocks[--count];
      continue;
    }
    size_t size = random_size(&seed);
    blocks[count] = (shmemx_span_t){take(table, state, size), size};
    if (blocks[count++].offset == SIZE_MAX) break;
    used += size;
  }
  table->destroy(state);
  free(blocks);
  return 100.0 * (double)used / SIZE;
}

static double locked_kib(void) {
  char line[256];
  double locked = -1;
  FILE *status = fopen("/proc/self/status", "r");
  require(status != NULL, "/proc is there");
  while (fgets(line, sizeof line, status))
    if (strncmp(line, "VmLck:", 6) == 0) locked = strtod(line + 6, NULL);
  fclose(status);
  return locked;
}

static void measure_pinned(void) {
  enum { COUNT = 10000 };
  static void *blocks[COUNT];
  shmemx_heap_t heap;
  shmem_init();
  require(!shmemx_heap_create(SHMEMX_TEAM_SELF, SHMEMX_MEM_PINNED, "pinned", 0, &heap),
          "a pinned heap");
  for (int i = 0; i < COUNT; i++)
    require((blocks[i] = shmemx_heap_malloc(heap, 64)) != NULL, "a pinned block");
  report("locked for 10,000 blocks of 64 B", "KiB", "pinned", locked_kib());
  report("locked for 10,000 blocks of 64 B", "KiB", "the blocks alone", COUNT * 64 / 1024.0);
  for (int i = 0; i < COUNT; i++) shmemx_heap_free(heap, blocks[i]);
  report("locked once they are freed", "KiB", "pinned", locked_kib());
  shmem_finalize();
}

int main(void) {
  const char *names[] = {"dlmalloc", "pow2bins", "C library"};
  for (int i = 0; i < 3; i++) {
    const shmemx_strategy_t *table = shmemx_strategy_find(names[i]);
    report("strategy call, 4,096 live blocks", "ns", names[i], time_calls(table, 4096));
    report("strategy call, 2^20 live blocks", "ns", names[i], time_calls(table, 1 << 20));
    if (table)
      report("heap in use at the first NULL", "%", names[i], percent_used_when_full(table));
  }
  report("strategy call, 2^20 live blocks", "ns", "one cache miss", time_cache_miss());
  measure_pinned();
  return 0;
}
