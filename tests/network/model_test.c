/* A seeded random program of puts, gets, atomics and signals, against a model. Each PE has a slice
 * of every arena on both its neighbours, and orders only what OpenSHMEM leaves unordered. Between
 * rounds the arenas lose their pages, so a stale key or registration shows as old data. */
#include <shmemx_device.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "make_heap.h"

enum { SLICE = 1536 << 10, ARENA = 2 * SLICE, POOL = 2 * SLICE, ROUNDS = 3, STEPS = 500 };
enum { HEAP, STATIC, SLAB, DEVICE, MANAGED };
enum { PRIVATE = SLAB }; /* for local buffers */
#ifdef HAS_FAKE_GPU
enum { KINDS = 5 };
#else
enum { KINDS = 3 };
#endif

typedef struct {
  char *remote;
  int pe;
  char bytes[SLICE];
  uint32_t unfenced, incomplete, being_read; /* a bit for each 64 KiB */
} slice_t;

static slice_t *slices; /* by kind and side */
static char *sources[KINDS], *dests[KINDS], *pattern, *scratch;
static char *expected[KINDS];
static size_t used[KINDS]; /* of each pool of dests, since the last quiet */
static uint64_t state;

static size_t below(size_t limit) { return next_random(&state) % limit; }

static bool holds(int kind, const char *bytes, const char *wanted, size_t size) {
  if (kind >= DEVICE) shmem_getmem(scratch, bytes, size, me);
  return memcmp(kind >= DEVICE ? scratch : bytes, wanted, size) == 0;
}

static void fence(void) {
  shmem_fence();
  for (int i = 0; i < 2 * KINDS; i++) slices[i].unfenced = 0;
}

static void quiet(void) {
  shmem_quiet();
  for (int i = 0; i < 2 * KINDS; i++)
    slices[i].unfenced = slices[i].incomplete = slices[i].being_read = 0;
  for (int kind = 0; kind < KINDS; kind++) {
    CHECK(holds(kind, dests[kind], expected[kind], used[kind]));
    used[kind] = 0;
  }
}

static uint32_t bits_of(size_t offset, size_t size) {
  return (2U << ((offset + size - 1) >> 16)) - (1U << (offset >> 16));
}

static void before_write(slice_t *slice, size_t offset, size_t size) {
  if (slice->being_read & bits_of(offset, size)) quiet();
  if (slice->unfenced & bits_of(offset, size)) fence();
}

static void after_write(slice_t *slice, size_t offset, size_t size, bool waits) {
  slice->unfenced |= bits_of(offset, size);
  if (!waits) slice->incomplete |= bits_of(offset, size);
}

/* Gives room for a result, which the next quiet compares with these bytes. */
static char *expect(int kind, const char *bytes, size_t size) {
  if (used[kind] + size + 8 > POOL) quiet();
  size_t at = (used[kind] + 7) / 8 * 8;
  if (kind >= DEVICE)
    shmem_getmem(expected[kind] + used[kind], dests[kind] + used[kind], at - used[kind], me);
  else
    memcpy(expected[kind] + used[kind], dests[kind] + used[kind], at - used[kind]);
  memcpy(expected[kind] + at, bytes, size);
  used[kind] = at + size;
  return dests[kind] + at;
}

static void add_to_model(slice_t *slice, size_t offset, uint64_t value, bool waits) {
  *(uint64_t *)(void *)(slice->bytes + offset) += value;
  after_write(slice, offset, 8, waits);
}

static void put(slice_t *slice, size_t offset, size_t size, bool waits) {
  size_t from = below(POOL - size);
  const char *source = sources[below(KINDS)] + from;
  size_t word = (offset + size - 1) / 8 * 8; /* a signal follows its put, so it may lie in it */
  bool signals = below(4) == 0;
  before_write(slice, offset, size);
  if (signals)
    (waits ? shmem_putmem_signal : shmem_putmem_signal_nbi)(slice->remote + offset, source, size,
                                                            (void *)(slice->remote + word), 5,
                                                            SHMEM_SIGNAL_ADD, slice->pe);
  else
    (waits ? shmem_putmem : shmem_putmem_nbi)(slice->remote + offset, source, size, slice->pe);
  memcpy(slice->bytes + offset, pattern + from, size);
  after_write(slice, offset, size, waits);
  if (signals) add_to_model(slice, word, 5, false);
}

/* The library lets a get see the earlier blocking writes, with no quiet. */
static void get(slice_t *slice, size_t offset, size_t size, bool waits) {
  int kind = (int)below(KINDS);
  if (slice->incomplete & bits_of(offset, size)) quiet();
  char *dest = expect(kind, slice->bytes + offset, size);
  (waits ? shmem_getmem : shmem_getmem_nbi)(dest, slice->remote + offset, size, slice->pe);
  if (waits) CHECK(holds(kind, dest, slice->bytes + offset, size));
  if (!waits) slice->being_read |= bits_of(offset, size);
}

static void add(slice_t *slice, size_t offset, bool waits) {
  uint64_t value = next_random(&state);
  uint64_t *word = (void *)(slice->remote + offset);
  const char *before = slice->bytes + offset;
  before_write(slice, offset, 8);
  if (!waits)
    shmem_uint64_atomic_fetch_add_nbi((void *)expect((int)below(KINDS), before, 8), word, value,
                                      slice->pe);
  else if (below(2))
    CHECK_EQ(shmem_uint64_atomic_fetch_add(word, value, slice->pe), *(uint64_t *)(void *)before);
  else
    shmem_uint64_atomic_add(word, value, slice->pe);
  add_to_model(slice, offset, value, waits);
}

/* Half of the operations start at one of a few places, so that many meet. */
static void take_step(void) {
  slice_t *slice = &slices[below(2 * (size_t)KINDS)];
  size_t size = 1 + below((size_t)SLICE >> below(19));
  size_t offset = below(2) ? below(SLICE - size + 1) : below(3) * 8 % (SLICE - size + 1);
  bool waits = below(2);
  size_t choice = below(32);
  if (choice < 15)
    put(slice, offset, size, waits);
  else if (choice < 25)
    get(slice, offset, size, waits);
  else if (choice < 28)
    add(slice, offset / 8 * 8, waits);
  else
    (choice == 28 ? fence : quiet)();
}

static uint64_t digest_of(const char *slice) {
  uint64_t digest = 0;
  for (size_t at = 0; at < SLICE; at += 8)
    digest = digest * 1000003 + *(const uint64_t *)(const void *)(slice + at);
  return digest;
}

/* Each PE reads its own memory, which a stale key would have missed. */
static void run_round(char *const *arenas, char *slab_base) {
  static uint64_t digests[2 * KINDS];
  static size_t slab_offset;
  slab_offset = (size_t)(arenas[SLAB] - slab_base);
  for (int kind = 0; kind < KINDS; kind++) shmem_putmem(arenas[kind], pattern, ARENA, me);
  shmem_barrier_all();
  for (int i = 0; i < 2 * KINDS; i++) {
    int pe = i % 2 ? left : right;
    char *arena = i / 2 == SLAB ? slab_base + shmem_size_g(&slab_offset, pe) : arenas[i / 2];
    slices[i].remote = arena + (size_t)(i % 2) * SLICE;
    slices[i].pe = pe;
    memcpy(slices[i].bytes, pattern + (size_t)(i % 2) * SLICE, SLICE);
  }
  for (int step = 0; step < STEPS; step++) take_step();
  quiet();
  for (int i = 0; i < 2 * KINDS; i++)
    shmem_uint64_p(&digests[i], digest_of(slices[i].bytes), slices[i].pe);
  shmem_barrier_all();
  for (int i = 0; i < 2 * KINDS; i++) {
    shmem_getmem(scratch, arenas[i / 2] + (size_t)(i % 2) * SLICE, SLICE, me);
    CHECK_EQ(digest_of(scratch), digests[i]);
  }
  shmem_barrier_all();
}

static char *map_pool(void) {
  char *pool = mmap(NULL, POOL, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(pool != MAP_FAILED);
  return pool;
}

static void make_pools(const shmemx_heap_t *heaps) {
  static char static_pools[2][POOL];
  pattern = map_pool();
  scratch = map_pool();
  fill(pattern, POOL, 1);
  CHECK_EQ(mprotect(pattern, POOL, PROT_READ), 0);
  for (int kind = 0; kind < KINDS; kind++) {
    expected[kind] = map_pool();
    sources[kind] = kind == PRIVATE  ? pattern
                    : kind == STATIC ? static_pools[0]
                                     : shmemx_heap_malloc(heaps[kind], POOL);
    dests[kind] = kind == PRIVATE  ? map_pool()
                  : kind == STATIC ? static_pools[1]
                                   : shmemx_heap_malloc(heaps[kind], POOL);
    if (kind != PRIVATE) shmem_putmem(sources[kind], pattern, POOL, me);
  }
}

CASE(random_operations_match_a_model) {
  enum { UNCACHED = 260 << 20 }; /* a heap releases such a block when it is freed */
  static _Alignas(8) char static_arena[ARENA];
  const char *seed = getenv("SEED");
  shmemx_heap_t heaps[KINDS] = {make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, 400 * MIB)};
  for (int kind = DEVICE; kind < KINDS; kind++)
    heaps[kind] = make_heap(SHMEM_TEAM_WORLD,
                            kind == DEVICE ? SHMEMX_MEM_DEVICE : SHMEMX_MEM_MANAGED, 32 * MIB);
  shmemx_slab_t slab;
  CHECK_EQ(shmemx_slab_create_growing(heaps[HEAP], NULL, 0, 64 * MIB, &slab), SHMEMX_SUCCESS);
  slices = calloc(2 * (size_t)KINDS, sizeof *slices);
  CHECK(slices);
  state = (seed ? strtoull(seed, NULL, 10) : 1) * 1000 + (uint64_t)me;
  make_pools(heaps);

  for (int round = 0; round < ROUNDS; round++) {
    char *arenas[KINDS] = {shmemx_heap_malloc(heaps[HEAP], UNCACHED), static_arena,
                           shmemx_slab_malloc(slab, ARENA)};
    for (int kind = DEVICE; kind < KINDS; kind++)
      arenas[kind] = shmemx_heap_malloc(heaps[kind], ARENA);
    CHECK(arenas[HEAP] && arenas[SLAB]);
    run_round(arenas, shmemx_slab_at(slab, 0));
    for (int kind = 0; kind < KINDS; kind++)
      if (heaps[kind]) shmemx_heap_free(heaps[kind], arenas[kind]);
    shmemx_slab_free(slab, arenas[SLAB]);
    CHECK_GT(shmemx_slab_trim(slab, 0), 0);
  }
  shmemx_slab_destroy(slab);
  for (int kind = 0; kind < KINDS; kind++)
    if (heaps[kind]) shmemx_heap_destroy(heaps[kind]);
  free(slices);
}
