#include "memory/slab/records.h"

#include <slabshmem/slab/mspace.h>
#include <slabshmem/slab/page_set.h>
#include <slabshmem/slab/size_classes.h>
#include <string.h>

#include "gpu/own_gpu.h"
#include "gpu/runtime/gpu.h"

enum {
  POW2_PAGES_WANTED = 4096,
  FINE_PAGES_WANTED = 32768, /* its many classes each hold some pages that are partly empty */
  USUAL_PAGE_SHIFT = 16,
  PAGES_PER_CURSOR = 128,
  MOST_CURSORS = 2048,
  USUAL_CHUNKS = 1 << 18,
  BYTES_PER_CHUNK = 1024 /* in slabs too large for USUAL_CHUNKS */
};

shmemx_slab_t slab_plan(int strategy, size_t size) {
  bool is_fine = strategy == SHMEMI_SLAB_FINEBINS;
  size_t pages = is_fine ? FINE_PAGES_WANTED : POW2_PAGES_WANTED;
  uint64_t shift = shmemi_min(shmemi_highest_bit(size / pages | 1), USUAL_PAGE_SHIFT);
  shift = shmemi_max(shift, SHMEMI_LEAST_PAGE_SHIFT);
  while ((size - 1) >> shift >= SHMEMI_MOST_PAGES) shift++;

  shmemx_slab_t slab = {.strategy = (uint8_t)strategy, .page_shift = (uint8_t)shift};
  slab.pages = (uint32_t)((size - 1) >> shift) + 1;
  if (!is_fine && strategy != SHMEMI_SLAB_POW2BINS) return slab;

  slab.class_bits = is_fine ? SHMEMI_FINE_CLASS_BITS : 0;
  slab.classes = (uint8_t)(shmemi_class_for(slab, shmemi_largest_slot(slab)) + 1);
  SHMEMI_ASSERT(slab.classes <= SHMEMI_MOST_CLASSES);
  uint64_t cursors = shmemi_min(slab.pages / PAGES_PER_CURSOR, MOST_CURSORS);
  slab.cursor_mask = (uint16_t)shmemi_low_bits(shmemi_highest_bit(cursors | 1));
  uint32_t words = SHMEMI_SET_LEAVES + (slab.pages + 63) / 64;
  slab.set_words =
      (uint16_t)(shmemi_round_up(words, 16) + shmemi_round_up(slab.cursor_mask + 1, 16));
  return slab;
}

/* A dlmalloc slab has a record for each block and each gap. */
static uint32_t chunk_capacity(shmemx_slab_t slab) {
  uint64_t size = shmemi_slab_size(slab);
  uint64_t chunks = shmemi_max(USUAL_CHUNKS, shmemi_min(size / BYTES_PER_CHUNK, 1U << 28));
  return (uint32_t)shmemi_min(size >> SHMEMI_SLOT_SHIFT, chunks) + SHMEMI_MSPACE_TOP + 1 +
         SHMEMI_MSPACE_RECORDS_PER_CALL;
}

static unsigned bucket_bits(shmemx_slab_t slab) { return shmemi_highest_bit(chunk_capacity(slab)); }

static size_t sets_size(shmemx_slab_t slab) {
  return (size_t)shmemi_set_count(slab) * slab.set_words * sizeof(uint64_t);
}

static size_t map_size(shmemx_slab_t slab) {
  return slab.access & SHMEMI_SLAB_CHECKED ? shmemi_map_words(slab) * sizeof(uint64_t) : 0;
}

size_t slab_head_offset(shmemx_slab_t slab) {
  return shmemi_round_up(SHMEMI_MAPS * map_size(slab) + sets_size(slab), sizeof(shmemi_line_t));
}

size_t slab_records_size(shmemx_slab_t slab) {
  size_t head = sizeof(shmemi_slab_head_t);
  if (slab.strategy == SHMEMI_SLAB_SINGLE) return head;
  if (slab.strategy == SHMEMI_SLAB_DLMALLOC)
    return head + sizeof(shmemi_slab_mspace_t) + chunk_capacity(slab) * sizeof(shmemi_chunk_t) +
           (sizeof(uint32_t) << bucket_bits(slab));
  size_t bitmaps = (size_t)2 * slab.pages << (slab.page_shift - SHMEMI_LEAST_PAGE_SHIFT);
  return head + bitmaps * sizeof(uint64_t);
}

static bool is_on_gpu(shmemx_slab_t slab) { return !(slab.access & SHMEMI_SLAB_FOR_CPU); }

int slab_copy(shmemx_slab_t slab, void *dest, const void *source, size_t size) {
  if (!is_on_gpu(slab)) {
    memcpy(dest, source, size);
    return SHMEMX_SUCCESS;
  }
  int status = gpu_copy(&own_gpu, dest, source, size, NULL);
  return status ? status : gpu_stream_wait(&own_gpu, NULL);
}

static int reset_vacant_set(shmemx_slab_t slab) {
  uint64_t set[SHMEMI_SET_LEAVES + SHMEMI_MOST_PAGES / 64] = {0};
  for (uint32_t leaf = 0; leaf * 64 < slab.pages; leaf++) {
    set[0] |= shmemi_bit(leaf / 64);
    set[SHMEMI_SET_MIDDLE + leaf / 64] |= shmemi_bit(leaf % 64);
    set[SHMEMI_SET_LEAVES + leaf] = shmemi_run_bits(leaf * 64, slab.pages);
  }
  return slab_copy(slab, shmemi_set_word(slab, SHMEMI_SET_VACANT, 0), set,
                   (SHMEMI_SET_LEAVES + (slab.pages + 63) / 64) * sizeof *set);
}

static int reset_mspace(shmemx_slab_t slab) {
  struct {
    shmemi_slab_mspace_t heap;
    shmemi_chunk_t chunks[SHMEMI_MSPACE_TOP + 1];
  } image = {0};
  shmemi_mspace_t *space = &image.heap.space;
  space->chunks = (shmemi_chunk_t *)(shmemi_slab_mspace(slab) + 1);
  space->capacity = chunk_capacity(slab);
  space->buckets = (uint32_t *)(space->chunks + space->capacity);
  space->bucket_bits = bucket_bits(slab);
  shmemi_mspace_init(space, &image.chunks[SHMEMI_MSPACE_TOP],
                     shmemi_slab_size(slab) >> SHMEMI_SLOT_SHIFT);
  return slab_copy(slab, shmemi_slab_mspace(slab), &image, sizeof image);
}

int slab_await_kernels(shmemx_slab_t slab) {
  return slab.access & SHMEMI_SLAB_FOR_GPU ? gpu_stream_wait(&own_gpu, NULL) : SHMEMX_SUCCESS;
}

static int zero(shmemx_slab_t slab, void *start, size_t size) {
  if (is_on_gpu(slab)) return gpu_zero(&own_gpu, start, size, NULL);
  memset(start, 0, size);
  return SHMEMX_SUCCESS;
}

/* The counts stay, and so does the map of freed memory, which still holds its pattern. */
static int clear(shmemx_slab_t slab) {
  int status = slab_await_kernels(slab);
  size_t before = SHMEMI_MAP_FREED * map_size(slab) + sets_size(slab);
  if (!status && before) status = zero(slab, (char *)slab.records - before, before);
  if (status) return status;
  return zero(slab, &shmemi_slab_head(slab)->counts + 1,
              slab_records_size(slab) - sizeof(shmemi_slab_counts_t));
}

int slab_reset(shmemx_slab_t slab, bool is_zero) {
  int status = is_zero ? SHMEMX_SUCCESS : clear(slab);
  if (status) return status;
  if (slab.classes) return reset_vacant_set(slab);
  return slab.strategy == SHMEMI_SLAB_DLMALLOC ? reset_mspace(slab) : slab_await_kernels(slab);
}
