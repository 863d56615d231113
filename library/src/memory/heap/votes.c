#include "memory/heap/votes.h"

#include <slabshmem/arch/portable.h>

#include "base/config.h"
#include "base/log.h"
#include "memory/heap/blocks.h"

#define NO_BLOCK UINT64_MAX

/* What reconcile returns when the PEs should vote again. */
enum { VOTE_AGAIN = SIZES_DIFFER + 1 };

static bool is_first_time(heap_t *heap, int outcome) {
  bool first = !(heap->printed >> outcome & 1);
  heap->printed |= 1U << outcome;
  return first;
}

static int find_room(attempt_t *attempt, size_t size, size_t alignment) {
  shmemx_span_t *span = &attempt->vote.span;
  int status =
      attempt->old.size ? blocks_find_resize(attempt->heap, attempt->old, size, span) : NO_ROOM;
  return status == NO_ROOM ? blocks_find(attempt->heap, size, alignment, span) : status;
}

/* A block that fits only without red zones gets none. */
static int find_place(attempt_t *attempt) {
  const heap_t *heap = attempt->heap;
  size_t size = attempt->vote.size;
  size_t alignment = attempt->old.size ? 1 : attempt->vote.subject;
  if (!shmemi_is_pow2(alignment) || alignment > heap->region.alignment) return BAD_ALIGNMENT;
  if (size > heap->region.segment.size) return NO_ROOM;
  if (heap->guard) {
    if (!attempt->old.size) attempt->lead = guard_lead(shmemi_max(alignment, heap->unit));
    int status = find_room(attempt, attempt->lead + size + RED_ZONE, alignment);
    if (status != NO_ROOM) return status;
    if (!attempt->old.size) attempt->lead = 0;
  }
  return find_room(attempt, attempt->lead + size, alignment);
}

/* Undoes what propose did to the region. */
static int withdraw(attempt_t *attempt) {
  region_t *region = &attempt->heap->region;
  if (is_in_place(attempt) && region_restore(region, attempt->old)) return HEAP_FATAL;
  if (attempt->holds_memory) region_drop(region, attempt->vote.span);
  attempt->holds_memory = false;
  return SHMEMX_SUCCESS;
}

static int take_memory(attempt_t *attempt) {
  int status = region_use(&attempt->heap->region, attempt->call, attempt->vote.span,
                          attempt->call.kind == CALL_CALLOC);
  attempt->holds_memory = !status;
  return status;
}

/* Fills in this PE's vote, and returns its status. Memory that the PEs must map together is taken
 * only after they have agreed on the place. */
static int propose(attempt_t *attempt) {
  vote_t *vote = &attempt->vote;
  vote->status = find_place(attempt);
  if (!vote->status && attempt->heap->lent &&
      vote->span.size > heap_available(attempt->heap) + attempt->old.size)
    vote->status = NO_ROOM;
  if (vote->status)
    vote->span = (shmemx_span_t){NO_BLOCK, 0};
  else if (!attempt->heap->region.backing->commits_together)
    vote->status = take_memory(attempt);
  return vote->status;
}

/* Gives the call up, and returns its status. Each kind of failure is printed once, by the PE with
 * the given rank, which is one that has met it. */
static int fail(attempt_t *attempt, int outcome, int rank) {
  heap_t *heap = attempt->heap;
  bool is_new = !attempt->is_quiet && is_first_time(heap, outcome);
  if (outcome == NO_ROOM && (is_new || attempt->is_quiet)) {
    size_t largest;
    if (blocks_largest_free(heap, &largest)) return HEAP_FATAL;
    note_cause("no room for %s (%s free, largest %s); raise %s", SIZE_TEXT(attempt->vote.size),
               SIZE_TEXT(heap_available(heap)),
               SIZE_TEXT(shmemi_min(largest, heap_available(heap))), heap_limit_name(heap));
  }
  if (outcome == BAD_ALIGNMENT)
    note_cause("the alignment %zu is not a power of two up to %s", (size_t)attempt->vote.subject,
               SIZE_TEXT(heap->region.alignment));
  if (is_new && rank == heap->region.team->rank)
    log_line(attempt->call.routine, "%s", failure_cause());
  if (withdraw(attempt)) return HEAP_FATAL;
  return outcome < NO_ROOM ? outcome : SHMEMX_ERR_NO_MEMORY;
}

static void gather_votes(attempt_t *attempt) {
  HEAP_WAIT(attempt->heap, team_gather(attempt->heap->region.team, attempt->call, &attempt->vote,
                                       sizeof attempt->vote));
}

static const vote_t *vote_of(const team_t *team, int rank) { return team_gathered(team, rank); }

static int check_same_block(const attempt_t *attempt) {
  const team_t *team = attempt->heap->region.team;
  for (int rank = 0; attempt->old.size && rank < team->members.size; rank++)
    if (vote_of(team, rank)->subject != attempt->vote.subject)
      return fail_because(HEAP_FATAL, "PE %d passes another block than this PE",
                          team_pe(team, rank));
  return SHMEMX_SUCCESS;
}

/* All take the largest size and alignment. Returns VOTE_AGAIN if any differed. */
static int repair_request(attempt_t *attempt) {
  const team_t *team = attempt->heap->region.team;
  vote_t *vote = &attempt->vote;
  const vote_t *first = vote_of(team, 0);
  char list[400];
  int length = snprintf(list, sizeof list, "PE %d asks for %zu bytes", team_pe(team, 0),
                        (size_t)first->size);
  bool differ = false;

  for (int rank = 0; rank < team->members.size; rank++) {
    const vote_t *other = vote_of(team, rank);
    vote->size = shmemi_max(vote->size, other->size);
    vote->subject = shmemi_max(vote->subject, other->subject);
    if (other->size == first->size && other->subject == first->subject) continue;
    differ = true;
    if (length < (int)sizeof list)
      length += snprintf(list + length, sizeof list - (size_t)length, ", PE %d for %zu bytes%s",
                         team_pe(team, rank), (size_t)other->size,
                         other->subject == first->subject ? "" : " with another alignment");
  }
  if (!differ) return SHMEMX_SUCCESS;
  if (config.check) return fail_because(HEAP_FATAL, "sizes differ: %s", list);
  if (is_first_time(attempt->heap, SIZES_DIFFER) && team->rank == 0)
    log_line(attempt->call.routine, "warning: sizes differ: %s; all get %zu bytes", list,
             (size_t)vote->size);
  return VOTE_AGAIN;
}

static bool any_has_releases(const team_t *team) {
  for (int rank = 0; rank < team->members.size; rank++)
    if (vote_of(team, rank)->has_releases) return true;
  return false;
}

/* The releases may free the very block that the call is about, so it is looked up again. */
static int settle_releases(attempt_t *attempt) {
  heap_t *heap = attempt->heap;
  shmemx_span_t span;
  int status = releases_settle(heap, attempt->call);
  attempt->vote.has_releases = false;
  if (status || !attempt->old.size) return status;
  return blocks_lookup(heap, heap->region.segment.base + attempt->old.offset, &span);
}

/* After votes that were not all equal. Returns VOTE_AGAIN, or the status of the failed call. */
static int reconcile(attempt_t *attempt) {
  heap_t *heap = attempt->heap;
  team_t *team = heap->region.team;
  gather_votes(attempt);
  int status = check_same_block(attempt);
  if (status) return status;
  if (any_has_releases(team)) {
    status = withdraw(attempt);
    if (!status) status = settle_releases(attempt);
    return status ? status : VOTE_AGAIN;
  }
  status = repair_request(attempt);
  if (status) return status == VOTE_AGAIN && !withdraw(attempt) ? VOTE_AGAIN : HEAP_FATAL;

  for (int rank = 0; rank < team->members.size; rank++) {
    if (!vote_of(team, rank)->status) continue;
    HEAP_WAIT(heap, status = team_status(team, attempt->call, attempt->vote.status));
    return fail(attempt, status, rank);
  }
  return fail_because(HEAP_FATAL, "the strategy %s chose different places on different PEs",
                      heap->strategy->name);
}

static bool is_unanimous(attempt_t *attempt) {
  bool are_equal;
  HEAP_WAIT(attempt->heap, are_equal = team_agree(attempt->heap->region.team, attempt->call,
                                                  &attempt->vote, sizeof attempt->vote));
  return are_equal && !attempt->vote.has_releases;
}

/* The steps of an agreed allocation that take further barriers. */
static int map_together(attempt_t *attempt) {
  region_t *region = &attempt->heap->region;
  int status = SHMEMX_SUCCESS;
  if (region->backing->commits_together) {
    status = take_memory(attempt);
    if (attempt->call.kind == CALL_CALLOC)
      status = team_status(region->team, attempt->call, status);
  }
  if (status || !region->shares_pages) return status;
  return team_status(region->team, attempt->call,
                     region->backing->share(region, attempt->vote.span));
}

int agree_on_place(attempt_t *attempt) {
  heap_t *heap = attempt->heap;
  attempt->vote.has_releases = releases_are_waiting(&heap->releases);
  for (;;) {
    if (heap_is_fatal(propose(attempt))) return HEAP_FATAL;
    if (is_unanimous(attempt)) break;
    int status = reconcile(attempt);
    if (status != VOTE_AGAIN) return status;
  }
  int status = attempt->vote.status;
  if (!status && region_maps_together(&heap->region))
    HEAP_WAIT(heap, status = map_together(attempt));
  return status ? fail(attempt, status, 0) : SHMEMX_SUCCESS;
}

int place_alone(attempt_t *attempt) {
  team_t *team = attempt->heap->region.team;
  int status = propose(attempt);
  if (heap_is_fatal(status)) return status;
  team->skipped = digest_add(digest_add(team->skipped, attempt->vote.size),
                             status ? NO_BLOCK : attempt->vote.span.offset);
  return status ? fail(attempt, status, status == NO_ROOM ? 0 : team->rank) : SHMEMX_SUCCESS;
}

int agree_on_free(attempt_t *attempt) {
  attempt->vote.has_releases = releases_are_waiting(&attempt->heap->releases);
  if (is_unanimous(attempt)) return SHMEMX_SUCCESS;
  gather_votes(attempt);
  int status = check_same_block(attempt);
  return status ? status : settle_releases(attempt);
}
