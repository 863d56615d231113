/* A heap's collective calls. Each PE works out the answer alone and posts it in the one barrier.
 * If all posts are equal, that is all. If not, nothing has been taken yet, and they try again. */
#include <slabshmem/portable.h>

#include "base/config.h"
#include "memory/blocks.h"
#include "runtime/ending.h"

#define NO_BLOCK UINT64_MAX

/* Outcomes beyond the SHMEMX_* ones. */
enum { NO_ROOM = 16, BAD_ALIGNMENT, SIZES_DIFFER };

typedef struct {
  uint64_t size;
  uint64_t subject; /* the alignment, or the offset of the block that is resized or freed */
  shmemx_span_t span;
  int32_t status;
  uint32_t has_releases;
} vote_t;

_Static_assert(sizeof(vote_t) <= NOTE_BYTES, "a vote rides in one barrier");

typedef struct {
  heap_t *heap;
  call_t call;
  shmemx_span_t old; /* size 0 if there is none */
  vote_t vote;
  bool holds_memory; /* for vote.span */
  bool is_quiet;
} attempt_t;

static bool is_first_time(heap_t *heap, int outcome) {
  bool first = !(heap->told >> outcome & 1);
  heap->told |= 1U << outcome;
  return first;
}

static bool is_in_place(const attempt_t *attempt) {
  return attempt->old.size && attempt->old.offset == attempt->vote.span.offset;
}

static int find_place(attempt_t *attempt) {
  heap_t *heap = attempt->heap;
  vote_t *vote = &attempt->vote;
  const char *routine = attempt->call.routine;
  size_t alignment = attempt->old.size ? 1 : vote->subject;
  if (!shmemi_is_pow2(alignment) || alignment > heap->region.alignment) return BAD_ALIGNMENT;
  if (attempt->old.size && blocks_find_resize(heap, routine, attempt->old, vote->size, &vote->span))
    return SHMEMX_SUCCESS;
  return blocks_find(heap, routine, vote->size, alignment, &vote->span) ? SHMEMX_SUCCESS : NO_ROOM;
}

static void withdraw(attempt_t *attempt) {
  region_t *region = &attempt->heap->region;
  if (is_in_place(attempt) && region_restore(region, attempt->old))
    job_fail(attempt->call.routine, "%s", failure_cause());
  if (attempt->holds_memory) region_drop(region, attempt->vote.span);
  attempt->holds_memory = false;
}

static int take_memory(attempt_t *attempt) {
  int status = region_use(&attempt->heap->region, attempt->call, attempt->vote.span,
                          attempt->call.kind == CALL_CALLOC);
  attempt->holds_memory = !status;
  return status;
}

/* Memory that PEs must grow together waits until they have agreed on the place. */
static void propose(attempt_t *attempt) {
  vote_t *vote = &attempt->vote;
  vote->status = find_place(attempt);
  if (vote->status)
    vote->span = (shmemx_span_t){NO_BLOCK, 0};
  else if (!attempt->heap->region.backing->commits_together)
    vote->status = take_memory(attempt);
}

/* Each kind of failure is printed once, by the PE with the given rank, which has met it. */
static void fail(attempt_t *attempt, int outcome, int rank) {
  heap_t *heap = attempt->heap;
  const team_t *team = heap->region.team;
  bool is_new = !attempt->is_quiet && is_first_time(heap, outcome);
  if (outcome == NO_ROOM && (is_new || attempt->is_quiet))
    note_cause("no room for %s (%s free, largest %s); raise %s", SIZE_TEXT(attempt->vote.size),
               SIZE_TEXT(heap->region.segment.size - heap->used),
               SIZE_TEXT(blocks_largest_free(heap)),
               heap->is_default ? "ROCSHMEM_HEAP_SIZE" : "the size given to shmemx_heap_create");
  if (outcome == BAD_ALIGNMENT)
    note_cause("the alignment %zu is not a power of two up to %s", (size_t)attempt->vote.subject,
               SIZE_TEXT(heap->region.alignment));
  if (is_new && rank == team->rank) log_line(attempt->call.routine, "%s", failure_cause());
  withdraw(attempt);
  attempt->vote.status = outcome;
}

static const vote_t *vote_of(const team_t *team, int rank) { return team_gathered(team, rank); }

/* All take the largest size and alignment. Returns whether any differed. */
static bool repair_request(attempt_t *attempt) {
  const team_t *team = attempt->heap->region.team;
  vote_t *vote = &attempt->vote;
  const vote_t *first = vote_of(team, 0);
  char list[400];
  int length = snprintf(list, sizeof list, "PE %d asks for %zu bytes", team_pe(team, 0),
                        (size_t)first->size);
  bool differ = false;

  for (int rank = 0; rank < team->members.size; rank++) {
    const vote_t *other = vote_of(team, rank);
    if (attempt->old.size && other->subject != vote->subject)
      job_fail(attempt->call.routine, "PE %d passes another block than this PE",
               team_pe(team, rank));
    vote->size = shmemi_max(vote->size, other->size);
    vote->subject = shmemi_max(vote->subject, other->subject);
    if (other->size == first->size && other->subject == first->subject) continue;
    differ = true;
    if (length < (int)sizeof list)
      length += snprintf(list + length, sizeof list - (size_t)length, ", PE %d for %zu bytes%s",
                         team_pe(team, rank), (size_t)other->size,
                         other->subject == first->subject ? "" : " with another alignment");
  }
  if (differ && config.check) job_fail(attempt->call.routine, "sizes differ: %s", list);
  if (differ && is_first_time(attempt->heap, SIZES_DIFFER) && team->rank == 0)
    log_line(attempt->call.routine, "warning: sizes differ: %s; all get %zu bytes", list,
             (size_t)vote->size);
  return differ;
}

static bool any_has_releases(const team_t *team) {
  for (int rank = 0; rank < team->members.size; rank++)
    if (vote_of(team, rank)->has_releases) return true;
  return false;
}

static void settle_releases(attempt_t *attempt) {
  heap_t *heap = attempt->heap;
  releases_settle(heap, attempt->call);
  attempt->vote.has_releases = false;
  if (attempt->old.size)
    blocks_lookup(heap, attempt->call.routine, heap->region.segment.base + attempt->old.offset);
}

/* After votes that were not all equal. Returns whether to try again; if not, the call has failed.
 */
static bool reconcile(attempt_t *attempt) {
  team_t *team = attempt->heap->region.team;
  team_gather(team, attempt->call, &attempt->vote, sizeof attempt->vote);
  bool has_releases = any_has_releases(team);
  if (has_releases || repair_request(attempt)) {
    withdraw(attempt);
    if (has_releases) settle_releases(attempt);
    return true;
  }
  for (int rank = 0; rank < team->members.size; rank++) {
    if (!vote_of(team, rank)->status) continue;
    fail(attempt, team_status(team, attempt->call, attempt->vote.status), rank);
    return false;
  }
  job_fail(attempt->call.routine, "the strategy %s chose different places on different PEs",
           attempt->heap->strategy->name);
}

static bool is_unanimous(attempt_t *attempt) {
  return team_agree(attempt->heap->region.team, attempt->call, &attempt->vote,
                    sizeof attempt->vote) &&
         !attempt->vote.has_releases;
}

/* Returns whether every PE has the same span, with memory under it. The caller takes it. */
static bool agree_on_place(attempt_t *attempt) {
  heap_t *heap = attempt->heap;
  attempt->vote.has_releases = releases_are_waiting(&heap->releases);
  for (propose(attempt); !is_unanimous(attempt); propose(attempt))
    if (!reconcile(attempt)) return false;

  int status = attempt->vote.status;
  if (!status && heap->region.backing->commits_together) {
    status = take_memory(attempt);
    if (attempt->call.kind == CALL_CALLOC)
      status = team_status(heap->region.team, attempt->call, status);
  }
  if (status) fail(attempt, status, 0);
  return !status;
}

/* The team's next barrier compares a digest of what each PE asked for and got. */
static bool place_alone(attempt_t *attempt) {
  team_t *team = attempt->heap->region.team;
  const vote_t *vote = &attempt->vote;
  propose(attempt);
  team->skipped = digest_add(digest_add(team->skipped, vote->size),
                             vote->status ? NO_BLOCK : vote->span.offset);
  if (vote->status) fail(attempt, vote->status, vote->status == NO_ROOM ? 0 : team->rank);
  return !vote->status;
}

void *heap_allocate(heap_t *heap, const char *routine, request_t request) {
  attempt_t attempt = {heap,
                       {routine, request.kind, heap->id},
                       .vote = {.size = request.size, .subject = request.alignment},
                       .is_quiet = request.outcome};
  pthread_mutex_lock(&heap->lock);
  bool placed = request.skip_barrier && !heap->region.backing->commits_together
                    ? place_alone(&attempt)
                    : agree_on_place(&attempt);
  if (placed) blocks_take(heap, attempt.vote.span);
  if (request.outcome)
    *request.outcome = attempt.vote.status < NO_ROOM ? attempt.vote.status : SHMEMX_ERR_NO_MEMORY;
  pthread_mutex_unlock(&heap->lock);
  return placed ? heap->region.segment.base + attempt.vote.span.offset : NULL;
}

static void move(attempt_t *attempt) {
  heap_t *heap = attempt->heap;
  shmemx_span_t span = attempt->vote.span;
  if (region_copy(&heap->region, span.offset, attempt->old.offset,
                  shmemi_min(span.size, attempt->old.size)))
    job_fail(attempt->call.routine, "%s", failure_cause());
  blocks_take(heap, span);
  blocks_free(heap, attempt->old);
  team_sync(heap->region.team, attempt->call);
}

void *heap_reallocate(heap_t *heap, const char *routine, void *block, size_t size) {
  pthread_mutex_lock(&heap->lock);
  shmemx_span_t old = blocks_lookup(heap, routine, block);
  attempt_t attempt = {
      heap, {routine, CALL_REALLOC, heap->id}, old, .vote = {.size = size, .subject = old.offset}};
  bool placed = agree_on_place(&attempt);
  releases_forbid(&heap->releases, routine, old.offset);
  if (placed && is_in_place(&attempt))
    blocks_resize(heap, old, attempt.vote.span);
  else if (placed)
    move(&attempt);
  pthread_mutex_unlock(&heap->lock);
  return placed ? heap->region.segment.base + attempt.vote.span.offset : NULL;
}

void heap_free(heap_t *heap, const char *routine, void *block) {
  pthread_mutex_lock(&heap->lock);
  shmemx_span_t old = blocks_lookup(heap, routine, block);
  attempt_t attempt = {
      heap,
      {routine, CALL_FREE, heap->id},
      old,
      .vote = {.subject = old.offset, .has_releases = releases_are_waiting(&heap->releases)}};
  if (!is_unanimous(&attempt)) {
    team_gather(heap->region.team, attempt.call, &attempt.vote, sizeof attempt.vote);
    repair_request(&attempt);
    settle_releases(&attempt);
  }
  releases_forbid(&heap->releases, routine, old.offset);
  blocks_free(heap, old);
  pthread_mutex_unlock(&heap->lock);
}

void heap_release(heap_t *heap, const char *routine, void *block) {
  if (heap->region.team->members.size == 1)
    heap_free(heap, routine, block);
  else if (segment_holds(&heap->region.segment, block))
    releases_add(&heap->releases, routine, block);
  else
    job_fail(routine, "%p is not in this heap, so it was not allocated from it", block);
}
