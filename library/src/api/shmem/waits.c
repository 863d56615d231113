/* The routines that wait for, or test, words that other PEs write. A test is a wait that gives up
 * after one pass, so both share one implementation. */
#include "api/entry.h"
#include "base/wait.h"
#include "bootstrap/node.h"

/* The arguments of one call. */
typedef struct {
  const char *routine;
  bool waits; /* false for a test */
  size_t width;
  bool is_signed;
  const void *words;
  size_t count;
  const int *excluded; /* nonzero for each word to skip, or NULL */
  int comparison;
  const void *values;
  bool is_vector; /* whether there is a value for each word, or one for all */
  bool is_on_device;
  size_t index;  /* of the word that a wait for all has come to */
  uint64_t seen; /* in that word */
} watch_t;

static uint64_t load_watched(const watch_t *watch, size_t index) {
  const char *word = (const char *)watch->words + index * watch->width;
  uint64_t bits = 0;
  if (!watch->is_on_device) return shmemi_word_load_acquire(word, watch->width);
  rma_copy(watch->routine, &bits, word, watch->width);
  return bits;
}

static uint64_t value_for(const watch_t *watch, size_t index) {
  uint64_t value = 0;
  memcpy(&value, (const char *)watch->values + (watch->is_vector ? index * watch->width : 0),
         watch->width);
  return value;
}

static bool satisfies(const watch_t *watch, size_t index, uint64_t bits) {
  uint64_t value = value_for(watch, index);
  require_comparison(watch->routine, watch->comparison);
  return shmemi_compare(bits, watch->comparison, value, watch->width, watch->is_signed);
}

static bool is_included(const watch_t *watch, size_t index) {
  return !watch->excluded || !watch->excluded[index];
}

static void begin(watch_t *watch) {
  apply_own_batches();
  if (watch->count && !watch->words) job_fail(watch->routine, "the address to watch is NULL");
  watch->is_on_device = watch->count && !buffers_are_plain() && gpu_holds(watch->words);
}

static void describe(const watch_t *watch, shmemi_awaited_kind_t kind, uint64_t seen,
                     wait_text_t *text) {
  wait_text_describe(text,
                     &(shmemi_awaited_t){(const char *)watch->words + watch->index * watch->width,
                                         value_for(watch, watch->index), seen, (uint8_t)kind,
                                         watch->is_signed ? SHMEMI_AS_SIGNED : SHMEMI_AS_UNSIGNED,
                                         (uint8_t)watch->width, (uint8_t)watch->comparison});
}

static void describe_word(const waiter_t *waiter, wait_text_t *text) {
  const watch_t *watch = waiter->subject;
  describe(watch, SHMEMI_AWAITS_WORD, watch->seen, text);
}

static void describe_any(const waiter_t *waiter, wait_text_t *text) {
  const watch_t *watch = waiter->subject;
  describe(watch, watch->is_vector ? SHMEMI_AWAITS_ANY_OWN : SHMEMI_AWAITS_ANY, watch->count, text);
}

/* Pauses after a pass that found nothing. Returns whether to make another. */
static bool should_retry(const watch_t *watch, waiter_t *waiter) {
  if (watch->waits)
    wait_step(waiter);
  else
    wait_after_failed_test(&node.progress);
  return watch->waits && !waiter->is_given_up;
}

/* Returns whether all words satisfy the comparison. *last gets the last value that was read. */
static int watch_all(watch_t watch, uint64_t *last) {
  waiter_t waiter = {&node.progress, .routine = watch.routine, .awaits_program = true,
                     .describe = describe_word, .subject = &watch};
  RANGE_IF(is_profiled() && watch.waits, watch.routine, 0, -1);
  begin(&watch);
  for (size_t i = 0; i < watch.count; i++)
    while (is_included(&watch, i) && !satisfies(&watch, i, *last = load_watched(&watch, i))) {
      watch.index = i;
      watch.seen = *last;
      if (!should_retry(&watch, &waiter)) return 0;
    }
  return 1;
}

/* Lists up to `most` words that satisfy the comparison, and returns their number. The search begins
 * at index `start` and wraps around. */
static size_t watch_some(watch_t watch, size_t start, size_t most, size_t *indices) {
  waiter_t waiter = {&node.progress, .routine = watch.routine, .describe = describe_any,
                     .subject = &watch};
  RANGE_IF(is_profiled() && watch.waits, watch.routine, 0, -1);
  begin(&watch);
  for (;;) {
    size_t found = 0;
    bool is_empty = true;
    for (size_t step = 0; step < watch.count && found < most; step++) {
      size_t i = start + step < watch.count ? start + step : start + step - watch.count;
      if (!is_included(&watch, i)) continue;
      is_empty = false;
      if (satisfies(&watch, i, load_watched(&watch, i))) indices[found++] = i;
    }
    if (found || is_empty || !should_retry(&watch, &waiter)) return found;
  }
}

/* The search begins at a pseudo-random index, so that no pattern of calls starves a word. */
static size_t watch_any(watch_t watch) {
  static _Thread_local uint64_t calls;
  size_t index = SIZE_MAX;
  watch_some(watch, watch.count ? digest_add(digest_add(0, calls++), 0) % watch.count : 0, 1,
             &index);
  return index;
}

/* clang-format off */
#define WATCH(T, waits, words, count, excluded, comparison, values, is_vector) \
  ((watch_t){NAME, waits, sizeof(T), (T)-1 < 1, words, count, excluded, comparison, values, is_vector})
#define ONE(T, waits, comparison) watch_all(WATCH(T, waits, ivar, 1, NULL, comparison, &cmp_value, false), &(uint64_t){0})

#define SETS(T, N, result, RETURN, waits, op, S, V, values, is_vector) \
  ROUTINE(result, shmem##N##op##_all##S, (T *ivars, size_t nelems, const int *status, int cmp, V value)) { \
    RETURN watch_all(WATCH(T, waits, ivars, nelems, status, cmp, values, is_vector), &(uint64_t){0}); \
  } \
  ROUTINE(size_t, shmem##N##op##_any##S, (T *ivars, size_t nelems, const int *status, int cmp, V value)) { \
    return watch_any(WATCH(T, waits, ivars, nelems, status, cmp, values, is_vector)); \
  } \
  ROUTINE(size_t, shmem##N##op##_some##S, \
          (T *ivars, size_t nelems, size_t *indices, const int *status, int cmp, V value)) { \
    return watch_some(WATCH(T, waits, ivars, nelems, status, cmp, values, is_vector), 0, nelems, indices); \
  }

#define FORMS(T, N, result, RETURN, waits, op) \
  ROUTINE(result, shmem##N##op, (T *ivar, int cmp, T cmp_value)) { RETURN ONE(T, waits, cmp); } \
  SETS(T, N, result, RETURN, waits, op, , T, &value, false) \
  SETS(T, N, result, RETURN, waits, op, _vector, const T *, value, true)

#define WAITS_AND_TESTS(unused, T, N) FORMS(T, N, void, , true, _wait_until) FORMS(T, N, int, return, false, _test)
#define OLD_WAIT(unused, T, N) ROUTINE(void, shmem##N##_wait, (T *ivar, T cmp_value)) { ONE(T, true, SHMEM_CMP_NE); }

SHMEMI_WAIT_TYPES(WAITS_AND_TESTS, )
SHMEMI_OLD_INTEGERS(OLD_WAIT, )
OLD_WAIT(, long, )

ROUTINE(void, shmem_wait_until, (long *ivar, int cmp, long cmp_value)) { ONE(long, true, cmp); }

ROUTINE(uint64_t, shmem_signal_wait_until, (uint64_t *sig_addr, int cmp, uint64_t cmp_value)) {
  uint64_t seen = 0;
  watch_all(WATCH(uint64_t, true, sig_addr, 1, NULL, cmp, &cmp_value, false), &seen);
  return seen;
}
/* clang-format on */
