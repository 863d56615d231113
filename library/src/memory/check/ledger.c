#include "memory/check/ledger.h"

#include <search.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/system/os.h"
#include "base/system/site.h"

/* Blocks that overlap compare as equal, so a search for one byte finds the block that holds it. */
static int compare(const void *one, const void *other) {
  const record_t *a = one;
  const record_t *b = other;
  return (a->start >= b->start + b->size) - (a->start + a->size <= b->start);
}

bool ledger_add(ledger_t *ledger, record_t record) {
  record_t *copy = os_calloc(1, sizeof *copy);
  if (!copy) return false;
  *copy = record;
  pthread_mutex_lock(&ledger->lock);
  bool is_added = tsearch(copy, &ledger->tree, compare) != NULL;
  pthread_mutex_unlock(&ledger->lock);
  if (!is_added) free(copy);
  return is_added || fail_because(false, "no memory for the library's own records");
}

/* Returns whether a live block holds the address. If none does, *record is a recently freed
 * block that held it, or all zeros. */
static bool look_up(ledger_t *ledger, const void *address, record_t *record) {
  record_t byte = {(char *)address, 1};
  *record = (record_t){0};
  pthread_mutex_lock(&ledger->lock);
  record_t **found = tfind(&byte, &ledger->tree, compare);
  if (found) *record = **found;
  for (unsigned age = REMEMBERED_FREES; !found && age; age--) {
    const record_t *freed = &ledger->freed[(ledger->frees - age) % REMEMBERED_FREES];
    if (freed->start && compare(&byte, freed) == 0) *record = *freed;
  }
  pthread_mutex_unlock(&ledger->lock);
  return found != NULL;
}

bool ledger_find(ledger_t *ledger, const void *start, record_t *record) {
  return (look_up(ledger, start, record) && record->start == start) ||
         fail_because(false, NO_LIVE_BLOCK, start);
}

char *ledger_first_outside(ledger_t *ledger, const void *address, size_t size) {
  record_t block;
  bool is_live = look_up(ledger, address, &block);
  size_t offset = (uintptr_t)address - (uintptr_t)block.start;
  if (is_live && size <= block.size - offset) return NULL;
  if (is_live)
    note_cause("%zu bytes at offset %zu overrun a block of %zu bytes, allocated by %s", size,
               offset, block.size, site_describe(block.site).text);
  else if (block.start)
    note_cause("use after free: %p lay in a block of %zu bytes, allocated by %s", address,
               block.size, site_describe(block.site).text);
  else
    note_cause("%p lies in no live block: an overrun, or a use after free", address);
  return is_live ? block.start + block.size : (char *)address;
}

record_t ledger_remove(ledger_t *ledger, char *start, size_t size) {
  record_t record = {0};
  pthread_mutex_lock(&ledger->lock);
  record_t **found = tfind(&(record_t){start, size}, &ledger->tree, compare);
  if (found) {
    record_t *copy = *found;
    ledger->freed[ledger->frees++ % REMEMBERED_FREES] = record = *copy;
    tdelete(&record, &ledger->tree, compare);
    free(copy);
  }
  pthread_mutex_unlock(&ledger->lock);
  return record;
}

typedef struct {
  void (*visit)(const record_t *record, void *context);
  void *context;
} visitor_t;

static _Thread_local visitor_t visitor; /* twalk_r would need glibc 2.30 */

static void visit_node(const void *node, VISIT when, int depth) {
  (void)depth;
  if (when == postorder || when == leaf)
    visitor.visit(*(const record_t *const *)node, visitor.context);
}

void ledger_visit(ledger_t *ledger, void (*visit)(const record_t *record, void *context),
                  void *context) {
  pthread_mutex_lock(&ledger->lock);
  visitor = (visitor_t){visit, context};
  twalk(ledger->tree, visit_node);
  pthread_mutex_unlock(&ledger->lock);
}

void ledger_clear(ledger_t *ledger) { tdestroy(ledger->tree, free); }
