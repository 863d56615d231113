/* What Valgrind's memcheck reports on heap blocks, by its own count of errors. The program starts
 * itself again under Valgrind, on all PEs or on the first, as MEMCHECK_PES says. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "make_heap.h"

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>

__attribute__((constructor)) static void restart_under_memcheck(int argc, char **argv) {
  const char *pes = getenv("MEMCHECK_PES");
  const char *rank = getenv("OMPI_COMM_WORLD_RANK");
  if (argc != 2 || !pes || RUNNING_ON_VALGRIND) return;
  if (!strcmp(pes, "first") && rank && strcmp(rank, "0") != 0) return;
  execlp("valgrind", "valgrind", "-q", "--fair-sched=yes", argv[0], argv[1], NULL);
  puts("skipped: there is no valgrind");
  exit(77);
}

static unsigned errors;
static volatile int sink;

#define CHECK_ERRORS(count)                            \
  do {                                                 \
    errors += RUNNING_ON_VALGRIND ? (count) : 0;       \
    CHECK_EQ((unsigned)VALGRIND_COUNT_ERRORS, errors); \
  } while (0)

/* The store is left out elsewhere, where the check of the red zones would end the job. */
#define CHECK_OUT_OF_BOUNDS(byte)                                                 \
  do {                                                                            \
    if (RUNNING_ON_VALGRIND) *(volatile char *)(byte) = *(volatile char *)(byte); \
    CHECK_ERRORS(2);                                                              \
  } while (0)

__attribute__((noinline)) static void branch_on(const volatile char *byte) {
  if (*byte == 77) sink++;
}

/* Only where no other process can store to the block does memcheck know what is undefined. */
#define CHECK_UNDEFINED(byte)      \
  do {                             \
    branch_on(byte);               \
    CHECK_ERRORS(sees_all_stores); \
  } while (0)

static void check_bounds(shmemx_heap_t heap, char *block, size_t size) {
  fill(block, size, 1);
  CHECK(is_filled(block, size, 1));
  CHECK_ERRORS(0);
  CHECK_OUT_OF_BOUNDS(block - 1);
  CHECK_OUT_OF_BOUNDS(block + size);
  if (is_near(right)) CHECK_OUT_OF_BOUNDS((char *)shmem_ptr(block, right) + size);
  shmemx_heap_free(heap, block);
  CHECK_OUT_OF_BOUNDS(block + size / 2);
}

static void check_realloc(shmemx_heap_t heap, bool sees_all_stores) {
  char *block = shmemx_heap_malloc(heap, 100);
  fill(block, 50, 2);
  void *neighbour = NULL;
  size_t old_size = 100;
  const size_t sizes[] = {120, 60, 5000, 50000};
  for (int i = 0; i < 4; old_size = sizes[i++]) {
    char *old = block;
    if (i == 3) neighbour = shmemx_heap_malloc(heap, 5000);
    block = shmemx_heap_realloc(heap, block, sizes[i]);
    CHECK(is_filled(block, 50, 2));
    CHECK_ERRORS(0);
    CHECK_UNDEFINED(block + 50);
    if (sizes[i] > old_size) CHECK_UNDEFINED(block + old_size);
    CHECK_OUT_OF_BOUNDS(block + sizes[i]);
    if (block != old) CHECK_OUT_OF_BOUNDS(old);
  }
  CHECK(!shmemx_heap_realloc(heap, block, 64 * MIB));
  CHECK(is_filled(block, 50, 2));
  check_bounds(heap, block, old_size);
  shmemx_heap_free(heap, neighbour);
}

/* The headers of Open MPI's large messages have undefined bytes. */
static void pass_over_errors_of_mpi(size_t size) {
  if (size > KIB && !is_near(right)) errors = VALGRIND_COUNT_ERRORS;
}

/* The put follows the allocation at once, and both are repeated in the same memory. */
static void check_data_of_other_pes(shmemx_heap_t heap, size_t size) {
  char *source = malloc(size);
  for (uint64_t round = 0; round < 4; round++) {
    char *block = shmemx_heap_malloc(heap, 2 * size);
    fill(source, size, round);
    shmem_putmem(block, source, size, right);
    shmem_barrier_all();
    pass_over_errors_of_mpi(size);
    CHECK(is_filled(block, size, round));
    CHECK_ERRORS(0);
    shmem_barrier_all();
    shmem_getmem(source, block + size, size, right); /* a copy of undefined bytes is no error */
    shmemx_heap_free(heap, block);
    pass_over_errors_of_mpi(size);
    CHECK_ERRORS(0);
  }
  free(source);
}

static void check_release(shmemx_heap_t heap) {
  long *word = shmemx_heap_calloc(heap, 1, sizeof *word);
  if (me != 0) shmemx_heap_release(heap, word);
  shmem_barrier_all();
  if (me == 0) CHECK_EQ(shmem_long_atomic_fetch_inc(word, right), 0);
  if (me == 0) shmemx_heap_release(heap, word);
  shmem_barrier_all();
  shmemx_heap_free(heap, shmemx_heap_malloc(heap, 1));
  CHECK_ERRORS(0);
  CHECK_OUT_OF_BOUNDS((char *)word + 1);
}

static void check_heap(shmemx_heap_t heap, bool sees_all_stores) {
  char *block = shmemx_heap_malloc(heap, 100);
  CHECK_ERRORS(0);
  CHECK_UNDEFINED(block + 99);
  check_bounds(heap, block, 100);
  block = shmemx_heap_calloc(heap, 33, 3);
  CHECK_EQ(block[98], 0);
  check_bounds(heap, block, 99);
  check_bounds(heap, shmemx_heap_align(heap, 1024, 7), 7);
  check_realloc(heap, sees_all_stores);
  check_data_of_other_pes(heap, 20);
  check_data_of_other_pes(heap, 200 * KIB);
  check_release(heap);
  CHECK(shmemx_heap_malloc(heap, 1)); /* a heap may be destroyed with live blocks */
  shmemx_heap_destroy(heap);
  CHECK_ERRORS(0);
}

SCENARIO(blocks_are_known) {
  harness_start();
  errors = VALGRIND_COUNT_ERRORS; /* the launcher's client library has some */
  const char *strategies[] = {"dlmalloc", "pow2bins", "single", "pinned"};
  for (int i = 0; i < 4; i++)
    check_heap(make_heap_with(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, 16 * MIB, strategies[i]),
               i < 3 && (npes == 1 || !is_near(right)));
  shmem_finalize();
}
#else
__attribute__((constructor)) static void skip(void) {
  puts("skipped: this build has no headers of Valgrind");
  exit(77);
}
#endif
