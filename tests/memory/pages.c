/* What lies under a host heap: huge pages, memory that is kept for reuse, and the core file. */
#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "eventually.h"
#include "make_heap.h"

enum { COLLAPSE = 25, PAGE = 4096, TABLE_BYTES = 32 << 20 };

static atomic_int collapses_before_hold = -1, is_held, memory_questions;

int sysinfo(struct sysinfo *info) {
  memory_questions++;
  return (int)syscall(SYS_sysinfo, info);
}

/* The pause makes a few collapses outlast one step of the background thread. */
static void hold_if_told(void) {
  if (collapses_before_hold < 0) return;
  usleep(2000);
  for (collapses_before_hold--; collapses_before_hold == 0; usleep(1000)) is_held = 1;
}

/* With OLD_KERNEL set, the library meets a kernel that does not know MADV_COLLAPSE. */
int madvise(void *address, size_t size, int advice) {
  if (advice == COLLAPSE && size) hold_if_told();
  if (advice != COLLAPSE || !getenv("OLD_KERNEL"))
    return (int)syscall(SYS_madvise, address, size, advice);
  errno = EINVAL;
  return -1;
}

typedef struct {
  size_t resident, huge, dumped, mappings;
} mapped_t;

/* The kernel's own account of the mappings that overlap a range. */
static mapped_t account_of(const void *start, size_t size) {
  mapped_t sum = {0};
  char line[512];
  size_t overlapping = 0;
  uintptr_t last_end = 0;
  FILE *smaps = fopen("/proc/self/smaps", "r");
  CHECK(smaps);
  while (fgets(line, sizeof line, smaps)) {
    char *rest;
    uintptr_t first = strtoul(line, &rest, 16);
    if (*rest == '-') {
      uintptr_t end = strtoul(rest + 1, NULL, 16);
      /* Mappings that have merged during the reading would count twice. A rewind could replay
       * the same text from the buffer for ever. */
      if (first < last_end) {
        CHECK(freopen("/proc/self/smaps", "r", smaps));
        sum = (mapped_t){0};
        last_end = overlapping = 0;
        continue;
      }
      last_end = end;
      overlapping = first < (uintptr_t)start + size && end > (uintptr_t)start ? end - first : 0;
      sum.mappings += overlapping != 0;
    }
    if (!overlapping) continue;
    if (!strncmp(line, "Rss:", 4)) sum.resident += strtoul(line + 4, NULL, 10) * KIB;
    if (!strncmp(line, "ShmemPmdMapped:", 15)) sum.huge += strtoul(line + 15, NULL, 10) * KIB;
    if (!strncmp(line, "VmFlags:", 8) && !strstr(line, " dd")) sum.dumped += overlapping;
  }
  fclose(smaps);
  return sum;
}

/* Skips the test unless a fault gives shared memory small pages, and a collapse gives it huge ones.
 */
static void start_on_a_default_system(void) {
  harness_start();
  int file = memfd_create("probe", 0);
  char *space = mmap(NULL, 4 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(file >= 0 && space != MAP_FAILED && !ftruncate(file, 2 * MIB));
  char *probe = mmap(space + -(uintptr_t)space % (2 * MIB), 2 * MIB, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_FIXED, file, 0);
  madvise(probe, 2 * MIB, MADV_HUGEPAGE);
  *probe = 1;
  if (account_of(probe, 1).resident != PAGE || syscall(SYS_madvise, probe, 2 * MIB, COLLAPSE) != 0)
    harness_skip("this system does not treat huge pages in the default way");
  munmap(space, 4 * MIB);
  close(file);
}

#define CHECK_SOON(condition) CHECK_WITHIN(60, condition)

static size_t huge_bytes_after_reading(const volatile char *table) {
  for (size_t at = 0; at < TABLE_BYTES; at += MIB) (void)table[at];
  return account_of((const char *)table, TABLE_BYTES).huge;
}

/* Only the left neighbour touches the table, and it goes on adding while the pages are replaced. */
static void check_table_gets_huge_pages(long *table) {
  enum { STEP = PAGE / sizeof(long), WORDS = TABLE_BYTES / sizeof(long), ROUNDS = 20 };
  for (int round = 0; round < ROUNDS; round++)
    for (size_t i = 0; i < WORDS; i += STEP) shmem_long_atomic_inc(table + i, right);
  shmem_barrier_all();
  CHECK_SOON(huge_bytes_after_reading((char *)table) >= TABLE_BYTES - 2 * MIB);
  CHECK_SOON(huge_bytes_after_reading(shmem_ptr(table, right)) >= TABLE_BYTES - 2 * MIB);
  for (size_t i = 0; i < WORDS; i++) CHECK_EQ(table[i], i % STEP ? 0 : ROUNDS);
  shmem_barrier_all();
}

SCENARIO(dense_tables_get_huge_pages) {
  static long static_table[TABLE_BYTES / sizeof(long)];
  start_on_a_default_system();
  check_table_gets_huge_pages(shmem_calloc(TABLE_BYTES, 1));
  check_table_gets_huge_pages(static_table);
  shmem_finalize();
}

/* The library has long stopped looking at this heap by the time that it is touched. */
SCENARIO(heap_that_was_idle_gets_huge_pages) {
  start_on_a_default_system();
  char *table = shmem_malloc(TABLE_BYTES);
  for (int i = 0; i < 300; i++)
    CHECK(shmemx_heap_malloc(make_heap(SHMEMX_TEAM_SELF, SHMEMX_MEM_HOST, 16 * MIB), 10 * MIB));
  sleep(1);
  memset(table, 1, TABLE_BYTES);
  CHECK_SOON(huge_bytes_after_reading(table) >= TABLE_BYTES - 2 * MIB);
  shmem_finalize();
}

/* Each heap that watched itself would ask the system ten times a second. */
SCENARIO(idle_heaps_share_one_watch) {
  enum { HEAPS = 300 };
  start_on_a_default_system();
  for (int i = 0; i < HEAPS; i++)
    CHECK(shmemx_heap_malloc(make_heap(SHMEMX_TEAM_SELF, SHMEMX_MEM_HOST, 16 * MIB), 10 * MIB));
  CHECK_SOON(memory_questions > 0);
  int before = memory_questions;
  time_t start = time(NULL);
  sleep(1);
  int questions = memory_questions - before;
  CHECK_LE(questions, 20 * (time(NULL) - start + 1));
  shmem_finalize();
}

/* After a few huge pages the background thread is held, with most of its work still to do. */
SCENARIO(barrier_does_not_wait_for_huge_pages) {
  const size_t size = 256 * MIB;
  start_on_a_default_system();
  char *block = shmem_malloc(size);
  collapses_before_hold = 3;
  for (size_t at = 0; at < size; at += PAGE) block[at] = 1;
  CHECK_SOON(is_held);
  alarm(60);
  shmem_barrier_all();
  shmem_sync_all();
  CHECK_LT(account_of(block, size).huge, size);
  collapses_before_hold = -1;
  shmem_finalize();
}

SCENARIO(large_pinned_blocks_get_huge_pages_at_once) {
  start_on_a_default_system();
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_PINNED, 16 * MIB);
  size_t locked = process_figure("VmLck");
  char *block = shmemx_heap_malloc(heap, 5 * MIB);
  if (!block) harness_skip("ulimit -l is too low");
  CHECK_EQ(account_of(block, 5 * MIB).huge, 4 * MIB);
  CHECK_EQ(process_figure("VmLck") - locked, 5 * MIB);
  fill(block, 5 * MIB, 1);
  CHECK_EQ(shmemx_heap_realloc(heap, block, 3 * MIB), (void *)block);
  CHECK(is_filled(block, 3 * MIB, 1));
  CHECK_EQ(process_figure("VmLck") - locked, 3 * MIB);
  shmemx_heap_free(heap, block);
  CHECK_EQ(account_of(block, 5 * MIB).resident, 0U);
  CHECK_EQ(shmemx_heap_calloc(heap, 5 * MIB, 1), (void *)block);
  CHECK_EQ(block[3 * MIB + 1], 0);
  CHECK_EQ(account_of(block, 5 * MIB).huge, 4 * MIB);
  shmem_finalize();
}

/* The library works ahead of a program that fills a block in order, but not far. */
SCENARIO(block_filled_in_part_stays_near_that_size) {
  start_on_a_default_system();
  char *block = shmem_malloc(512 * MIB);
  memset(block, 1, 64 * MIB);
  CHECK_SOON(account_of(block, 512 * MIB).huge >= 64 * MIB);
  usleep(100000);
  CHECK_LE(account_of(block, 512 * MIB).resident, 80 * MIB);
  shmem_finalize();
}

/* Whether the kernel lets a child of this process mount a tmpfs, in namespaces of its own if need
 * be. */
static bool may_mount(void) {
  int status = 1;
  if (fork() == 0)
    _exit(syscall(SYS_fsopen, "tmpfs", 0) < 0 &&
          (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0 || syscall(SYS_fsopen, "tmpfs", 0) < 0));
  wait(&status);
  return status == 0;
}

/* Fills extents in order, and returns how many the first touch has made wholly resident. In small
 * pages it pauses in each, so that the library sees a fill under way however busy the machine is.
 */
static size_t fill_in_order(char *start, size_t size) {
  size_t brought_in = 0;
  for (char *extent = start; extent < start + size; extent += 2 * MIB) {
    unsigned char before;
    unsigned char after;
    CHECK(!mincore(extent + 2 * MIB - PAGE, PAGE, &before));
    memset(extent, 1, 128 * KIB);
    CHECK(!mincore(extent + 2 * MIB - PAGE, PAGE, &after));
    if (after & ~before & 1)
      brought_in++;
    else
      usleep(20000);
    memset(extent, 1, 2 * MIB);
  }
  return brought_in;
}

static void check_fill_brings_in_huge_pages(void) {
  const size_t size = 256 * MIB;
  if (!may_mount()) harness_skip("this user can mount no tmpfs");
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, size);
  CHECK(waitpid(-1, NULL, WNOHANG | __WALL) < 0);
  char *block = shmemx_heap_malloc(heap, size);
  if (me == 0) CHECK_LT(0U, fill_in_order(block, size));
  shmem_barrier_all();
  const volatile char *first = shmem_ptr(block, 0);
  for (size_t at = 0; at < size; at += PAGE) CHECK_EQ(first[at], 1);
  if (me == 0) CHECK_SOON(account_of(block, size).huge == size);
  shmem_finalize();
}

SCENARIO(fill_brings_in_huge_pages) {
  start_on_a_default_system();
  check_fill_brings_in_huge_pages();
}

/* The default heap is too small to make the mount while the process still has its privileges. */
SCENARIO(ordinary_user_gets_huge_faults) {
  enum { NOBODY = 65534 };
  setenv("ROCSHMEM_HEAP_SIZE", "1M", 1);
  start_on_a_default_system();
  if (geteuid() != 0 || setgid(NOBODY) != 0 || setuid(NOBODY) != 0) harness_skip("it needs root");
  prctl(PR_SET_DUMPABLE, 1);
  check_fill_brings_in_huge_pages();
}

/* Neither a sparse end of a block nor a sparse block in the same place inherits the huge pages. */
SCENARIO(sparse_use_after_a_fill_stays_small) {
  const size_t size = 512 * MIB;
  const size_t filled = 32 * MIB;
  start_on_a_default_system();
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, size);
  char *block = shmemx_heap_malloc(heap, size);
  fill_in_order(block, filled);
  for (size_t at = filled; at < size; at += 2 * MIB, usleep(1000)) block[at] = 1;
  CHECK_SOON(account_of(block, size).huge >= filled);
  CHECK_LE(account_of(block, size).resident, 2 * filled + 2 * MIB);
  shmemx_heap_free(heap, block);
  CHECK_EQ(shmemx_heap_malloc(heap, size), (void *)block);
  for (size_t at = 0; at < size; at += 2 * MIB) block[at] = 1;
  for (size_t at = PAGE; at < size; at += 2 * MIB) shmem_char_p(block + at, 1, right);
  shmem_barrier_all();
  CHECK_LE(account_of(block, size).resident, 2 * MIB);
  shmem_finalize();
}

/* The dense table lies above the block, so once it is done the library has looked at the block. */
SCENARIO(sparse_block_stays_small) {
  const size_t size = 200 * MIB;
  start_on_a_default_system();
  for (int round = 0; round < 2; round++) {
    char *block = shmem_calloc(size, 1);
    char *table = shmem_malloc(TABLE_BYTES);
    for (size_t at = 0; at < size; at += 64 * KIB) {
      CHECK_EQ(block[at], 0);
      block[at] = 1;
    }
    memset(table, 1, TABLE_BYTES);
    CHECK_SOON(huge_bytes_after_reading(table) >= TABLE_BYTES - 2 * MIB);
    CHECK_LE(account_of(block, size).resident, size / 16 + TABLE_BYTES + 4 * MIB);
    shmem_free(block);
    shmem_free(table);
  }
  shmem_finalize();
}

SCENARIO(calloc_clears_dense_and_sparse_memory) {
  const size_t size = 21 * MIB;
  harness_start();
  CHECK(shmem_malloc(MIB / 3));
  char *block = shmem_malloc(size);
  for (size_t at = 0; at < size; at += at / (3 * MIB) % 2 ? 100 * KIB : 1000) block[at] = 1;
  block[size - 1] = 1;
  shmem_free(block);
  CHECK_EQ(shmem_calloc(size, 1), (void *)block);
  CHECK_EQ(memchr(block, 1, size), NULL);
  shmem_finalize();
}

/* Each free comes while the library is still collapsing the block. */
SCENARIO(freed_memory_is_not_brought_back) {
  const size_t size = 512 * MIB;
  start_on_a_default_system();
  for (int round = 0; round < 8; round++) {
    shmemx_heap_t heap = make_heap(SHMEMX_TEAM_SELF, SHMEMX_MEM_HOST, size);
    char *block = shmemx_heap_malloc(heap, size);
    memset(block, 1, (size_t)(8 + 4 * round) * MIB);
    shmemx_heap_free(heap, block);
    usleep(20000);
    CHECK_EQ(account_of(block, size).resident, 0U);
    shmemx_heap_destroy(heap);
  }
  shmem_finalize();
}

SCENARIO(print_huge_pages) {
  start_on_a_default_system();
  char *table = shmem_malloc(TABLE_BYTES);
  printf("untouched: %zu MiB\n", account_of(table, TABLE_BYTES).huge / MIB);
  memset(table, 1, TABLE_BYTES);
  usleep(100000);
  printf("touched: %zu MiB\n", huge_bytes_after_reading(table) / MIB);
  shmem_finalize();
}

static size_t committed(shmemx_heap_t heap) {
  return shmemx_heap_stat(heap, SHMEMX_STAT_COMMITTED);
}

static void use_blocks(shmemx_heap_t heap, size_t size, int count) {
  char *blocks[8];
  for (int i = 0; i < count; i++) {
    blocks[i] = shmemx_heap_malloc(heap, size);
    CHECK(blocks[i]);
    blocks[i][size - 1] = 1;
  }
  for (int i = 0; i < count; i++) shmemx_heap_free(heap, blocks[i]);
}

SCENARIO(memory_asked_for_again_is_kept_for_a_while) {
  harness_start();
  shmemx_heap_t one = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, 1024 * MIB);
  shmemx_heap_t many = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, 1024 * MIB);
  use_blocks(one, 300 * MIB, 1);
  CHECK_EQ(committed(one), 0U);
  use_blocks(one, 300 * MIB, 1);
  CHECK_EQ(committed(one), 300 * MIB);
  use_blocks(many, 50 * MIB, 8);
  CHECK_LE(committed(many), 256 * MIB);
  use_blocks(many, 50 * MIB, 8);
  CHECK_EQ(committed(many), 400 * MIB);
  CHECK_SOON(!committed(one) && committed(many) <= 256 * MIB);
  CHECK_EQ(account_of(shmemx_heap_base(one), 1024 * MIB).resident, 0U);
  shmem_finalize();
}

static void write_number(const char *path, size_t number) {
  FILE *file = fopen(path, "w");
  CHECK(file);
  fprintf(file, "%zu\n", number);
  fclose(file);
}

/* It runs under cgroup files of the test's own, with a limit of 1 GiB. */
SCENARIO(short_memory_is_not_kept_or_filled) {
  start_on_a_default_system();
  use_blocks(SHMEMX_HEAP_DEFAULT, 300 * MIB, 1);
  use_blocks(SHMEMX_HEAP_DEFAULT, 300 * MIB, 1);
  CHECK_EQ(committed(SHMEMX_HEAP_DEFAULT), 300 * MIB);
  write_number("/sys/fs/cgroup/memory.current", 1000 * MIB);
  write_number("/sys/fs/cgroup/memory/memory.usage_in_bytes", 1000 * MIB);
  /* The block is never idle for long, so only the shortage can make the heap give it back. */
  CHECK_SOON(!committed(SHMEMX_HEAP_DEFAULT) ||
             (use_blocks(SHMEMX_HEAP_DEFAULT, 300 * MIB, 1), false));

  char *half_used = shmem_malloc((size_t)2 * TABLE_BYTES);
  for (size_t at = 0; at < TABLE_BYTES; at += (size_t)2 * PAGE) half_used[at] = 1;
  memset(half_used + TABLE_BYTES, 1, TABLE_BYTES);
  CHECK_SOON(huge_bytes_after_reading(half_used + TABLE_BYTES) >= TABLE_BYTES);
  CHECK_EQ(account_of(half_used, TABLE_BYTES).resident, (size_t)TABLE_BYTES / 2 * 3);
  shmem_finalize();
}

SCENARIO(only_own_committed_memory_is_dumped) {
  const size_t size = 1000 * MIB;
  const char *strategies[] = {"dlmalloc", "pow2bins", "single", "pinned"};
  harness_start();
  for (int i = 0; i < 4; i++) {
    shmemx_heap_t heap = make_heap_with(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, size, strategies[i]);
    char *base = shmemx_heap_base(heap);
    CHECK(account_of(shmemx_heap_malloc(heap, 100), 1).dumped);
    if (i < 3) shmemx_heap_free(heap, shmemx_heap_malloc(heap, 300 * MIB));
    CHECK_EQ(account_of(base, size).dumped, committed(heap));
    CHECK_LE(committed(heap), 2 * MIB);
    CHECK_EQ(account_of(shmem_ptr(base, right), size).dumped, 0U);
    shmemx_heap_destroy(heap);
  }
  shmem_finalize();
}

SCENARIO(scattered_blocks_take_few_mappings) {
  enum { COUNT = 400 };
  const size_t size = 4 * MIB * COUNT;
  void *blocks[COUNT];
  harness_start();
  shmemx_heap_t heap = make_heap_with(SHMEMX_TEAM_SELF, SHMEMX_MEM_HOST, size, "single");
  for (int i = 0; i < COUNT; i++) blocks[i] = shmemx_heap_align(heap, 4 * MIB, 1);
  CHECK_LE(account_of(blocks[0], size).mappings, 512U);
  for (int i = 0; i < COUNT; i += 21) CHECK(account_of(blocks[i], 1).dumped);
  for (int i = 0; i < COUNT; i++) shmemx_heap_free(heap, blocks[COUNT - 1 - i]);
  CHECK_EQ(account_of(blocks[0], size).dumped, committed(heap));
  shmem_finalize();
}

/* The text is put together in the heap, and is nowhere else in the process. */
SCENARIO(abort_with_text_in_the_heap) {
  harness_start();
  volatile char *text = shmem_malloc(26);
  for (int i = 0; i < 26; i++) text[i] = (char)(i % 2 ? 'z' - i : 'A' + i);
  abort();
}
