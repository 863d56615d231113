#include "memory/check/guard.h"

#include <string.h>

#include "base/log.h"
#include "base/sanitizer.h"
#include "base/system/os.h"
#include "base/system/site.h"
#include "memory/check/memcheck_blocks.h"

enum { PATTERN = 0xa7, MOST_PAINTED = 4096, MOST_POISONED = 64 << 20, MOST_LEAK_SITES = 16 };

guard_t *guard_create(region_t *region) {
  guard_t *guard = os_calloc(1, sizeof *guard);
  if (!guard) return NULL;
  guard->region = region;
  pthread_mutex_init(&guard->ledger.lock, NULL);
  pthread_mutex_init(&guard->released.lock, NULL);
  memcheck_heap_open(region);
  return guard;
}

static void forget_block(const record_t *block, void *region) {
  memcheck_block_free(region, *block);
}

static void forget_blocks(guard_t *guard, ledger_t *ledger) {
  ledger_visit(ledger, forget_block, guard->region);
  ledger_clear(ledger);
}

void guard_destroy(guard_t *guard) {
  if (!guard) return;
  forget_blocks(guard, &guard->ledger);
  forget_blocks(guard, &guard->released);
  memcheck_heap_close(guard->region);
  free(guard);
}

static shmemx_span_t body_of(const guard_t *guard, record_t block) {
  return (shmemx_span_t){(size_t)(block.start - guard->region->segment.base), block.size};
}

static shmemx_span_t zone_before(const guard_t *guard, record_t block) {
  return (shmemx_span_t){block.span.offset, body_of(guard, block).offset - block.span.offset};
}

static shmemx_span_t zone_after(const guard_t *guard, record_t block) {
  size_t end = body_of(guard, block).offset + block.size;
  return (shmemx_span_t){end, block.span.offset + block.span.size - end};
}

static void paint(guard_t *guard, shmemx_span_t bytes) {
  char pattern[MOST_PAINTED];
  size_t size = shmemi_min(bytes.size, sizeof pattern);
  memset(pattern, PATTERN, size);
  memcheck_mute(true);
  if (size)
    region_transfer(guard->region, guard->region->segment.base + bytes.offset, pattern, size);
  memcheck_mute(false);
  region_poison(guard->region,
                (shmemx_span_t){bytes.offset, shmemi_min(bytes.size, MOST_POISONED)});
}

/* Returns whether a byte has lost the pattern. *offset is then that of the first such byte, counted
 * from the block's start. */
static bool is_damaged(const guard_t *guard, record_t block, shmemx_span_t bytes,
                       ptrdiff_t *offset) {
  unsigned char copy[MOST_PAINTED];
  const unsigned char *seen = (unsigned char *)guard->region->segment.base + bytes.offset;
  size_t size = shmemi_min(bytes.size, sizeof copy);
  size_t at = 0;
  memcheck_mute(true);
  if (size && guard->region->segment.memory > SHMEMX_MEM_PINNED) {
    /* A GPU that has failed, or has been shut down, cannot be checked. */
    if (region_transfer(guard->region, copy, seen, size)) size = 0;
    seen = copy;
  }
  while (at < size && seen[at] == PATTERN) at++;
  memcheck_mute(false);
  *offset = (ptrdiff_t)(bytes.offset + at - body_of(guard, block).offset);
  return at < size;
}

static bool check_zones(const guard_t *guard, record_t block) {
  ptrdiff_t offset;
  if (!is_damaged(guard, block, zone_after(guard, block), &offset) &&
      !is_damaged(guard, block, zone_before(guard, block), &offset))
    return true;
  return fail_because(
      false,
      "%s: the red zone at offset %td of a block of %zu bytes at %p has been written; "
      "allocated by %s",
      offset < 0 ? "underrun" : "overrun", offset, block.size, (void *)block.start,
      site_describe(block.site).text);
}

bool guard_check_freed(guard_t *guard) {
  for (int i = 0; i < REMEMBERED_FREES; i++) {
    record_t block = guard->painted[i].block;
    ptrdiff_t offset;
    if (block.start && guard->painted[i].wipes == guard->region->wipes &&
        is_damaged(guard, block, body_of(guard, block), &offset))
      return fail_because(
          false,
          "use after free: offset %td of a freed block of %zu bytes at %p has been written; "
          "allocated by %s",
          offset, block.size, (void *)block.start, site_describe(block.site).text);
  }
  return true;
}

bool guard_add(guard_t *guard, record_t block) {
  for (int i = 0; i < REMEMBERED_FREES; i++) {
    shmemx_span_t old = guard->painted[i].block.span;
    if (old.offset < block.span.offset + block.span.size &&
        block.span.offset < old.offset + old.size)
      guard->painted[i].block.start = NULL;
  }
  if (!ledger_add(&guard->ledger, block)) return false;
  paint(guard, zone_before(guard, block));
  paint(guard, zone_after(guard, block));
  return true;
}

bool guard_find(guard_t *guard, const void *start, record_t *block) {
  return ledger_find(&guard->ledger, start, block);
}

bool guard_withdraw(guard_t *guard, record_t block) {
  if (!check_zones(guard, block)) return false;
  ledger_remove(&guard->ledger, block.start, block.size);
  return true;
}

bool guard_release(guard_t *guard, record_t block) {
  return guard_withdraw(guard, block) && ledger_add(&guard->released, block);
}

void guard_free_released(guard_t *guard, shmemx_span_t span) {
  record_t block =
      ledger_remove(&guard->released, guard->region->segment.base + span.offset, span.size);
  if (!block.start) return;
  memcheck_block_free(guard->region, block);
  region_poison(guard->region, (shmemx_span_t){span.offset, shmemi_min(span.size, MOST_POISONED)});
}

void guard_paint_freed(guard_t *guard, record_t block) {
  unsigned index = guard->paints++ % REMEMBERED_FREES;
  guard->painted[index].block = block;
  guard->painted[index].wipes = guard->region->wipes;
  memcheck_block_free(guard->region, block);
  paint(guard, body_of(guard, block));
}

typedef struct {
  const guard_t *guard;
  const char *routine;
  bool is_intact;
  struct {
    const void *site;
    size_t blocks, bytes;
  } leaks[MOST_LEAK_SITES + 1]; /* the last takes all further sites */
} survey_t;

static void survey_block(const record_t *block, void *context) {
  survey_t *survey = context;
  int i = 0;
  survey->is_intact = survey->is_intact && check_zones(survey->guard, *block);
  while (i < MOST_LEAK_SITES && survey->leaks[i].blocks && survey->leaks[i].site != block->site)
    i++;
  survey->leaks[i].site = block->site;
  survey->leaks[i].blocks++;
  survey->leaks[i].bytes += block->size;
}

/* Sites with the same description are merged, since a compiler may turn one line into several
 * calls. */
static void list_leaks(survey_t *survey) {
  site_text_t places[MOST_LEAK_SITES + 1];
  int count = 0;
  for (int i = 0; i <= MOST_LEAK_SITES && survey->leaks[i].blocks; i++) {
    int same = 0;
    places[count] =
        i < MOST_LEAK_SITES ? site_describe(survey->leaks[i].site) : (site_text_t){"other calls"};
    while (strcmp(places[same].text, places[count].text) != 0) same++;
    if (same == count) {
      survey->leaks[count++] = survey->leaks[i];
    } else {
      survey->leaks[same].blocks += survey->leaks[i].blocks;
      survey->leaks[same].bytes += survey->leaks[i].bytes;
    }
  }
  for (int i = 0; i < count; i++)
    log_line(survey->routine, "warning: leak of %zu bytes in %zu block%s, allocated by %s",
             survey->leaks[i].bytes, survey->leaks[i].blocks,
             survey->leaks[i].blocks == 1 ? "" : "s", places[i].text);
}

bool guard_conclude(guard_t *guard, const char *routine, bool lists_leaks) {
  survey_t survey = {guard, routine, guard_check_freed(guard)};
  ledger_visit(&guard->ledger, survey_block, &survey);
  if (survey.is_intact && lists_leaks) list_leaks(&survey);
  return survey.is_intact;
}
