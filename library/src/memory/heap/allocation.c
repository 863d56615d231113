/* A heap's calls on blocks. */
#include "memory/heap/blocks.h"
#include "memory/heap/votes.h"
#include "process/ending.h"

/* The live block that the program knows by this pointer. Ends the job if there is none. */
static record_t find_block(heap_t *heap, const char *routine, void *start) {
  if (heap->guard && segment_holds(&heap->region.segment, start))
    return guard_find(heap->guard, routine, start);
  return (record_t){start, .span = blocks_lookup(heap, routine, start)};
}

static void *hand_out(const attempt_t *attempt, size_t alignment, const void *site) {
  heap_t *heap = attempt->heap;
  shmemx_span_t span = attempt->vote.span;
  char *start = heap->region.segment.base + span.offset + attempt->lead;
  if (heap->guard)
    guard_add(heap->guard, attempt->call.routine,
              (record_t){start, attempt->vote.size, span, site});
  if (heap->usage) usage_take(heap->usage, attempt->old, span, attempt->vote.size, alignment);
  return start;
}

void *heap_allocate(heap_t *heap, const char *routine, request_t request) {
  attempt_t attempt = {heap,
                       {routine, request.kind, heap->id},
                       .vote = {.size = request.size, .subject = request.alignment},
                       .is_quiet = request.outcome};
  bool needs_barrier =
      !request.skip_barrier || heap->region.backing->commits_together || heap->region.shares_pages;
  void *start = NULL;
  pthread_mutex_lock(&heap->lock);
  if (heap->guard) guard_check_freed(heap->guard, routine);
  if (needs_barrier ? agree_on_place(&attempt) : place_alone(&attempt)) {
    blocks_take(heap, attempt.vote.span);
    start = hand_out(&attempt, attempt.vote.subject, request.site);
  }
  if (request.outcome) *request.outcome = attempt_status(&attempt);
  pthread_mutex_unlock(&heap->lock);
  return start;
}

static void move(attempt_t *attempt) {
  heap_t *heap = attempt->heap;
  char *base = heap->region.segment.base;
  shmemx_span_t span = attempt->vote.span;
  region_unpoison(&heap->region, attempt->old);
  if (region_transfer(&heap->region, base + span.offset, base + attempt->old.offset,
                      shmemi_min(span.size, attempt->old.size)))
    job_fail(attempt->call.routine, "%s", failure_cause());
  blocks_take(heap, span);
}

void *heap_reallocate(heap_t *heap, const char *routine, void *block, size_t size,
                      const void *site) {
  void *start = NULL;
  pthread_mutex_lock(&heap->lock);
  record_t old = find_block(heap, routine, block);
  attempt_t attempt = {heap,
                       {routine, CALL_REALLOC, heap->id},
                       old.span,
                       .vote = {.size = size, .subject = old.span.offset},
                       .lead = (size_t)(old.start - heap->region.segment.base) - old.span.offset};
  /* Before the barrier, after which others may write to what was a red zone. */
  if (heap->guard) guard_check_freed(heap->guard, routine);
  if (heap->guard) guard_withdraw(heap->guard, routine, old);
  bool placed = agree_on_place(&attempt);
  releases_forbid(&heap->releases, routine, old.span.offset);

  if (placed && is_in_place(&attempt)) {
    blocks_resize(heap, old.span, attempt.vote.span);
    region_unpoison(&heap->region, old.span);
  } else if (placed) {
    move(&attempt);
    if (heap->guard) guard_paint_freed(heap->guard, old);
    blocks_drop(heap, old.span);
    team_sync(heap->region.team, attempt.call);
  } else if (heap->guard) {
    region_unpoison(&heap->region, old.span);
    guard_add(heap->guard, routine, old);
  }
  if (placed) start = hand_out(&attempt, 1, site);
  pthread_mutex_unlock(&heap->lock);
  return start;
}

void heap_free(heap_t *heap, const char *routine, void *block) {
  pthread_mutex_lock(&heap->lock);
  record_t old = find_block(heap, routine, block);
  attempt_t attempt = {
      heap, {routine, CALL_FREE, heap->id}, old.span, .vote = {.subject = old.span.offset}};
  agree_on_free(&attempt);
  releases_forbid(&heap->releases, routine, old.span.offset);
  if (heap->guard) guard_withdraw(heap->guard, routine, old);
  if (heap->guard) guard_paint_freed(heap->guard, old);
  blocks_free(heap, old.span);
  pthread_mutex_unlock(&heap->lock);
}

/* Other PEs may go on using this one's copy, so it is not painted. */
void heap_release(heap_t *heap, const char *routine, void *block) {
  if (heap->region.team->members.size == 1) {
    heap_free(heap, routine, block);
    return;
  }
  if (!segment_holds(&heap->region.segment, block))
    job_fail(routine, "%p is not in this heap, so it was not allocated from it", block);
  if (heap->guard) {
    record_t old = guard_find(heap->guard, routine, block);
    guard_withdraw(heap->guard, routine, old);
    block = heap->region.segment.base + old.span.offset;
  }
  releases_add(&heap->releases, routine, block);
}
