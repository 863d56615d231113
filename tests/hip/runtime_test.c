/* What the library makes of HIP's releases and of several GPUs, on the stand-in for HIP. */
#include <slabshmem/abi/job.h>
#include <slabshmem/compat/entry.h>
#include <stdlib.h>

#include "fake_hip.h"
#include "make_heap.h"

#define GIB ((size_t)1 << 30)

static shmemi_job_t kernels_job;
static shmemx_slab_t dev_heap;

static bool keep(shmemi_constant_t which, const void *value, void *stream) {
  (void)stream;
  if (which == SHMEMI_CONSTANT_JOB) kernels_job = *(const shmemi_job_t *)value;
  if (which == SHMEMI_CONSTANT_DEV_SLAB) dev_heap = *(const shmemx_slab_t *)value;
  return true;
}

/* This makes it a program with kernels. */
__attribute__((constructor)) static void listen_as_kernels_do(void) {
  static shmemi_listener_t listener = {SHMEMI_JOB_LAYOUT, keep};
  shmemi_job_listen(&listener);
}

static bool is_set(const char *name, const char *value) {
  const char *given = getenv(name);
  return given && (!value || strcmp(given, value) == 0);
}

static bool wants_grain(const char *name) { return is_set("ROCSHMEM_HEAP_ALLOCATOR_TYPE", name); }

/* The table in docs/gpus.md. */
static bool heaps_grow(void) {
  if (is_set("FAKE_HIP_NO_VMM", NULL) || wants_grain("finegrained")) return false;
  return fake_hip_release() >= (wants_grain("coarsegrained") ? 602
                                : wants_grain("uncached")    ? 702
                                                             : 714);
}

static int gpu_of_pe(int pe) { return pe % fake_hip_gpus(); }

static bool reaches(int pe) {
  if (fake_hip_links_are("pairs")) return gpu_of_pe(pe) / 2 == gpu_of_pe(me) / 2;
  return !fake_hip_links_are("hidden") || gpu_of_pe(pe) == gpu_of_pe(me);
}

CASE(heap_has_its_share_of_its_own_gpu) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 0);
  size_t most_users = (size_t)((npes - 1) / fake_hip_gpus()) + 1;
  CHECK_EQ(shmemx_heap_stat(heap, SHMEMX_STAT_SIZE),
           heaps_grow() ? FAKE_HIP_GPU_BYTES / most_users : GIB);
  char *block = shmemx_heap_malloc(heap, 100 * MIB);
  CHECK_EQ(fake_hip_gpu_of(block + 99 * MIB), gpu_of_pe(me));
  CHECK_EQ(fake_hip_is_coherent(block), !wants_grain("coarsegrained"));
  CHECK_EQ(hipGetLastError(), hipSuccess);
  shmemx_heap_destroy(heap);
}

CASE(peers_in_reach_are_mapped_and_aligned) {
  size_t alignment = heaps_grow() ? 64 * MIB : 2 * MIB;
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 256 * MIB);
  CHECK(shmemx_heap_malloc(heap, 1));
  char *block = shmemx_heap_align(heap, alignment, MIB);
  CHECK(block);
  for (int pe = 0; pe < npes; pe++) {
    char *theirs = shmem_ptr(block, pe);
    CHECK_EQ(theirs ? fake_hip_gpu_of(theirs) : -1, reaches(pe) ? gpu_of_pe(pe) : -1);
    if (heaps_grow() || pe == me) CHECK_EQ((uintptr_t)theirs % alignment, 0U);
  }
  shmemx_heap_destroy(heap);
}

CASE(memory_stays_on_its_gpu_when_the_program_moves_on) {
  int count = 0;
  int own = 0;
  int after = 0;
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 256 * MIB);
  CHECK(hipGetDeviceCount(&count) == hipSuccess && hipGetDevice(&own) == hipSuccess);
  CHECK_EQ(hipSetDevice((own + 1) % count), hipSuccess);
  shmemx_heap_t later = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 8 * MIB);
  long *words = shmemx_heap_calloc(heap, 100 * MIB, 1);
  CHECK_EQ(fake_hip_gpu_of(words + 10 * MIB), gpu_of_pe(me));
  CHECK_EQ(fake_hip_gpu_of(shmemx_heap_malloc(later, 1)), gpu_of_pe(me));
  CHECK_EQ(shmem_long_atomic_fetch_inc(words, right), 0);
  shmemx_heap_destroy(later);
  shmemx_heap_destroy(heap);
  CHECK(hipGetDevice(&after) == hipSuccess && hipSetDevice(own) == hipSuccess);
  CHECK_EQ(after, (own + 1) % count);
}

static shmemi_reach_t reach_of(shmemx_heap_t heap) {
  shmemi_reach_t reach = {0};
  void *base = shmemx_heap_base(heap);
  fake_kernel_enter();
  for (const shmemi_reach_t *entry = kernels_job.heaps; entry->base; entry++)
    if (entry->base == base && entry->size) reach = *entry;
  fake_kernel_leave();
  return reach;
}

/* Where a GPU has no atomics in the word's memory, the word's own GPU must apply them. */
CASE(atomics_cross_only_links_that_have_them) {
  enum { EACH = 50 };
  static int applied, all_applied;
  bool is_pcie = fake_hip_links_are("pcie");
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 8 * MIB);
  long *word = shmemx_heap_calloc(heap, 1, sizeof *word);
  int before = fake_hip_atomics();
  shmem_barrier_all();
  for (int i = 0; i < EACH; i++) shmem_long_atomic_inc(word, 0);
  shmem_barrier_all();
  CHECK_EQ(shmem_long_g(word, 0), (long)EACH * npes);
  applied = fake_hip_atomics() - before;
  shmem_int_sum_reduce(SHMEM_TEAM_WORLD, &all_applied, &applied, 1);
  CHECK_EQ(all_applied, EACH * npes);
  if (me) CHECK_EQ(applied, !is_pcie && reaches(0) ? EACH : 0);
  CHECK(reach_of(heap).size);
  CHECK_EQ(reach_of(heap).leaves_atomics_to_owner, is_pcie);
  if (is_pcie)
    CHECK((uintptr_t)word - (uintptr_t)kernels_job.shortcut.base >= kernels_job.shortcut.size);
  shmemx_heap_destroy(heap);
}

static void set_kernel_waiting(bool waits) {
  shmem_barrier_all();
  atomic_store_explicit(&fake_hip_kernel_waits, waits, memory_order_relaxed);
  shmem_barrier_all();
}

CASE(puts_and_gets_need_no_room_on_the_gpu) {
  static char bytes[40000];
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 8 * MIB);
  char *block = shmemx_heap_malloc(heap, sizeof bytes);
  uint64_t *signal = shmemx_heap_calloc(heap, 1, sizeof *signal);
  set_kernel_waiting(true);
  for (size_t size = 4; size <= sizeof bytes; size *= 10) {
    fill(bytes, size, size + (size_t)me);
    shmem_putmem_signal(block, bytes, size, signal, size, SHMEM_SIGNAL_SET, right);
    shmem_signal_wait_until(signal, SHMEM_CMP_EQ, size);
    shmem_getmem(bytes, block, size, me);
    CHECK(is_filled(bytes, size, size + (size_t)left));
    shmem_barrier_all();
  }
  set_kernel_waiting(false);
  shmemx_heap_destroy(heap);
}

CASE(malloc_and_free_wait_for_no_kernel) {
  bool growth_waits = heaps_grow() && fake_hip_release() < 714;
  for (shmemx_mem_t memory = SHMEMX_MEM_PINNED; memory <= SHMEMX_MEM_DEVICE; memory++) {
    shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, memory, 600 * MIB);
    if (growth_waits) shmemx_heap_free(heap, shmemx_heap_malloc(heap, 500 * MIB));
    set_kernel_waiting(true);
    for (size_t size = 400 * MIB; size; size /= 20) {
      void *block = shmemx_heap_malloc(heap, size);
      CHECK(block);
      shmemx_heap_free(heap, block);
    }
    set_kernel_waiting(false);
    shmemx_heap_destroy(heap);
  }
}

CASE(pinned_heap_has_one_address_for_the_cpu_and_kernels) {
  void *on_gpu = NULL;
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_PINNED, 8 * MIB);
  long *words = shmemx_heap_calloc(heap, 2, sizeof *words);
  CHECK_EQ(hipHostGetDevicePointer(&on_gpu, words, 0), hipSuccess);
  CHECK_EQ(on_gpu, (void *)words);
  CHECK_EQ(shmem_ptr(words, right) == NULL, is_set("FAKE_HIP_NO_SVM", NULL));
  words[0] = me + 1;
  shmemx_long_put_on_stream(&words[1], &words[0], 1, right, NULL);
  shmemx_barrier_all_on_stream(NULL);
  CHECK_EQ(hipStreamSynchronize(NULL), hipSuccess);
  CHECK_EQ(words[1], left + 1);
  shmemx_heap_destroy(heap);
}

CASE(destroyed_heaps_hold_nothing) {
  int before = 0;
  for (int round = 0; round < 2; round++) {
    before = fake_hip_holdings();
    for (shmemx_mem_t memory = SHMEMX_MEM_PINNED; memory <= SHMEMX_MEM_DEVICE; memory++) {
      shmemx_slab_t slab;
      shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, memory, 64 * MIB);
      CHECK_EQ(shmemx_slab_create(heap, NULL, MIB, &slab), 0);
      shmemx_heap_destroy(heap);
    }
  }
  CHECK_EQ(fake_hip_holdings(), before);
}

/* Before 7.14 a mapping waits for kernels, so a slab grows only when the host asks. */
CASE(slabs_grow_as_far_as_the_runtime_allows) {
  shmemx_slab_t slab;
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 512 * MIB);
  CHECK_EQ(shmemx_slab_create(heap, NULL, 0, &slab), 0);
  CHECK_EQ(shmemx_slab_stat(slab, SHMEMX_STAT_SIZE),
           heaps_grow() && fake_hip_release() >= 714 ? 512 * MIB : 256 * MIB);
  shmemx_slab_destroy(slab);

  int holdings = fake_hip_holdings();
  CHECK_EQ(shmemx_slab_create_growing(heap, NULL, 0, 0, &slab),
           heaps_grow() ? 0 : SHMEMX_ERR_UNSUPPORTED);
  for (int round = 0; heaps_grow() && round < 2; round++) {
    long *word = (long *)(slab.base + 39 * MIB);
    CHECK_EQ(shmemx_slab_reserve(slab, 40 * MIB), 0);
    CHECK_EQ(fake_hip_gpu_of(word), gpu_of_pe(me));
    shmem_barrier_all();
    CHECK_EQ(shmem_ptr(word, right) != NULL, reaches(right));
    shmem_long_p(word, me + round, right);
    shmem_barrier_all();
    CHECK_EQ(shmem_long_g(word, me), left + round);
    CHECK_GE(shmemx_slab_trim(slab, 0), 40 * MIB);
  }
  shmemx_slab_destroy(slab);
  CHECK_EQ(fake_hip_holdings(), holdings);
  shmemx_heap_destroy(heap);

  heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_PINNED, 8 * MIB);
  CHECK_EQ(shmemx_slab_create_growing(heap, NULL, 0, 0, &slab), SHMEMX_ERR_UNSUPPORTED);
  shmemx_heap_destroy(heap);
}

CASE(dev_heap_opens_on_every_machine) {
  CHECK_EQ(shmemx_dev_heap_open(64 * MIB), 0);
  CHECK_EQ((size_t)dev_heap.pages << dev_heap.page_shift, 64 * MIB);
  CHECK_EQ(fake_hip_gpu_of(dev_heap.records), gpu_of_pe(me));
  shmemx_dev_heap_close();
  CHECK(!dev_heap.base);
}

static void check_lands_on(int gpu) {
  harness_start();
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 8 * MIB);
  CHECK_EQ(fake_hip_gpu_of(shmemx_heap_malloc(heap, 1)), gpu);
  shmem_finalize();
}

/* In reverse, so that no PE would get its GPU by chance. */
SCENARIO(each_rank_chooses_a_gpu) {
  int gpu = fake_hip_gpus() - 1 - fake_hip_rank();
  CHECK_EQ(hipSetDevice(gpu), hipSuccess);
  check_lands_on(gpu);
}

SCENARIO(all_ranks_choose_the_first_gpu) {
  void *memory;
  CHECK_EQ(hipSetDevice(0), hipSuccess);
  if (fake_hip_release() < 711) CHECK_EQ(hipMalloc(&memory, 1), hipSuccess);
  check_lands_on(0);
}

SCENARIO(rocshmem_heap_is_open_to_the_cpu) {
  shmemi_rocshmem_init(SHMEM_THREAD_SINGLE);
  harness_start();
  CHECK_EQ(fake_hip_gpu_of(shmem_malloc(1)), is_set("FAKE_HIP_LARGE_BAR", NULL) ? 0 : -1);
  CHECK_LE(shmemx_heap_stat(SHMEMX_HEAP_DEFAULT, SHMEMX_STAT_SIZE),
           GIB); /* it is allocated whole */
  shmem_finalize();
  shmem_finalize();
}

/* As where the library is loaded too late to set the variable. */
SCENARIO(small_copies_are_left_to_kernels) {
  unsetenv("GPU_FORCE_BLIT_COPY_SIZE");
  check_lands_on(0);
}
