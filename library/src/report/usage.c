#include "report/usage.h"

#include "base/array.h"
#include "base/offset_map.h"
#include "base/parse.h"
#include "base/system/os.h"
#include "report/report.h"
#include "strategies/strategies.h"

static const shmemx_strategy_t *const TABLES[RIVALS] = {&strategy_single, &strategy_pow2bins,
                                                        &strategy_dlmalloc, &strategy_pinned};

typedef struct {
  shmemx_span_t span;
  size_t asked;
  uint64_t born; /* the number of the call that allocated it */
  shmemx_span_t replayed[RIVALS];
} block_t;

struct usage {
  size_t unit, used, asked;
  bool has_stopped;
  block_t *blocks; /* the live ones */
  size_t count, capacity;
  offset_map_t index; /* by offset: a block's place in that array, plus 1 */
  uint64_t peak_call;
  shmemx_span_t *at_peak; /* those that lived at the peak, and have been freed since */
  size_t peak_count, peak_capacity;
  void *states[RIVALS]; /* of the replayed strategies; NULL for one that has run out of room */
  size_t highest[RIVALS];
  section_t section;
};

usage_t *usage_create(size_t size, size_t unit) {
  usage_t *usage = os_calloc(1, sizeof *usage);
  if (!usage) return NULL;
  usage->unit = unit;
  usage->section = (section_t){.size = size,
                               .waste_is = "at the peak",
                               .largest_free_is = "at the peak",
                               .has_history = true,
                               .history.calls_per_point = 1};
  for (int i = 0; i < RIVALS; i++)
    usage->states[i] = TABLES[i]->create(PARSE_LARGEST_SIZE, unit, os_page_size());
  return usage;
}

static void drop_rival(usage_t *usage, int i) {
  if (usage->states[i]) TABLES[i]->destroy(usage->states[i]);
  usage->states[i] = NULL;
}

void usage_destroy(usage_t *usage) {
  if (!usage) return;
  for (int i = 0; i < RIVALS; i++) drop_rival(usage, i);
  offset_map_clear(&usage->index);
  free(usage->blocks);
  free(usage->at_peak);
  free(usage);
}

/* When the timeline is full, each two points become one. */
static void count_call(usage_t *usage) {
  history_t *history = &usage->section.history;
  if (history->calls == history->calls_per_point * TIMELINE_POINTS) {
    for (size_t i = 0; i < TIMELINE_POINTS; i++)
      history->timeline[i] = 2 * i < TIMELINE_POINTS ? shmemi_max(history->timeline[2 * i],
                                                                  history->timeline[2 * i + 1])
                                                     : 0;
    history->calls_per_point *= 2;
  }
  size_t *point = &history->timeline[history->calls++ / history->calls_per_point];
  *point = shmemi_max(*point, usage->used);
  if (usage->used <= usage->section.peak) return;
  usage->section.peak = usage->used;
  usage->section.waste = usage->used - usage->asked;
  usage->peak_call = history->calls;
  usage->peak_count = 0;
}

static block_t remove_block(usage_t *usage, size_t offset) {
  size_t at = offset_map_remove(&usage->index, offset) - 1;
  block_t block = usage->blocks[at];
  usage->blocks[at] = usage->blocks[--usage->count];
  if (at < usage->count) offset_map_set(&usage->index, usage->blocks[at].span.offset, at + 1);
  usage->used -= block.span.size;
  usage->asked -= block.asked;
  if (block.born < usage->peak_call) usage->at_peak[usage->peak_count++] = block.span;
  return block;
}

/* Returns where the strategy would have put the block. */
static shmemx_span_t replay(usage_t *usage, int i, shmemx_span_t old, size_t size,
                            size_t alignment) {
  const shmemx_strategy_t *table = TABLES[i];
  void *state = usage->states[i];
  shmemx_span_t span = {old.offset, old.size ? table->find_resize(state, old.offset, size) : 0};
  if (span.size) {
    table->resize(state, span);
  } else if (table->find(state, size, alignment, &span)) {
    table->take(state, span);
    if (old.size) table->free(state, old.offset);
  } else {
    drop_rival(usage, i);
  }
  usage->highest[i] = shmemi_max(usage->highest[i], span.offset + span.size);
  return span;
}

void usage_take(usage_t *usage, shmemx_span_t old, shmemx_span_t span, size_t asked,
                size_t alignment) {
  if (!usage || usage->has_stopped) return;
  usage->has_stopped =
      !array_reserve(&usage->blocks, &usage->capacity, usage->count + 1, sizeof(block_t)) ||
      !array_reserve(&usage->at_peak, &usage->peak_capacity, usage->count + 1, sizeof span) ||
      !offset_map_reserve(&usage->index, 1);
  if (usage->has_stopped) return;

  block_t before = old.size ? remove_block(usage, old.offset) : (block_t){0};
  block_t block = {span, asked, usage->section.history.calls};
  for (int i = 0; i < RIVALS; i++)
    if (usage->states[i])
      block.replayed[i] = replay(usage, i, before.replayed[i], shmemi_round_up(asked, usage->unit),
                                 shmemi_max(alignment, usage->unit));
  usage->blocks[usage->count++] = block;
  offset_map_set(&usage->index, span.offset, usage->count);
  usage->used += span.size;
  usage->asked += asked;
  usage->section.requests[shmemi_log2_up(asked)]++;
  count_call(usage);
}

void usage_free(usage_t *usage, size_t offset) {
  if (!usage || usage->has_stopped) return;
  block_t block = remove_block(usage, offset);
  for (int i = 0; i < RIVALS; i++)
    if (usage->states[i]) TABLES[i]->free(usage->states[i], block.replayed[i].offset);
  count_call(usage);
}

static int by_offset(const void *one, const void *other) {
  const shmemx_span_t *a = one;
  const shmemx_span_t *b = other;
  return (a->offset > b->offset) - (a->offset < b->offset);
}

static void draw_map(section_t *section, const shmemx_span_t *spans, size_t count) {
  size_t filled[MAP_CELLS] = {0};
  size_t end = 0;
  section->history.extent = spans[count - 1].offset + spans[count - 1].size;
  size_t cell = (section->history.extent - 1) / MAP_CELLS + 1;
  for (size_t i = 0; i < count; i++) {
    section->largest_free = shmemi_max(section->largest_free, spans[i].offset - end);
    end = spans[i].offset + spans[i].size;
    for (size_t at = spans[i].offset; at < end; at = (at / cell + 1) * cell)
      filled[at / cell] += shmemi_min(end, (at / cell + 1) * cell) - at;
  }
  for (int i = 0; i < MAP_CELLS; i++)
    section->history.map[i] = (unsigned char)((filled[i] * 100 + cell - 1) / cell);
}

/* Rounds up to whole pages, and then to the last digit that the report prints, so that a heap of
 * the printed size is large enough. */
static size_t as_shown(size_t size) {
  size = shmemi_round_up(shmemi_max(size, 1), os_page_size());
  size_t scale = shmemi_bit(shmemi_highest_bit(size) / 10 * 10);
  return (((size * 10 - 1) / scale + 1) * scale + 9) / 10;
}

void usage_report(usage_t *usage, const char *title, const char *huge_pages) {
  if (!usage) return;
  section_t *section = &usage->section;
  snprintf(section->title, sizeof section->title, "%s%s", title,
           usage->has_stopped ? ", recorded in part" : "");
  snprintf(section->huge_pages, sizeof section->huge_pages, "%s", huge_pages);
  for (size_t i = 0; i < usage->count; i++)
    if (usage->blocks[i].born < usage->peak_call)
      usage->at_peak[usage->peak_count++] = usage->blocks[i].span;
  if (usage->peak_count) {
    qsort(usage->at_peak, usage->peak_count, sizeof *usage->at_peak, by_offset);
    draw_map(section, usage->at_peak, usage->peak_count);
  }
  section->largest_free =
      shmemi_max(section->largest_free, section->size - section->history.extent);
  for (int i = 0; i < RIVALS; i++) {
    /* The replay holds for pow2bins only in a heap whose size is a power of two. */
    size_t needs = TABLES[i] == &strategy_pow2bins ? shmemi_bit(shmemi_log2_up(usage->highest[i]))
                                                   : usage->highest[i];
    section->history.rivals[i].name = TABLES[i]->name;
    section->history.rivals[i].needs = usage->states[i] ? as_shown(needs) : 0;
  }
  usage->has_stopped = true;
  report_add(section);
}
