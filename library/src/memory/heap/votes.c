#include "memory/heap/votes.h"

#include <slabshmem/arch/portable.h>

#include "base/config.h"
#include "base/os.h"
#include "memory/heap/blocks.h"
#include "process/ending.h"

#define NO_BLOCK UINT64_MAX

/* Outcomes beyond the SHMEMX_* ones. */
enum { NO_ROOM = 16, BAD_ALIGNMENT, SIZES_DIFFER };

static bool is_first_time(heap_t *heap, int outcome) {
  bool first = !(heap->told >> outcome & 1);
  heap->told |= 1U << outcome;
  return first;
}

static bool find_room(attempt_t *attempt, size_t size, size_t alignment) {
  heap_t *heap = attempt->heap;
  const char *routine = attempt->call.routine;
  return (attempt->old.size &&
          blocks_find_resize(heap, routine, attempt->old, size, &attempt->vote.span)) ||
         blocks_find(heap, routine, size, alignment, &attempt->vote.span);
}

/* A block that fits only without red zones goes without. */
static int find_place(attempt_t *attempt) {
  const heap_t *heap = attempt->heap;
  size_t size = attempt->vote.size;
  size_t alignment = attempt->old.size ? 1 : attempt->vote.subject;
  if (!shmemi_is_pow2(alignment) || alignment > heap->region.alignment) return BAD_ALIGNMENT;
  if (size > heap->region.segment.size) return NO_ROOM;
  if (heap->guard) {
    if (!attempt->old.size) attempt->lead = guard_lead(shmemi_max(alignment, heap->unit));
    if (find_room(attempt, attempt->lead + size + RED_ZONE, alignment)) return SHMEMX_SUCCESS;
    if (!attempt->old.size) attempt->lead = 0;
  }
  return find_room(attempt, attempt->lead + size, alignment) ? SHMEMX_SUCCESS : NO_ROOM;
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

static const char *what_to_raise(const heap_t *heap) {
  if (!heap->is_default) return "the size given to shmemx_heap_create";
  if (config.heap_size != CONFIG_AUTOMATIC || heap->region.segment.memory > SHMEMX_MEM_PINNED)
    return "ROCSHMEM_HEAP_SIZE";
  if (os_address_space_left() != SIZE_MAX) return "ulimit -v or ROCSHMEM_HEAP_SIZE";
  return os_memory_is_confined(os_memory_limit())
             ? "the cgroup's memory limit or ROCSHMEM_HEAP_SIZE"
             : "ROCSHMEM_HEAP_SIZE";
}

/* Each kind of failure is printed once, by the PE with the given rank, which has met it. */
static void fail(attempt_t *attempt, int outcome, int rank) {
  heap_t *heap = attempt->heap;
  const team_t *team = heap->region.team;
  bool is_new = !attempt->is_quiet && is_first_time(heap, outcome);
  if (outcome == NO_ROOM && (is_new || attempt->is_quiet))
    note_cause("no room for %s (%s free, largest %s); raise %s", SIZE_TEXT(attempt->vote.size),
               SIZE_TEXT(heap->region.segment.size - heap->used),
               SIZE_TEXT(blocks_largest_free(heap)), what_to_raise(heap));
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

bool agree_on_place(attempt_t *attempt) {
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
  if (!status && heap->region.shares_pages)
    status = team_status(heap->region.team, attempt->call,
                         heap->region.backing->share(&heap->region, attempt->vote.span));
  if (status) fail(attempt, status, 0);
  return !status;
}

bool place_alone(attempt_t *attempt) {
  team_t *team = attempt->heap->region.team;
  const vote_t *vote = &attempt->vote;
  propose(attempt);
  team->skipped = digest_add(digest_add(team->skipped, vote->size),
                             vote->status ? NO_BLOCK : vote->span.offset);
  if (vote->status) fail(attempt, vote->status, vote->status == NO_ROOM ? 0 : team->rank);
  return !vote->status;
}

void agree_on_free(attempt_t *attempt) {
  attempt->vote.has_releases = releases_are_waiting(&attempt->heap->releases);
  if (is_unanimous(attempt)) return;
  team_gather(attempt->heap->region.team, attempt->call, &attempt->vote, sizeof attempt->vote);
  repair_request(attempt);
  settle_releases(attempt);
}

int attempt_status(const attempt_t *attempt) {
  return attempt->vote.status < NO_ROOM ? attempt->vote.status : SHMEMX_ERR_NO_MEMORY;
}
