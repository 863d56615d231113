#include "memory/slab/records.h"

#include <string.h>

#include "copy/service.h"
#include "gpu/own_gpu.h"
#include "gpu/runtime/gpu.h"

enum {
  POW2_PAGES_WANTED = 4096,
  FINE_PAGES_WANTED = 32768, /* its many classes each hold some pages that are partly empty */
  PAGES_PER_CURSOR = 128,
  MOST_CURSORS = 2048,
  USUAL_CHUNKS = 1 << 18,
  BYTES_PER_CHUNK = 1024 /* in slabs too large for USUAL_CHUNKS */
};

shmemx_slab_t slab_plan(int strategy, size_t size) {
  bool is_fine = strategy == SHMEMI_SLAB_FINEBINS;
  size_t pages = is_fine ? FINE_PAGES_WANTED : POW2_PAGES_WANTED;
  uint64_t shift = shmemi_min(shmemi_highest_bit(size / pages | 1), SHMEMI_MOST_PAGE_SHIFT);
  shift = shmemi_max(shift, SHMEMI_LEAST_PAGE_SHIFT);

  shmemx_slab_t slab = {.strategy = (uint8_t)strategy, .page_shift = (uint32_t)shift};
  slab.pages = (uint32_t)((size - 1) >> shift) + 1;
  if (!is_fine && strategy != SHMEMI_SLAB_POW2BINS) return slab;

  slab.class_bits = is_fine ? SHMEMI_FINE_CLASS_BITS : 0;
  slab.classes = shmemi_class_for(slab, shmemi_largest_slot(slab)) + 1;
  SHMEMI_ASSERT(slab.classes <= SHMEMI_MOST_CLASSES);
  uint64_t cursors = shmemi_min(slab.pages / PAGES_PER_CURSOR, MOST_CURSORS);
  slab.cursor_mask = (uint32_t)shmemi_low_bits(shmemi_highest_bit(cursors | 1));
  slab.set_words = SHMEMI_SET_MIDDLE + (uint32_t)shmemi_round_up((slab.pages + 4095) / 4096, 16);
  return slab;
}

/* A dlmalloc slab has a record for each block and each gap. */
static uint32_t chunk_capacity(shmemx_slab_t slab) {
  uint64_t size = shmemi_slab_size(slab);
  uint64_t chunks = shmemi_max(USUAL_CHUNKS, shmemi_min(size / BYTES_PER_CHUNK, 1U << 28));
  return (uint32_t)shmemi_min(size >> SHMEMI_SLOT_SHIFT, chunks) + SHMEMI_MSPACE_TOP + 1 +
         SHMEMI_MSPACE_RECORDS_PER_CALL;
}

/* For so many pages. */
static size_t maps_size(shmemx_slab_t slab, size_t pages) {
  return shmemi_is_checked(slab)
             ? SHMEMI_MAPS * sizeof(uint64_t) * pages << (slab.page_shift - SHMEMI_LEAST_PAGE_SHIFT)
             : 0;
}

size_t slab_head_offset(shmemx_slab_t slab) {
  size_t size = slab.classes
                    ? shmemi_set_distance(slab, shmemi_set_count(slab) - 1) * sizeof(uint64_t)
                    : maps_size(slab, slab.pages);
  return shmemi_round_up(size, sizeof(shmemi_line_t));
}

shmemx_span_t slab_records_of_leaf(shmemx_slab_t slab, int array) {
  size_t slot_words = (size_t)64 << shmemi_slot_word_shift(slab);
  const size_t starts[] = {SHMEMI_SET_LEAVES, SHMEMI_SLOT_BITS, SHMEMI_SLOT_BITS + slot_words};
  const size_t sizes[] = {shmemi_set_count(slab) * sizeof(uint64_t), slot_words * sizeof(uint64_t),
                          maps_size(slab, 64)};
  return (shmemx_span_t){slab_head_offset(slab) + sizeof(shmemi_slab_head_t) +
                             starts[array] * shmemi_leaves(slab) * sizeof(uint64_t),
                         sizes[array]};
}

size_t slab_records_size(shmemx_slab_t slab) {
  size_t head = sizeof(shmemi_slab_head_t);
  if (slab.strategy == SHMEMI_SLAB_SINGLE) return head;
  if (slab.strategy == SHMEMI_SLAB_DLMALLOC)
    return head + sizeof(shmemi_slab_mspace_t) + chunk_capacity(slab) * sizeof(shmemi_chunk_t) +
           (sizeof(uint32_t) << shmemi_highest_bit(chunk_capacity(slab)));
  shmemx_span_t last = slab_records_of_leaf(slab, SLAB_GROWING_ARRAYS - 1);
  return last.offset + last.size * shmemi_leaves(slab) - slab_head_offset(slab);
}

shmemi_upkeep_t slab_reset_task(shmemx_slab_t slab) {
  return (shmemi_upkeep_t){slab, SHMEMI_UPKEEP_RESET, .chunks = chunk_capacity(slab)};
}

static bool is_on_gpu(shmemx_slab_t slab) { return !(slab.access & SHMEMI_SLAB_FOR_CPU); }

int slab_await_kernels(shmemx_slab_t slab) {
  return slab.access & SHMEMI_SLAB_FOR_GPU && !gpu_stream_is_captured(&own_gpu, NULL)
             ? gpu_stream_wait(&own_gpu, NULL)
             : SHMEMX_SUCCESS;
}

int slab_copy(shmemx_slab_t slab, void *dest, const void *source, size_t size) {
  if (is_on_gpu(slab)) return copy_now(dest, source, size);
  memcpy(dest, source, size);
  return SHMEMX_SUCCESS;
}

int slab_upkeep_on_stream(shmemi_upkeep_t task, void *stream) {
  enum { MOST_BLOCKS = 1024 };
  unsigned blocks = task.kind == SHMEMI_UPKEEP_RESET
                        ? gpu_blocks_for(slab_records_size(task.slab), MOST_BLOCKS)
                        : 1;
  return gpu_launch(&own_gpu, GPU_SLAB_UPKEEP, blocks, GPU_WORK_THREADS, &task, stream);
}

int slab_upkeep(shmemi_upkeep_t task) {
  if (!is_on_gpu(task.slab)) {
    shmemi_upkeep(task, (shmemi_workers_t){0, 1});
    return SHMEMX_SUCCESS;
  }
  int status = slab_upkeep_on_stream(task, own_gpu.stream);
  return status ? status : gpu_stream_wait(&own_gpu, own_gpu.stream);
}
