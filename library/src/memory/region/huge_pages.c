#include "memory/region/huge_pages.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <slabshmem/arch/portable.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include "base/chores.h"
#include "base/config.h"
#include "base/log.h"
#include "base/os.h"
#include "base/wait.h"
#include "memory/region/host_memory.h"

/* Headers from before Linux 6.1 lack these, and the library may run on a newer kernel. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

enum {
  SMALL_PAGE = 4096,
  EXTENT_PAGES = HUGE_PAGE / SMALL_PAGE,
  SAMPLE_PAGES = 16,
  LEAST_EXTENTS = 4, /* the TLB covers less memory than this even in small pages */
  MOST_AHEAD = 32,
  STEP_NS = 4000000,
  SWEEP_STEP_NS = 1000000,
  SHORTEST_PAUSE_NS = 1000000,
  LONGEST_PAUSE_NS = 100000000,
  PAUSE_PER_SEARCH = 50 /* so that searches which find nothing take 2% of a core at most */
};

/* An extent's state. From CANDIDATE on it is the number of attempts that are left, plus REFUSED. */
enum { FORBIDDEN, BUSY, COLLAPSED, REFUSED, CANDIDATE, FRESH_CANDIDATE = REFUSED + 32 };

/* What the chore knows during one pass over all extents. */
typedef struct {
  size_t next, end;
  size_t row; /* dense or huge extents just before next */
  uint64_t search_ns;
  bool has_collapsed;
} pass_t;

/* Where the program seems to be filling memory from low addresses to high ones. */
typedef struct {
  size_t index; /* the first extent that is neither filled nor collapsed */
  size_t row;   /* those that are, just before it */
  size_t ahead; /* from index on, so many are to be collapsed though they are empty */
} front_t;

struct huge_pages {
  char *base;
  size_t count;
  chore_t chore;
  huge_pages_t *next;        /* in the sweeper's list */
  atomic_size_t lowest, end; /* no extent outside has ever been allowed */
  atomic_size_t allowed, candidates, collapsed, most_collapsed;
  atomic_bool has_news; /* there may be new work since the last pass began */

  /* The chore's own. */
  pass_t pass;
  front_t front;
  uint64_t pause_ns;
  uint64_t rests_until_ns; /* after a search that found nothing, whatever news there is */

  _Atomic uint8_t states[];
};

/* One attempt to get huge pages, which asks the system about its memory once at most. */
typedef struct {
  huge_pages_t *pages;
  enum { ROOM_UNKNOWN, ROOM_PLENTY, ROOM_SHORT } room;
} step_t;

static uint64_t sweep(void *unused);

static struct {
  pthread_mutex_t lock;
  huge_pages_t *mappings; /* all that are open */
  huge_pages_t *at;       /* where the sweep goes on; NULL between sweeps */
  size_t index;
  size_t shared_bytes; /* the system's, when the last sweep began */
  bool has_seen_candidates;
  bool has_newcomer; /* a mapping's chore has ended since then; only chores use this field */
  chore_t chore;
} sweeper = {PTHREAD_MUTEX_INITIALIZER, .chore = {sweep}};

static size_t load_relaxed(const atomic_size_t *count) {
  return atomic_load_explicit(count, memory_order_relaxed);
}

static size_t add_relaxed(atomic_size_t *count, ptrdiff_t change) {
  return atomic_fetch_add_explicit(count, (size_t)change, memory_order_relaxed) + (size_t)change;
}

static char *extent_at(const huge_pages_t *pages, size_t index) {
  return pages->base + (index << HUGE_PAGE_SHIFT);
}

/* For shared memory mincore also counts the pages that only other processes have touched. */
static size_t count_resident(char *start, size_t count) {
  unsigned char flags[EXTENT_PAGES];
  size_t page = os_page_size();
  size_t resident = 0;
  if (page != SMALL_PAGE || mincore(start, count * page, flags) != 0) return count;
  for (size_t i = 0; i < count; i++) resident += flags[i] & 1;
  return resident;
}

/* Returns 0 for most sparse extents after a small sample, which costs a tenth of a full count. */
static size_t count_if_promising(char *extent) {
  if (count_resident(extent + HUGE_PAGE / 2, SAMPLE_PAGES) < SAMPLE_PAGES / 8) return 0;
  return count_resident(extent, EXTENT_PAGES);
}

bool extent_is_dense(char *extent) { return count_if_promising(extent) >= EXTENT_PAGES / 4; }

/* Whether a huge page may take memory that the program has not touched. In a heap that is larger
 * than the PE's share of memory it never may, since the program relies on sparse use. */
static bool may_fill_holes(step_t *step) {
  if (step->room == ROOM_UNKNOWN) {
    size_t allowed = load_relaxed(&step->pages->allowed) << HUGE_PAGE_SHIFT;
    step->room = allowed > host_memory_share() || host_memory_is_short() ? ROOM_SHORT : ROOM_PLENTY;
  }
  return step->room == ROOM_PLENTY;
}

/* Returns the extent's new state. The kernel needs one page to be there, and puts the huge page on
 * the NUMA node of the small ones, which follow the owner's policy. EAGAIN means that some page is
 * in use just now. Other errors, such as a lack of free huge pages, are slow and tend to last. */
static uint8_t try_collapse(char *extent, uint8_t state) {
  if (madvise(extent, SMALL_PAGE, MADV_POPULATE_WRITE) == 0 &&
      madvise(extent, HUGE_PAGE, MADV_COLLAPSE) == 0)
    return COLLAPSED;
  return (uint8_t)(state - shmemi_min(errno == EAGAIN ? 1 : 16, state - REFUSED));
}

/* Returns whether a candidate has become a huge page. BUSY makes huge_pages_forbid wait meanwhile,
 * so that memory which has been given back is never brought in again. */
static bool collapse(huge_pages_t *pages, size_t index) {
  _Atomic uint8_t *shared = &pages->states[index];
  uint8_t state = atomic_load_explicit(shared, memory_order_relaxed);
  if (state < CANDIDATE || !atomic_compare_exchange_strong_explicit(
                               shared, &state, BUSY, memory_order_acquire, memory_order_relaxed))
    return false;
  state = try_collapse(extent_at(pages, index), state);
  if (state < CANDIDATE) add_relaxed(&pages->candidates, -1);
  if (state == COLLAPSED &&
      add_relaxed(&pages->collapsed, 1) > load_relaxed(&pages->most_collapsed))
    atomic_store_explicit(&pages->most_collapsed, load_relaxed(&pages->collapsed),
                          memory_order_relaxed);
  atomic_store_explicit(shared, state, memory_order_release);
  return state == COLLAPSED;
}

static uint8_t state_of(const huge_pages_t *pages, size_t index) {
  return index < pages->count ? atomic_load_explicit(&pages->states[index], memory_order_relaxed)
                              : FORBIDDEN;
}

static bool is_being_filled(const huge_pages_t *pages, size_t index) {
  return state_of(pages, index) >= CANDIDATE &&
         count_resident(extent_at(pages, index), SAMPLE_PAGES) == SAMPLE_PAGES;
}

/* A program that has filled many extents in a row will probably fill the next ones, and an empty
 * extent is much cheaper to collapse than to fault in and copy. So the chore first works ahead of
 * the program, by a quarter of that row. Returns whether there was such work. */
static bool work_ahead(step_t *step) {
  huge_pages_t *pages = step->pages;
  front_t *front = &pages->front;
  if (!front->row) return false;
  for (; !front->ahead && is_being_filled(pages, front->index); front->index++, front->row++)
    if (!is_being_filled(pages, front->index + 1))
      front->ahead = shmemi_min(front->row / 4, MOST_AHEAD);
  if (!front->ahead) return false;
  if (state_of(pages, front->index) < CANDIDATE || !may_fill_holes(step)) {
    front->row = front->ahead = 0;
    return false;
  }
  pages->pass.has_collapsed |= collapse(pages, front->index++);
  front->row++;
  front->ahead--;
  return true;
}

static bool is_worth_collapsing(step_t *step, size_t resident) {
  return resident == EXTENT_PAGES || (resident >= EXTENT_PAGES / 4 && may_fill_holes(step));
}

/* Collapses a candidate if the program has touched enough of it. */
static void visit(step_t *step, size_t index) {
  huge_pages_t *pages = step->pages;
  pass_t *pass = &pages->pass;
  uint64_t start = clock_ns();
  size_t resident = count_if_promising(extent_at(pages, index));
  pass->search_ns += clock_ns() - start;
  if (!is_worth_collapsing(step, resident)) {
    pass->row = 0;
    return;
  }
  pass->row++;
  if (index >= pages->front.index || index + pages->front.row < pages->front.index)
    pages->front = (front_t){index + 1, pass->row};
  pass->has_collapsed |= collapse(pages, index);
}

static bool may_have_work(const huge_pages_t *pages) {
  return load_relaxed(&pages->candidates) && load_relaxed(&pages->allowed) >= LEAST_EXTENTS;
}

static void begin_pass(huge_pages_t *pages) {
  if (atomic_exchange_explicit(&pages->has_news, false, memory_order_acquire))
    pages->pause_ns = SHORTEST_PAUSE_NS;
  pages->front = (front_t){0};
  pages->pass = (pass_t){load_relaxed(&pages->lowest), load_relaxed(&pages->end)};
}

/* After a pass that found nothing. Returns the pause, or CHORE_DONE once the sweeper takes over. */
static uint64_t back_off(huge_pages_t *pages) {
  pages->rests_until_ns = clock_ns() + PAUSE_PER_SEARCH * pages->pass.search_ns;
  pages->pause_ns *= 2;
  if (pages->pause_ns < LONGEST_PAUSE_NS) return pages->pause_ns;
  sweeper.has_newcomer = true;
  chore_schedule(&sweeper.chore, LONGEST_PAUSE_NS);
  return CHORE_DONE;
}

/* A mapping's chore. Goes on with the pass, or begins one. */
static uint64_t take_step(void *context) {
  huge_pages_t *pages = context;
  pass_t *pass = &pages->pass;
  if (!may_have_work(pages)) return CHORE_DONE;
  uint64_t now = clock_ns();
  if (now < pages->rests_until_ns) return pages->rests_until_ns - now;
  if (pass->next >= pass->end) begin_pass(pages);

  step_t step = {pages};
  uint64_t deadline = now + STEP_NS;
  while (pass->next < pass->end) {
    uint8_t state = state_of(pages, pass->next);
    if (state < CANDIDATE) {
      pass->row = state == COLLAPSED ? pass->row + 1 : 0;
      pass->next++;
    } else if (clock_ns() > deadline) {
      return 0;
    } else if (!pass->has_collapsed || !work_ahead(&step)) {
      visit(&step, pass->next++);
    }
  }
  if (!pass->has_collapsed) return back_off(pages);
  pages->pause_ns = SHORTEST_PAUSE_NS;
  return shmemi_max(SHORTEST_PAUSE_NS, pass->search_ns);
}

static void start_chore(huge_pages_t *pages) {
  atomic_store_explicit(&pages->has_news, true, memory_order_release);
  if (may_have_work(pages)) chore_schedule(&pages->chore, SHORTEST_PAUSE_NS);
}

/* Touching shared memory changes the system's total of it, whichever PE does it. So while that
 * total stands still, one cheap call shows that no sweep is needed. */
static bool begin_sweep(void) {
  struct sysinfo system = {0};
  sysinfo(&system);
  size_t shared = system.sharedram * system.mem_unit;
  size_t change =
      shmemi_max(shared, sweeper.shared_bytes) - shmemi_min(shared, sweeper.shared_bytes);
  if (!sweeper.has_newcomer && change < HUGE_PAGE / 8) return false;
  sweeper.shared_bytes = shared;
  sweeper.has_newcomer = sweeper.has_seen_candidates = false;
  sweeper.at = sweeper.mappings;
  sweeper.index = 0;
  return true;
}

/* Looks for one extent that is worth a start of the chore. Returns false if time runs out first. */
static bool sweep_mapping(huge_pages_t *pages, uint64_t deadline) {
  step_t step = {pages};
  if (!may_have_work(pages)) return true;
  sweeper.has_seen_candidates = true;
  for (; sweeper.index < load_relaxed(&pages->end); sweeper.index++) {
    if (state_of(pages, sweeper.index) < CANDIDATE) continue;
    if (clock_ns() > deadline) return false;
    if (!is_worth_collapsing(&step, count_if_promising(extent_at(pages, sweeper.index)))) continue;
    start_chore(pages);
    break;
  }
  return true;
}

/* The sweeper's chore. It only tries the lock, which is held around its cancellation. */
static uint64_t sweep(void *unused) {
  (void)unused;
  uint64_t pause = LONGEST_PAUSE_NS;
  if (pthread_mutex_trylock(&sweeper.lock) != 0) return SHORTEST_PAUSE_NS;
  if (sweeper.at || begin_sweep()) {
    uint64_t deadline = clock_ns() + SWEEP_STEP_NS;
    for (; sweeper.at && sweep_mapping(sweeper.at, deadline); sweeper.index = 0)
      sweeper.at = sweeper.at->next;
    if (sweeper.at)
      pause = (uint64_t)PAUSE_PER_SEARCH * SWEEP_STEP_NS;
    else if (!sweeper.has_seen_candidates && !sweeper.has_newcomer)
      pause = CHORE_DONE;
  }
  pthread_mutex_unlock(&sweeper.lock);
  return pause;
}

/* An empty range is accepted by a kernel that knows the advice, and refused by an older one. */
static bool kernel_can_collapse(void) {
  return os_page_size() == SMALL_PAGE && madvise(NULL, 0, MADV_COLLAPSE) == 0;
}

huge_pages_t *huge_pages_open(char *base, size_t size) {
  size_t skipped = -(uintptr_t)base % HUGE_PAGE;
  size_t count = (size - shmemi_min(size, skipped)) >> HUGE_PAGE_SHIFT;
  size_t least = config.huge_pages == SWITCH_ON ? 1 : LEAST_EXTENTS;
  if (count < least || config.huge_pages == SWITCH_OFF || !kernel_can_collapse()) return NULL;
  huge_pages_t *pages = calloc(1, sizeof *pages + count);
  if (!pages) return NULL;
  pages->base = base + skipped;
  pages->count = count;
  pages->chore = (chore_t){take_step, pages};
  pages->pause_ns = SHORTEST_PAUSE_NS;
  atomic_init(&pages->lowest, count);
  pthread_mutex_lock(&sweeper.lock);
  pages->next = sweeper.mappings;
  sweeper.mappings = pages;
  pthread_mutex_unlock(&sweeper.lock);
  return pages;
}

void huge_pages_close(huge_pages_t *pages) {
  if (!pages) return;
  pthread_mutex_lock(&sweeper.lock);
  huge_pages_t **link = &sweeper.mappings;
  while (*link != pages) link = &(*link)->next;
  *link = pages->next;
  if (sweeper.at == pages) {
    sweeper.at = pages->next;
    sweeper.index = 0;
  }
  chore_cancel(&pages->chore); /* first, since it may schedule the sweeper */
  if (!sweeper.mappings) chore_cancel(&sweeper.chore);
  pthread_mutex_unlock(&sweeper.lock);
  free(pages);
}

typedef struct {
  size_t first, end;
} extents_t;

static extents_t extents_within(const huge_pages_t *pages, const char *start, size_t size) {
  if (!pages) return (extents_t){0};
  uintptr_t base = (uintptr_t)pages->base;
  size_t first = shmemi_round_up((uintptr_t)start, HUGE_PAGE) - base;
  size_t end = shmemi_max((uintptr_t)start + size, base) - base;
  SHMEMI_ASSERT(end >> HUGE_PAGE_SHIFT <= pages->count);
  return (extents_t){first >> HUGE_PAGE_SHIFT, end >> HUGE_PAGE_SHIFT};
}

/* For ROCSHMEM_HUGE_PAGES=on. What memory has no room for is left to the chore. */
static void collapse_at_once(huge_pages_t *pages, extents_t extents) {
  enum { BETWEEN_CHECKS = 8 };
  step_t step = {pages};
  for (size_t index = extents.first; index < extents.end && may_fill_holes(&step); index++) {
    collapse(pages, index);
    if (index % BETWEEN_CHECKS == 0) step.room = ROOM_UNKNOWN;
  }
}

static void add_candidates(huge_pages_t *pages, extents_t extents) {
  ptrdiff_t count = (ptrdiff_t)(extents.end - extents.first);
  add_relaxed(&pages->candidates, count);
  for (size_t index = extents.first; index < extents.end; index++) {
    SHMEMI_ASSERT(state_of(pages, index) == FORBIDDEN);
    atomic_store_explicit(&pages->states[index], FRESH_CANDIDATE, memory_order_release);
  }
  add_relaxed(&pages->allowed, count);
}

/* A lock that brings in no page shows first whether ulimit -l has room for the range. */
void huge_pages_fill(huge_pages_t *pages, char *start, size_t size) {
  extents_t extents = extents_within(pages, start, size);
  if (extents.first >= extents.end || mlock2(start, size, MLOCK_ONFAULT) != 0) return;
  os_unlock(start, size);
  add_candidates(pages, extents);
  for (size_t index = extents.first; index < extents.end; index++) collapse(pages, index);
}

void huge_pages_allow(huge_pages_t *pages, const char *start, size_t size) {
  extents_t extents = extents_within(pages, start, size);
  if (extents.first >= extents.end) return;
  add_candidates(pages, extents);
  if (extents.first < load_relaxed(&pages->lowest))
    atomic_store_explicit(&pages->lowest, extents.first, memory_order_relaxed);
  if (extents.end > load_relaxed(&pages->end))
    atomic_store_explicit(&pages->end, extents.end, memory_order_relaxed);
  if (config.huge_pages == SWITCH_ON) collapse_at_once(pages, extents);
  start_chore(pages);
}

/* Returns the state that the extent had. */
static uint8_t forbid_extent(_Atomic uint8_t *shared) {
  for (;; sched_yield()) {
    uint8_t state = atomic_load_explicit(shared, memory_order_relaxed);
    if (state != BUSY && atomic_compare_exchange_strong_explicit(
                             shared, &state, FORBIDDEN, memory_order_acquire, memory_order_relaxed))
      return state;
  }
}

/* It goes downward, against the chore's direction, so that it waits for one collapse at most. */
void huge_pages_forbid(huge_pages_t *pages, const char *start, size_t size) {
  if (!pages) return;
  SHMEMI_ASSERT(start >= pages->base);
  size_t offset = (size_t)(start - pages->base);
  size_t end = shmemi_min(((offset + size - 1) >> HUGE_PAGE_SHIFT) + 1, pages->count);
  for (size_t index = end; index > offset >> HUGE_PAGE_SHIFT; index--) {
    uint8_t state = forbid_extent(&pages->states[index - 1]);
    if (state == FORBIDDEN) continue;
    add_relaxed(&pages->allowed, -1);
    if (state >= CANDIDATE) add_relaxed(&pages->candidates, -1);
    if (state == COLLAPSED) add_relaxed(&pages->collapsed, -1);
  }
}

void huge_pages_describe(const huge_pages_t *pages, char *text, size_t capacity) {
  size_t most = pages ? load_relaxed(&pages->most_collapsed) << HUGE_PAGE_SHIFT : 0;
  if (most)
    snprintf(text, capacity, "%s at most", SIZE_TEXT(most));
  else if (config.huge_pages == SWITCH_OFF)
    snprintf(text, capacity, "off");
  else
    snprintf(text, capacity, kernel_can_collapse() ? "none" : "left to the kernel");
}

void huge_pages_advise(void *mapping, size_t size) {
  madvise(mapping, size, config.huge_pages == SWITCH_OFF ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
}
