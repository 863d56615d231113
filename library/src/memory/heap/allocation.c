/* A heap's calls on blocks: allocate, reallocate, free and release. */
#include "memory/check/memcheck_blocks.h"
#include "memory/heap/blocks.h"
#include "memory/heap/votes.h"

/* Finds the live block that the program knows by this pointer. */
static int find_block(heap_t *heap, void *start, record_t *block) {
  if (heap->guard && segment_holds(&heap->region.segment, start))
    return guard_find(heap->guard, start, block) ? SHMEMX_SUCCESS : HEAP_FATAL;
  *block = (record_t){start};
  int status = blocks_lookup(heap, start, &block->span);
  block->size = block->span.size;
  return status;
}

static record_t new_block(const attempt_t *attempt) {
  char *start = attempt->heap->region.segment.base + attempt->vote.span.offset + attempt->lead;
  return (record_t){start, attempt->vote.size, attempt->vote.span};
}

/* A PE under memcheck must tell it of a block before it serves another PE's put to it. */
static void await_memcheck(const attempt_t *attempt) {
  heap_t *heap = attempt->heap;
  if (heap->has_memcheck) HEAP_WAIT(heap, team_sync(heap->region.team, attempt->call));
}

static int hand_out(const attempt_t *attempt, size_t alignment, const void *site, void **made) {
  heap_t *heap = attempt->heap;
  shmemx_span_t span = attempt->vote.span;
  char *start = new_block(attempt).start;
  SHMEMI_ASSERT(attempt->holds_memory && attempt->lead + attempt->vote.size <= span.size);
  if (heap->guard && !guard_add(heap->guard, (record_t){start, attempt->vote.size, span, site}))
    return HEAP_FATAL;
  if (heap->usage) usage_take(heap->usage, attempt->old, span, attempt->vote.size, alignment);
  *made = start;
  return SHMEMX_SUCCESS;
}

static int allocate(heap_t *heap, const char *routine, request_t request, void **made) {
  attempt_t attempt = {heap,
                       {routine, request.kind, heap->id},
                       .vote = {.size = request.size, .subject = request.alignment},
                       .is_quiet = request.is_quiet};
  TEAM_ENTER(request.skip_barrier ? NULL : heap->region.team, routine);
  if (heap->guard && !guard_check_freed(heap->guard)) return HEAP_FATAL;
  int status = request.skip_barrier && !region_maps_together(&heap->region)
                   ? place_alone(&attempt)
                   : agree_on_place(&attempt);
  if (status) return status;
  blocks_take(heap, attempt.vote.span);
  if (heap->guard)
    memcheck_block_allocate(&heap->region, new_block(&attempt), request.kind == CALL_CALLOC);
  if (!request.skip_barrier) await_memcheck(&attempt);
  return hand_out(&attempt, attempt.vote.subject, request.site, made);
}

int heap_allocate(heap_t *heap, const char *routine, request_t request, void **made) {
  *made = NULL;
  heap_lock(&heap->region.lock);
  int status = allocate(heap, routine, request, made);
  heap_unlock(&heap->region.lock);
  return status;
}

/* The last barrier keeps other PEs from writing to the new place before the copy is done. */
static int move(attempt_t *attempt, record_t old) {
  heap_t *heap = attempt->heap;
  record_t block = new_block(attempt);
  if (heap->guard) memcheck_block_allocate(&heap->region, block, false);
  if (region_transfer(&heap->region, block.start, old.start, shmemi_min(block.size, old.size)))
    return HEAP_FATAL;
  blocks_take(heap, block.span);
  if (heap->guard) guard_paint_freed(heap->guard, old);
  blocks_drop(heap, old.span);
  HEAP_WAIT(heap, team_sync(heap->region.team, attempt->call));
  return SHMEMX_SUCCESS;
}

static void resize(attempt_t *attempt, record_t old) {
  heap_t *heap = attempt->heap;
  blocks_resize(heap, old.span, attempt->vote.span);
  if (heap->guard) memcheck_block_resize(&heap->region, old, attempt->vote.size);
  await_memcheck(attempt);
}

static int reallocate(heap_t *heap, const char *routine, void *block, size_t size, const void *site,
                      void **made) {
  record_t old;
  TEAM_ENTER(heap->region.team, routine);
  if (find_block(heap, block, &old)) return HEAP_FATAL;
  attempt_t attempt = {heap,
                       {routine, CALL_REALLOC, heap->id},
                       old.span,
                       .vote = {.size = size, .subject = old.span.offset},
                       .lead = (size_t)(old.start - heap->region.segment.base) - old.span.offset};
  /* This comes before the barrier, after which others may write to what was a red zone. */
  if (heap->guard && (!guard_check_freed(heap->guard) || !guard_withdraw(heap->guard, old)))
    return HEAP_FATAL;
  int status = agree_on_place(&attempt);
  if (heap_is_fatal(status)) return status;
  if (releases_check_none(&heap->releases, old.span.offset)) return HEAP_FATAL;

  region_unpoison(&heap->region, old.span);
  if (status) return heap->guard && !guard_add(heap->guard, old) ? HEAP_FATAL : status;
  if (is_in_place(&attempt))
    resize(&attempt, old);
  else
    status = move(&attempt, old);
  return status ? status : hand_out(&attempt, 1, site, made);
}

int heap_reallocate(heap_t *heap, const char *routine, void *block, size_t size, const void *site,
                    void **made) {
  *made = NULL;
  heap_lock(&heap->region.lock);
  int status = reallocate(heap, routine, block, size, site, made);
  heap_unlock(&heap->region.lock);
  return status;
}

static int free_block(heap_t *heap, const char *routine, void *block) {
  record_t old;
  TEAM_ENTER(heap->region.team, routine);
  if (find_block(heap, block, &old)) return HEAP_FATAL;
  attempt_t attempt = {heap,
                       {routine, CALL_FREE, heap->id},
                       {old.span.offset, old.span.size},
                       .vote = {.subject = old.span.offset}};
  int status = agree_on_free(&attempt);
  if (!status) status = releases_check_none(&heap->releases, old.span.offset);
  if (status) return status;
  if (heap->guard) {
    if (!guard_withdraw(heap->guard, old)) return HEAP_FATAL;
    guard_paint_freed(heap->guard, old);
  }
  blocks_free(heap, old.span);
  return SHMEMX_SUCCESS;
}

int heap_free(heap_t *heap, const char *routine, void *block) {
  heap_lock(&heap->region.lock);
  int status = free_block(heap, routine, block);
  heap_unlock(&heap->region.lock);
  return status;
}

/* Other PEs may go on using this PE's copy, so it does not get the pattern of a freed block. */
int heap_release(heap_t *heap, const char *routine, void *block) {
  if (heap->region.team->members.size == 1) return heap_free(heap, routine, block);
  if (blocks_check_address(heap, block)) return HEAP_FATAL;
  if (heap->guard) {
    record_t old;
    if (!guard_find(heap->guard, block, &old) || !guard_release(heap->guard, old))
      return HEAP_FATAL;
    block = heap->region.segment.base + old.span.offset;
  }
  return releases_add(&heap->releases, block);
}
