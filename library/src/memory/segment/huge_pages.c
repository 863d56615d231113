#include "memory/segment/huge_pages.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <slabshmem/arch/portable.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include "base/config.h"
#include "base/log.h"
#include "base/system/background.h"
#include "base/system/os.h"
#include "base/wait.h"
#include "memory/segment/host_memory.h"
#include "memory/segment/huge_file.h"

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
  BATCH = 4, /* extents to copy in one call, during which the task cannot watch the program */
  WINDOW_NS = 200000000,
  STEP_NS = 4000000,
  SWEEP_STEP_NS = 1000000,
  SHORTEST_PAUSE_NS = 1000000,
  LONGEST_PAUSE_NS = 100000000,
  PAUSE_PER_SEARCH = 50 /* so that searches which find nothing take 2% of a core at most */
};

/* An extent's state. From CANDIDATE on it is the number of attempts that are left, plus REFUSED. */
enum { FORBIDDEN, BUSY, COLLAPSED, REFUSED, CANDIDATE, FRESH_CANDIDATE = REFUSED + 32 };

typedef struct {
  size_t first, end;
} extents_t;

/* What the task knows during one pass over all extents. */
typedef struct {
  size_t next, end;
  size_t row; /* dense or huge extents just before next */
  uint64_t search_ns;
  bool has_found_work;
} pass_t;

/* Where the program seems to be filling memory from low addresses to high ones. */
typedef struct {
  size_t index;            /* the first extent that is not filled, collapsed or in the window */
  size_t row;              /* those that are, just before it */
  extents_t window;        /* these get huge pages before the program has touched them */
  uint64_t window_ends_ns; /* 0 if there is none */
  size_t window_filled;    /* extents of it, when that time was set */
} front_t;

struct huge_pages {
  char *base;
  size_t count;
  bool has_huge_faults; /* the file is one of huge_file.h */
  background_task_t task;
  huge_pages_t *next;        /* in the sweeper's list */
  atomic_size_t lowest, end; /* no extent outside has ever been allowed */
  atomic_size_t allowed, candidates, collapsed, most_collapsed;
  atomic_bool has_news; /* there may be new work since the last pass began */

  /* The task's own. */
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
  bool has_newcomer; /* a mapping's task has ended since then; only tasks use this field */
  background_task_t task;
} sweeper = {PTHREAD_MUTEX_INITIALIZER, .task = {sweep}};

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

static uint8_t state_of(const huge_pages_t *pages, size_t index) {
  return index < pages->count ? atomic_load_explicit(&pages->states[index], memory_order_relaxed)
                              : FORBIDDEN;
}

/* Huge faults are on only in the window, and during a collapse, which fails where they have been
 * turned off. The huge pages that are there then stay. */
static void set_huge_faults(const huge_pages_t *pages, extents_t extents, bool is_on) {
  if (pages->has_huge_faults && extents.first < extents.end)
    madvise(extent_at(pages, extents.first), (extents.end - extents.first) << HUGE_PAGE_SHIFT,
            is_on ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

/* Marks candidates from first on as BUSY, and returns how many. BUSY makes huge_pages_forbid wait,
 * so that memory which has been given back is never brought in again. A call on several extents
 * does not say which of them failed, so one that has failed twice goes alone. */
static size_t claim(huge_pages_t *pages, extents_t extents, uint8_t before[MOST_AHEAD]) {
  size_t count = 0;
  for (size_t index = extents.first; index < extents.end && count < MOST_AHEAD; index++) {
    uint8_t state = state_of(pages, index);
    bool goes_alone = state <= FRESH_CANDIDATE - 2;
    if (state < CANDIDATE || (goes_alone && count) ||
        !atomic_compare_exchange_strong_explicit(&pages->states[index], &state, BUSY,
                                                 memory_order_acquire, memory_order_relaxed))
      break;
    before[count++] = state;
    if (goes_alone) break;
  }
  return count;
}

/* Returns 0, or the attempts that the failure costs. EAGAIN means that some page is in use just
 * now. Other errors, such as a lack of free huge pages, are slow and tend to last.
 *
 * The kernel needs one page of each extent to be there, and puts the huge page on the NUMA node of
 * the small ones, which follow the owner's policy. Each call first waits for every CPU, which on a
 * busy machine takes longer than a collapse. So one call takes many extents. */
static uint8_t try_collapse(const huge_pages_t *pages, extents_t extents) {
  size_t size = (extents.end - extents.first) << HUGE_PAGE_SHIFT;
  int result = 0;
  set_huge_faults(pages, extents, true);
  for (size_t index = extents.first; index < extents.end && result == 0; index++)
    result = madvise(extent_at(pages, index), SMALL_PAGE, MADV_POPULATE_WRITE);
  if (result == 0) result = madvise(extent_at(pages, extents.first), size, MADV_COLLAPSE);
  int error = result == 0 ? 0 : errno;
  set_huge_faults(pages, extents, false);
  if (!error) return 0;
  return error == EAGAIN ? 1 : 16;
}

static void settle(huge_pages_t *pages, size_t index, uint8_t before, uint8_t cost) {
  uint8_t state = cost ? (uint8_t)(before - shmemi_min(cost, before - REFUSED)) : COLLAPSED;
  if (state < CANDIDATE) add_relaxed(&pages->candidates, -1);
  size_t now = cost ? 0 : add_relaxed(&pages->collapsed, 1);
  for (size_t most = load_relaxed(&pages->most_collapsed); most < now;)
    if (atomic_compare_exchange_weak(&pages->most_collapsed, &most, now)) break;
  atomic_store_explicit(&pages->states[index], state, memory_order_release);
}

/* Makes huge pages of the candidates among the extents. Returns whether none has failed. */
static bool collapse(huge_pages_t *pages, extents_t extents) {
  bool is_done = true;
  while (extents.first < extents.end) {
    uint8_t before[MOST_AHEAD];
    size_t count = claim(pages, extents, before);
    uint8_t cost =
        count ? try_collapse(pages, (extents_t){extents.first, extents.first + count}) : 0;
    for (size_t i = 0; i < count; i++) settle(pages, extents.first + i, before[i], cost);
    extents.first += shmemi_max(count, 1);
    is_done &= !cost;
  }
  return is_done;
}

static bool is_being_filled(const huge_pages_t *pages, size_t index) {
  return state_of(pages, index) >= CANDIDATE &&
         count_resident(extent_at(pages, index), SAMPLE_PAGES) == SAMPLE_PAGES;
}

static bool has_window(const huge_pages_t *pages) { return pages->front.window_ends_ns != 0; }

/* The start of the window, as far as it is wholly resident. */
static extents_t filled_part(const huge_pages_t *pages, extents_t window) {
  extents_t part = {window.first, window.first};
  while (part.end < window.end && state_of(pages, part.end) >= CANDIDATE &&
         count_resident(extent_at(pages, part.end), EXTENT_PAGES) == EXTENT_PAGES)
    part.end++;
  return part;
}

static void close_window(huge_pages_t *pages) {
  set_huge_faults(pages, pages->front.window, false);
  pages->front.window = (extents_t){0};
  pages->front.window_ends_ns = pages->front.window_filled = 0;
}

/* A window stays for as long as the program advances in it. */
static void renew_or_close_window(huge_pages_t *pages) {
  front_t *front = &pages->front;
  size_t filled = filled_part(pages, front->window).end - front->window.first;
  if (filled > front->window_filled) {
    front->window_filled = filled;
    front->window_ends_ns = clock_ns() + WINDOW_NS;
  } else {
    close_window(pages);
  }
}

/* The program shows that it has crossed a window by filling the next extent in small pages. Near
 * the end of a block the fill would be over before those are collapsed. So the last window is a
 * whole one, and the one before it is short. */
static size_t window_size(const huge_pages_t *pages) {
  size_t most = shmemi_min(pages->front.row / (pages->has_huge_faults ? 1 : 4), MOST_AHEAD);
  size_t left = 0;
  while (left < 2 * most && state_of(pages, pages->front.index + left) != FORBIDDEN) left++;
  return left > most ? left - most : left;
}

/* A program that has filled many extents in a row will probably fill the next ones, so those become
 * its window. With huge faults its own first touch then brings in each huge page, and it cannot
 * outrun the task. Otherwise the window is collapsed while it is empty, which saves the faults and
 * the copy. That takes memory at once, so such a window is smaller. */
static void work_ahead(step_t *step) {
  huge_pages_t *pages = step->pages;
  front_t *front = &pages->front;
  if (!front->row || !is_being_filled(pages, front->index)) return;
  extents_t crossed = front->window;
  close_window(pages);
  if (!may_fill_holes(step)) {
    front->row = 0;
    return;
  }
  for (; is_being_filled(pages, front->index); front->index++) front->row++;
  size_t size = window_size(pages);
  front->window = (extents_t){front->index, front->index + size};
  front->index += size;
  front->row += size;
  if (pages->has_huge_faults)
    set_huge_faults(pages, front->window, true);
  else
    collapse(pages, front->window);
  front->window_ends_ns = clock_ns() + WINDOW_NS;
  pages->rests_until_ns = 0;
  pages->pass.has_found_work = true;
  /* These are most likely huge already, and then one call is quick to confirm it. */
  collapse(pages, filled_part(pages, crossed));
}

static bool is_worth_collapsing(step_t *step, size_t resident) {
  return resident == EXTENT_PAGES || (resident >= EXTENT_PAGES / 4 && may_fill_holes(step));
}

/* Returns whether the extent is a candidate of which the program has touched enough. */
static bool visit(step_t *step, size_t index) {
  huge_pages_t *pages = step->pages;
  pass_t *pass = &pages->pass;
  front_t *front = &pages->front;
  uint8_t state = state_of(pages, index);
  if (state < CANDIDATE || (index >= front->window.first && index < front->window.end)) {
    pass->row = state == COLLAPSED ? pass->row + 1 : 0;
    return false;
  }
  uint64_t start = clock_ns();
  size_t resident = count_if_promising(extent_at(pages, index));
  pass->search_ns += clock_ns() - start;
  if (!is_worth_collapsing(step, resident)) {
    pass->row = 0;
    return false;
  }
  pass->row++;
  if (!has_window(pages) && (index >= front->index || index + front->row < front->index))
    *front = (front_t){index + 1, pass->row};
  /* A collapse fails if the extent gets a page meanwhile. */
  bool is_growing =
      resident < EXTENT_PAGES && count_resident(extent_at(pages, index), EXTENT_PAGES) > resident;
  pass->has_found_work |= is_growing;
  return !is_growing;
}

/* Goes past the next extent, and collapses it together with those like it that follow. */
static void advance(step_t *step) {
  pass_t *pass = &step->pages->pass;
  extents_t run = {pass->next, pass->next};
  while (pass->next < shmemi_min(pass->end, run.first + BATCH) && visit(step, pass->next++))
    run.end++;
  if (run.first == run.end) return;
  work_ahead(step);
  if (collapse(step->pages, run) || run.end - run.first > 1) pass->has_found_work = true;
  work_ahead(step);
}

static bool may_have_work(const huge_pages_t *pages) {
  return load_relaxed(&pages->candidates) && load_relaxed(&pages->allowed) >= LEAST_EXTENTS;
}

static void begin_pass(huge_pages_t *pages) {
  if (atomic_exchange_explicit(&pages->has_news, false, memory_order_acquire))
    pages->pause_ns = SHORTEST_PAUSE_NS;
  if (!has_window(pages)) pages->front = (front_t){0};
  pages->pass = (pass_t){load_relaxed(&pages->lowest), load_relaxed(&pages->end)};
}

/* After a pass that found nothing. Returns the pause, or TASK_DONE once the sweeper takes over. */
static uint64_t back_off(huge_pages_t *pages) {
  pages->rests_until_ns = clock_ns() + PAUSE_PER_SEARCH * pages->pass.search_ns;
  if (!has_window(pages)) pages->pause_ns *= 2;
  if (pages->pause_ns < LONGEST_PAUSE_NS) return pages->pause_ns;
  sweeper.has_newcomer = true;
  background_schedule(&sweeper.task, LONGEST_PAUSE_NS);
  return TASK_DONE;
}

/* Goes on with the pass, or begins one. Returns the pause. */
static uint64_t go_on(step_t *step, uint64_t now) {
  huge_pages_t *pages = step->pages;
  pass_t *pass = &pages->pass;
  if (now < pages->rests_until_ns) return pages->rests_until_ns - now;
  if (pass->next >= pass->end) begin_pass(pages);
  for (; pass->next < pass->end; advance(step))
    if (state_of(pages, pass->next) >= CANDIDATE && clock_ns() > now + STEP_NS) return 0;
  if (!pass->has_found_work) return back_off(pages);
  pages->pause_ns = SHORTEST_PAUSE_NS;
  return shmemi_max(SHORTEST_PAUSE_NS, pass->search_ns);
}

/* A mapping's task. While there is a window, it watches for the program at its end. */
static uint64_t take_step(void *context) {
  huge_pages_t *pages = context;
  step_t step = {pages};
  uint64_t now = clock_ns();
  if (!may_have_work(pages)) {
    close_window(pages);
    return TASK_DONE;
  }
  if (has_window(pages)) work_ahead(&step);
  if (has_window(pages) && now > pages->front.window_ends_ns) renew_or_close_window(pages);
  uint64_t pause = go_on(&step, now);
  return has_window(pages) ? shmemi_min(pause, SHORTEST_PAUSE_NS) : pause;
}

static void start_task(huge_pages_t *pages) {
  atomic_store_explicit(&pages->has_news, true, memory_order_release);
  if (may_have_work(pages)) background_schedule(&pages->task, SHORTEST_PAUSE_NS);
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

/* Looks for one extent that is worth a start of the task. Returns false if time runs out first. */
static bool sweep_mapping(huge_pages_t *pages, uint64_t deadline) {
  step_t step = {pages};
  if (!may_have_work(pages)) return true;
  sweeper.has_seen_candidates = true;
  for (; sweeper.index < load_relaxed(&pages->end); sweeper.index++) {
    if (state_of(pages, sweeper.index) < CANDIDATE) continue;
    if (clock_ns() > deadline) return false;
    if (!is_worth_collapsing(&step, count_if_promising(extent_at(pages, sweeper.index)))) continue;
    start_task(pages);
    break;
  }
  return true;
}

/* The sweeper's task. It only tries the lock, which is held around its cancellation. */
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
      pause = TASK_DONE;
  }
  pthread_mutex_unlock(&sweeper.lock);
  return pause;
}

/* An empty range is accepted by a kernel that knows the advice, and refused by an older one. */
static bool kernel_can_collapse(void) {
  return os_page_size() == SMALL_PAGE && madvise(NULL, 0, MADV_COLLAPSE) == 0;
}

int huge_pages_create_file(size_t size) {
  enum { LEAST_SIZE = MOST_AHEAD * HUGE_PAGE };
  bool gains = size >= LEAST_SIZE && config.huge_pages == SWITCH_AUTO && kernel_can_collapse();
  return gains ? huge_file_create(size) : -1;
}

huge_pages_t *huge_pages_open(char *base, size_t size, bool has_huge_faults) {
  size_t skipped = -(uintptr_t)base % HUGE_PAGE;
  size_t count = (size - shmemi_min(size, skipped)) >> HUGE_PAGE_SHIFT;
  size_t least = config.huge_pages == SWITCH_ON ? 1 : LEAST_EXTENTS;
  if (count < least || config.huge_pages == SWITCH_OFF || !kernel_can_collapse()) return NULL;
  huge_pages_t *pages = calloc(1, sizeof *pages + count);
  if (!pages) return NULL;
  pages->base = base + skipped;
  pages->count = count;
  pages->has_huge_faults = has_huge_faults;
  pages->task = (background_task_t){take_step, pages};
  pages->pause_ns = SHORTEST_PAUSE_NS;
  atomic_init(&pages->lowest, count);
  set_huge_faults(pages, (extents_t){0, count},
                  false); /* so that later changes leave one mapping */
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
  background_cancel(&pages->task); /* first, since it may schedule the sweeper */
  if (!sweeper.mappings) background_cancel(&sweeper.task);
  pthread_mutex_unlock(&sweeper.lock);
  free(pages);
}

static extents_t extents_within(const huge_pages_t *pages, const char *start, size_t size) {
  if (!pages) return (extents_t){0};
  uintptr_t base = (uintptr_t)pages->base;
  size_t first = shmemi_round_up((uintptr_t)start, HUGE_PAGE) - base;
  size_t end = shmemi_max((uintptr_t)start + size, base) - base;
  SHMEMI_ASSERT(end >> HUGE_PAGE_SHIFT <= pages->count);
  return (extents_t){first >> HUGE_PAGE_SHIFT, end >> HUGE_PAGE_SHIFT};
}

/* For ROCSHMEM_HUGE_PAGES=on. What memory has no room for is left to the task. */
static void collapse_at_once(huge_pages_t *pages, extents_t extents) {
  enum { BETWEEN_CHECKS = 8 };
  for (size_t first = extents.first; first < extents.end && may_fill_holes(&(step_t){pages});
       first += BETWEEN_CHECKS)
    collapse(pages, (extents_t){first, shmemi_min(first + BETWEEN_CHECKS, extents.end)});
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
  if (!collapse(pages, extents)) collapse(pages, extents);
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
  start_task(pages);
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

/* It goes downward, against the task's direction, so that it waits for one call at most. */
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
  set_huge_faults(pages, (extents_t){offset >> HUGE_PAGE_SHIFT, end}, false);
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
  if (config.huge_pages == SWITCH_OFF)
    madvise(mapping, size, MADV_NOHUGEPAGE);
  else if (!huge_file_is_needed())
    madvise(mapping, size, MADV_HUGEPAGE);
}
