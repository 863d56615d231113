/* Each of the library's own allocations, mappings, locks and GPU calls fails in turn, on one PE. */
#include <dlfcn.h>
#include <errno.h>
#include <slabshmem/abi/job.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "fake_gpu.h"
#include "make_heap.h"

static _Atomic long system_countdown;

#define FAILS()                                                          \
  (system_countdown > 0 && is_in_library(__builtin_return_address(0)) && \
   --system_countdown == 0 && (errno = ENOMEM))

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

void *malloc(size_t size) { return FAILS() ? NULL : __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return FAILS() ? NULL : __libc_calloc(count, size); }
void *realloc(void *block, size_t size) { return FAILS() ? NULL : __libc_realloc(block, size); }

/* The stand-in GPU's own mappings are no part of the library. */
static bool uses_gpu;

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) {
  return !uses_gpu && FAILS() ? MAP_FAILED : mmap64(address, size, protection, flags, file, offset);
}

int memfd_create(const char *name, unsigned flags) {
  return !uses_gpu && FAILS() ? -1 : NEXT(memfd_create)(name, flags);
}

long syscall(long number, ...) {
  static long (*next)(long number, ...);
  long words[6];
  va_list arguments;
  va_start(arguments, number);
  for (int i = 0; i < 6; i++) words[i] = va_arg(arguments, long);
  va_end(arguments);
  if (!next) next = NEXT(syscall);
  return number == SYS_mlock && FAILS()
             ? -1
             : next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

static _Atomic long *countdown;

static void require_agreement(long outcome) {
  static long own, lowest, highest;
  long left_over = atomic_exchange(countdown, 0);
  own = outcome;
  shmem_long_min_reduce(SHMEM_TEAM_WORLD, &lowest, &own, 1);
  shmem_long_max_reduce(SHMEM_TEAM_WORLD, &highest, &own, 1);
  CHECK(lowest == highest);
  *countdown = left_over;
}

/* A call that fails must fail on all, change nothing, and then succeed. */
#define RETRIED(heap, succeeds)                                            \
  for (int tries = 0;; tries++) {                                          \
    size_t used = shmemx_heap_stat(heap, SHMEMX_STAT_USED);                \
    bool has_succeeded = (succeeds);                                       \
    require_agreement(has_succeeded);                                      \
    if (has_succeeded) break;                                              \
    CHECK(tries == 0 && shmemx_heap_stat(heap, SHMEMX_STAT_USED) == used); \
  }

static void work(shmemx_mem_t memory, const char *strategy) {
  enum { BLOCKS = 70, KEPT = 3000 };
  static char bytes[KEPT];
  shmem_team_t team;
  shmemx_heap_t heap;
  shmemx_slab_t slab;
  char *blocks[BLOCKS];
  char *grown;
  RETRIED(SHMEMX_HEAP_DEFAULT,
          !shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &team));
  RETRIED(SHMEMX_HEAP_DEFAULT, !shmemx_heap_create(team, memory, strategy, 16 * MIB, &heap));
  for (int i = 0; i < BLOCKS; i++)
    RETRIED(heap,
            (blocks[i] = i ? shmemx_heap_malloc(heap, 200) : shmemx_heap_calloc(heap, KEPT, 1)));
  fill(bytes, KEPT, 1);
  shmem_putmem(blocks[0], bytes, KEPT, right);
  for (size_t size = 20 * KIB; size < 40 * KIB; size += 12 * KIB) {
    RETRIED(heap, (grown = shmemx_heap_realloc(heap, blocks[0],
                                               memory == SHMEMX_MEM_DEVICE ? 100 * size : size)));
    blocks[0] = grown;
  }
  RETRIED(heap, !shmemx_slab_create(heap, NULL, 64 * KIB, &slab));
  if (memory != SHMEMX_MEM_MANAGED)
    RETRIED(heap, !shmemx_slab_create_growing(heap, NULL, 64 * KIB, 4 * MIB, &slab));
  require_agreement(blocks[0] - (char *)shmemx_heap_base(heap));
  shmem_getmem(bytes, blocks[0], KEPT, left);
  CHECK(is_filled(bytes, KEPT, 1));

  long left_over = atomic_exchange(countdown, 0);
  shmemx_heap_destroy(heap);
  shmem_team_destroy(team);
  *countdown = left_over;
}

static void fail_each_call(_Atomic long *which, shmemx_mem_t memory, const char *strategy) {
  static long left_over;
  int holdings = 0;
  countdown = which;
  uses_gpu = memory != SHMEMX_MEM_HOST;
  work(memory, strategy);
  holdings = fake_gpu_holdings();
  long nth = 0;
  do {
    *countdown = me == npes - 1 ? nth + 1 : 0;
    work(memory, strategy);
    left_over = atomic_exchange(countdown, 0);
    shmem_long_max_reduce(SHMEM_TEAM_WORLD, &left_over, &left_over, 1);
    CHECK(fake_gpu_holdings() == holdings);
    nth++;
  } while (!left_over);
  CHECK(nth > 2);
}

CASE(system_calls_fail) {
  fail_each_call(&system_countdown, SHMEMX_MEM_HOST, "dlmalloc");
  fail_each_call(&system_countdown, SHMEMX_MEM_HOST, "pow2bins");
  fail_each_call(&system_countdown, SHMEMX_MEM_HOST, "single");
  fail_each_call(&system_countdown, SHMEMX_MEM_PINNED, "pinned");
}

static bool ignore_job(shmemi_constant_t which, const void *value, void *stream) {
  return which || value || stream;
}

CASE(gpu_calls_fail) {
  /* With a listener, other PEs' pinned pages are registered too. */
  static shmemi_listener_t listener = {SHMEMI_JOB_LAYOUT, ignore_job};
  shmemi_job_listen(&listener);
  for (shmemx_mem_t memory = SHMEMX_MEM_PINNED; memory <= SHMEMX_MEM_DEVICE; memory++)
    fail_each_call(&fake_gpu_countdown, memory, NULL);
}

/* The job must end with a message, or get over it. */
SCENARIO(start_up_fails) {
  const char *rank = getenv("OMPI_COMM_WORLD_RANK");
  const char *nth = getenv("NTH");
  if (rank && nth && rank[0] == '1') system_countdown = strtol(nth, NULL, 10);
  harness_start();
  if (atomic_exchange(&system_countdown, 0)) puts("no call was left to fail");
  shmem_finalize();
}
