#include "memory/slab/figures.h"

#include <slabshmem/slab/bin.h>
#include <slabshmem/slab/mspace.h>
#include <string.h>

#include "base/config.h"
#include "base/log.h"
#include "base/os.h"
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

static bool is_in_set(shmemx_slab_t slab, uint32_t set, uint32_t page) {
  return *shmemi_set_leaf(slab, set, page / 64) >> (page % 64) & 1;
}

static figures_t figures_of_bins(shmemx_slab_t slab) {
  figures_t figures = {0};
  size_t page_size = shmemi_bit(slab.page_shift);
  size_t run = 0;
  for (uint32_t page = 0; page < slab.pages; page++) {
    uint32_t label = shmemi_label_of(slab, page);
    size_t slots = (uint32_t)*shmemi_state(slab, page);
    run = is_in_set(slab, SHMEMI_SET_VACANT, page) ? run + page_size : 0;
    figures.peak += is_in_set(slab, SHMEMI_SET_TOUCHED, page) ? page_size : 0;
    figures.largest_free = shmemi_max(figures.largest_free, run);
    if ((label & SHMEMI_KIND_MASK) == SHMEMI_SPAN) {
      figures.used += (label - SHMEMI_SPAN) * page_size;
      figures.blocks++;
    } else if ((label & SHMEMI_KIND_MASK) == SHMEMI_BIN) {
      size_t slot_size = shmemi_label_slot_size(slab, label);
      figures.used += slots * slot_size;
      figures.blocks += slots;
      if (slots < shmemi_label_number(label))
        figures.largest_free = shmemi_max(figures.largest_free, slot_size);
    }
  }
  return figures;
}

static int read_figures(shmemx_slab_t slab, bool with_chunks, figures_t *figures) {
  size_t before = (size_t)SHMEMI_SETS_OF_CLASSES * slab.set_words * sizeof(uint64_t);
  size_t size = slab.classes ? sizeof(shmemi_slab_head_t) + slab.pages * sizeof(uint64_t)
                             : slab_records_size(slab);
  char *copy = os_calloc(1, before + size);
  if (!copy) return SHMEMX_ERR_NO_MEMORY;
  shmemx_slab_t local = slab;
  local.records = (uint64_t *)(copy + before);
  /* Without its chunks, which may be many, an mspace only seems to have nothing free. */
  if (slab.strategy == SHMEMI_SLAB_DLMALLOC && !with_chunks)
    size = sizeof(shmemi_slab_head_t) + sizeof(shmemi_slab_mspace_t);

  int status = slab_await_kernels(slab);
  if (!status) status = slab_copy(slab, copy, (char *)slab.records - before, before + size);
  if (!status && slab.classes) *figures = figures_of_bins(local);
  if (!status && slab.strategy == SHMEMI_SLAB_SINGLE) *figures = figures_of_single(local);
  if (!status && slab.strategy == SHMEMI_SLAB_DLMALLOC) *figures = figures_of_mspace(local);
  free(copy);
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
