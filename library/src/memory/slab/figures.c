#include "memory/slab/figures.h"

#include <string.h>

#include "base/config.h"
#include "base/log.h"
#include "base/system/os.h"
#include "memory/slab/records.h"
#include "report/report.h"

typedef struct {
  size_t used, peak, blocks, largest_free;
} figures_t;

/* In these three the slab's records are a copy in host memory. */
static figures_t figures_of_single(shmemx_slab_t slab) {
  const shmemi_slab_head_t *head = shmemi_slab_head(slab);
  size_t top = shmemi_min(head->rover.value, shmemi_slab_size(slab));
  return (figures_t){top, top, shmemi_sum_of_shards(slab), shmemi_slab_size(slab) - top};
}

static figures_t figures_of_mspace(shmemx_slab_t slab) {
  shmemi_slab_mspace_t *heap = shmemi_slab_mspace(slab);
  heap->space.chunks = (shmemi_chunk_t *)(heap + 1);
  return (figures_t){heap->used, heap->peak, heap->blocks,
                     shmemi_mspace_largest_free(&heap->space) << SHMEMI_SLOT_SHIFT};
}

static bool has_bit(shmemx_slab_t slab, uint32_t array, uint32_t index) {
  return *shmemi_record(slab, array, index / 64) >> index % 64 & 1;
}

/* Pages count as free if they can still be committed, or lie in a bin that is only being kept. */
static figures_t figures_of_bins(shmemx_slab_t slab) {
  figures_t figures = {.blocks = 0 - shmemi_slab_head(slab)->followers.value};
  size_t page_size = shmemi_bit(slab.page_shift);
  uint32_t top = shmemi_top(slab);
  size_t run = 0;
  for (uint32_t leaf = 0; leaf < shmemi_leaves(slab); leaf++)
    figures.peak += shmemi_count_bits(*shmemi_record(slab, SHMEMI_TOUCHED, leaf)) * page_size;
  for (uint32_t page = 0, empty_end = 0; page < top; page++) {
    uint32_t label = shmemi_label_of(slab, page);
    size_t slots = (uint32_t)*shmemi_state(slab, page);
    if ((label & SHMEMI_KIND_MASK) == SHMEMI_SPAN) {
      figures.used += (label - SHMEMI_SPAN) * page_size;
      figures.blocks++;
    } else if (shmemi_is_bin(label)) {
      size_t slot_size = shmemi_label_slot_size(slab, label);
      figures.used += slots * slot_size;
      figures.blocks += slots;
      if (!slots) empty_end = page + shmemi_pages_of_bin(slab, label);
      if (slots < shmemi_label_number(label))
        figures.largest_free = shmemi_max(figures.largest_free, slot_size);
    }
    bool is_free = page < empty_end || has_bit(slab, SHMEMI_VACANT, page) ||
                   !shmemi_leaf_is_present(slab, page / 64);
    run = is_free ? run + page_size : 0;
    figures.largest_free = shmemi_max(figures.largest_free, run);
  }
  figures.largest_free = shmemi_max(figures.largest_free, run + (slab.pages - top) * page_size);
  return figures;
}

static int copy_words(shmemx_slab_t slab, shmemx_slab_t copy, uint64_t *first,
                      const uint64_t *end) {
  return slab_copy(slab, first, slab.records + (first - copy.records),
                   (size_t)(end - first) * sizeof *end);
}

/* A slab's states above its top are zeros, and may be many. */
static int read_bins(shmemx_slab_t slab, shmemx_slab_t copy) {
  int status = copy_words(slab, copy, copy.records, shmemi_state(copy, 0));
  if (!status)
    status = copy_words(slab, copy, shmemi_state(copy, 0), shmemi_state(copy, shmemi_top(copy)));
  return status ? status
                : copy_words(slab, copy, shmemi_record(copy, SHMEMI_VACANT, 0),
                             shmemi_record(copy, SHMEMI_PRESENT + 1, 0));
}

static int read_figures(shmemx_slab_t slab, bool with_chunks, figures_t *figures) {
  size_t size = slab.classes ? (size_t)((char *)shmemi_set_leaf(slab, 0, 0) - (char *)slab.records)
                             : slab_records_size(slab);
  shmemx_slab_t copy = slab;
  copy.records = os_calloc(1, size);
  if (!copy.records) return SHMEMX_ERR_NO_MEMORY;
  /* Without its chunks, which may be many, an mspace only seems to have nothing free. */
  if (slab.strategy == SHMEMI_SLAB_DLMALLOC && !with_chunks)
    size = sizeof(shmemi_slab_head_t) + sizeof(shmemi_slab_mspace_t);

  int status = slab_await_kernels(slab);
  if (!status)
    status =
        slab.classes ? read_bins(slab, copy) : slab_copy(slab, copy.records, slab.records, size);
  if (!status && slab.classes) *figures = figures_of_bins(copy);
  if (!status && slab.strategy == SHMEMI_SLAB_SINGLE) *figures = figures_of_single(copy);
  if (!status && slab.strategy == SHMEMI_SLAB_DLMALLOC) *figures = figures_of_mspace(copy);
  free(copy.records);
  return status;
}

int slab_figure(shmemx_slab_t slab, shmemx_stat_t what, size_t *value) {
  figures_t figures = {0};
  *value = shmemi_slab_size(slab);
  if (what == SHMEMX_STAT_SIZE) return SHMEMX_SUCCESS;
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
  if (read_figures(slab, true, &figures) || slab_copy(slab, &counts, slab.records, sizeof counts)) {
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
