#include "memory/slab/records.h"

#include <slabshmem/slab/slots.h>
#include <string.h>

#include "base/config.h"
#include "base/log.h"
#include "base/os.h"
#include "gpu/own_gpu.h"
#include "gpu/runtime/gpu.h"
#include "report/report.h"

enum {
  PAGES_WANTED = 4096,
  USUAL_PAGE_SHIFT = 16,
  PAGES_PER_CURSOR = 128, /* so that partly filled pages hold under 1% of a slab for each order */
  MOST_CURSORS = 2048,
  USUAL_CHUNKS = 1 << 18,
  BYTES_PER_CHUNK = 1024 /* in slabs too large for USUAL_CHUNKS */
};

shmemx_slab_t slab_plan(int strategy, size_t size) {
  uint64_t shift = shmemi_min(shmemi_highest_bit(size / PAGES_WANTED | 1), USUAL_PAGE_SHIFT);
  shift = shmemi_max(shift, SHMEMI_LEAST_PAGE_SHIFT);
  while ((size - 1) >> shift >= SHMEMI_MOST_PAGES) shift++;

  shmemx_slab_t slab = {.strategy = (uint8_t)strategy, .page_shift = (uint8_t)shift};
  slab.pages = (uint32_t)((size - 1) >> shift) + 1;
  slab.set_words = (uint32_t)shmemi_round_up(SHMEMI_SET_LEAVES + (slab.pages + 63) / 64, 16);
  uint64_t cursors = shmemi_min(slab.pages / PAGES_PER_CURSOR, MOST_CURSORS);
  slab.cursor_mask = (uint16_t)shmemi_low_bits(shmemi_highest_bit(cursors | 1));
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

size_t slab_records_size(shmemx_slab_t slab) {
  size_t head = sizeof(shmemi_slab_head_t);
  if (slab.strategy == SHMEMI_SLAB_SINGLE)
    return head + (slab.access & SHMEMI_SLAB_CHECKED
                       ? (shmemi_slab_size(slab) >> SHMEMI_SLOT_SHIFT) / 8
                       : 0);
  if (slab.strategy == SHMEMI_SLAB_DLMALLOC)
    return head + sizeof(shmemi_slab_mspace_t) + chunk_capacity(slab) * sizeof(shmemi_chunk_t) +
           (sizeof(uint32_t) << bucket_bits(slab));
  size_t bitmaps = (size_t)2 * slab.pages << (slab.page_shift - SHMEMI_LEAST_PAGE_SHIFT);
  return (shmemi_states_at(slab) + bitmaps) * sizeof(uint64_t);
}

static bool is_on_gpu(shmemx_slab_t slab) { return !(slab.access & SHMEMI_SLAB_FOR_CPU); }

static int copy(shmemx_slab_t slab, void *dest, const void *source, size_t size) {
  if (!is_on_gpu(slab)) {
    memcpy(dest, source, size);
    return SHMEMX_SUCCESS;
  }
  int status = gpu_copy(&own_gpu, dest, source, size, NULL);
  return status ? status : gpu_stream_wait(&own_gpu, NULL);
}

static int reset_vacant_set(shmemx_slab_t slab) {
  uint64_t set[SHMEMI_SET_LEAVES + SHMEMI_MOST_PAGES / 64] = {0};
  for (uint32_t page = 0; page < slab.pages; page += 64)
    shmemi_set_add_bits(set, page / 64, shmemi_run_bits(page, slab.pages));
  return copy(slab, shmemi_set(slab, SHMEMI_SET_VACANT), set, slab.set_words * sizeof *set);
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
  return copy(slab, shmemi_slab_mspace(slab), &image, sizeof image);
}

static int wait_for_kernels(shmemx_slab_t slab) {
  return slab.access & SHMEMI_SLAB_FOR_GPU ? gpu_stream_wait(&own_gpu, NULL) : SHMEMX_SUCCESS;
}

int slab_reset(shmemx_slab_t slab, bool is_zero) {
  int status = is_zero ? SHMEMX_SUCCESS : wait_for_kernels(slab);
  char *start = (char *)slab.records + sizeof(shmemi_slab_counts_t);
  size_t size = slab_records_size(slab) - sizeof(shmemi_slab_counts_t);
  if (!status && !is_zero && is_on_gpu(slab)) status = gpu_zero(&own_gpu, start, size, NULL);
  if (!status && !is_zero && !is_on_gpu(slab)) memset(start, 0, size);
  if (status) return status;
  if (slab.strategy == SHMEMI_SLAB_POW2BINS) return reset_vacant_set(slab);
  return slab.strategy == SHMEMI_SLAB_DLMALLOC ? reset_mspace(slab) : wait_for_kernels(slab);
}

typedef struct {
  size_t used, peak, blocks, largest_free;
} figures_t;

/* In these three the slab's records are a copy in host memory. */
static figures_t figures_of_single(shmemx_slab_t slab) {
  const shmemi_slab_head_t *head = shmemi_slab_head(slab);
  size_t top = shmemi_min(head->rover.value, shmemi_slab_size(slab));
  return (figures_t){top, top, shmemi_changes(slab), shmemi_slab_size(slab) - top};
}

static figures_t figures_of_mspace(shmemx_slab_t slab) {
  shmemi_slab_mspace_t *heap = shmemi_slab_mspace(slab);
  heap->space.chunks = (shmemi_chunk_t *)(heap + 1);
  return (figures_t){heap->used, heap->peak, heap->blocks,
                     shmemi_mspace_largest_free(&heap->space) << SHMEMI_SLOT_SHIFT};
}

static bool is_in_set(shmemx_slab_t slab, uint32_t set, uint32_t page) {
  return shmemi_set(slab, set)[SHMEMI_SET_LEAVES + page / 64] >> (page % 64) & 1;
}

static figures_t figures_of_bins(shmemx_slab_t slab) {
  figures_t figures = {0};
  size_t page_size = shmemi_bit(slab.page_shift);
  size_t run = 0;
  for (uint32_t page = 0; page < slab.pages; page++) {
    uint32_t kind = (uint32_t)(*shmemi_state(slab, page) >> 32);
    size_t slots = (uint32_t)*shmemi_state(slab, page);
    run = is_in_set(slab, SHMEMI_SET_VACANT, page) ? run + page_size : 0;
    figures.peak += is_in_set(slab, SHMEMI_SET_TOUCHED, page) ? page_size : 0;
    figures.largest_free = shmemi_max(figures.largest_free, run);
    if (kind & SHMEMI_KIND_SPAN) {
      figures.used += (kind & ~SHMEMI_KIND_SPAN) * page_size;
      figures.blocks++;
    } else if (kind) {
      figures.used += slots << kind;
      figures.blocks += slots;
      if (slots << kind < page_size)
        figures.largest_free = shmemi_max(figures.largest_free, shmemi_bit(kind));
    }
  }
  return figures;
}

static int read_figures(shmemx_slab_t slab, bool with_chunks, figures_t *figures) {
  size_t size = slab_records_size(slab);
  if (slab.strategy == SHMEMI_SLAB_POW2BINS)
    size = (shmemi_states_at(slab) + (size_t)slab.pages) * sizeof(uint64_t);
  shmemx_slab_t local = slab;
  local.records = os_calloc(1, size);
  if (!local.records) return SHMEMX_ERR_NO_MEMORY;
  /* Without its chunks, which may be many, an mspace only seems to have nothing free. */
  if (slab.strategy == SHMEMI_SLAB_DLMALLOC && !with_chunks)
    size = sizeof(shmemi_slab_head_t) + sizeof(shmemi_slab_mspace_t);

  int status = wait_for_kernels(slab);
  if (!status) status = copy(slab, local.records, slab.records, size);
  if (!status && slab.strategy == SHMEMI_SLAB_POW2BINS) *figures = figures_of_bins(local);
  if (!status && slab.strategy == SHMEMI_SLAB_SINGLE) *figures = figures_of_single(local);
  if (!status && slab.strategy == SHMEMI_SLAB_DLMALLOC) *figures = figures_of_mspace(local);
  free(local.records);
  return status;
}

int slab_stat(shmemx_slab_t slab, shmemx_stat_t what, size_t *value) {
  figures_t figures = {0};
  *value = shmemi_slab_size(slab);
  if (what == SHMEMX_STAT_SIZE || what == SHMEMX_STAT_COMMITTED) return SHMEMX_SUCCESS;
  int status = read_figures(slab, what == SHMEMX_STAT_LARGEST_FREE, &figures);
  if (what == SHMEMX_STAT_USED) *value = figures.used;
  if (what == SHMEMX_STAT_AVAIL) *value -= figures.used;
  if (what == SHMEMX_STAT_PEAK) *value = figures.peak;
  if (what == SHMEMX_STAT_BLOCKS) *value = figures.blocks;
  if (what == SHMEMX_STAT_LARGEST_FREE) *value = figures.largest_free;
  return status;
}

void slab_report(shmemx_slab_t slab, const char *memory, size_t earlier_peak) {
  figures_t figures = {0};
  shmemi_slab_counts_t counts;
  if (read_figures(slab, true, &figures) || copy(slab, &counts, slab.records, sizeof counts)) {
    log_line("report", "a slab is left out: %s", failure_cause());
    return;
  }
  section_t section = {.size = shmemi_slab_size(slab),
                       .peak = shmemi_max(figures.peak, earlier_peak),
                       .waste = counts.waste.value,
                       .largest_free = figures.largest_free,
                       .waste_is = "over all requests",
                       .largest_free_is = "at the end"};
  snprintf(section.title, sizeof section.title, "slab (%s, %s memory)",
           SLAB_STRATEGY_NAMES[slab.strategy], memory);
  memcpy(section.requests, counts.requests, sizeof section.requests);
  report_add(&section);
}
