#include "memory/check/access.h"

#include "base/log.h"
#include "base/sanitizer.h"
#include "memory/check/ledger.h"

static void *first_poisoned(const void *address, size_t size) {
  return asan_is_present() ? __asan_region_is_poisoned((void *)address, size) : NULL;
}

/* The report ends the process, and cannot name a heap block. So the cause is printed first. */
static void report_to_asan(const void *address, size_t size, bool is_write) {
  void *bad = first_poisoned(address, size);
  if (!bad) return;
  log_line(is_write ? "a put or atomic" : "a get or fetch", "%s", failure_cause());
  __asan_report_error(__builtin_return_address(0), __builtin_frame_address(0), &bad, bad, is_write,
                      size);
}

/* Memcheck reports only what it sees, so this makes a harmless access of the same kind. */
static void report_to_memcheck(volatile char *bad, bool is_write) {
  if (!memcheck_is_present()) return;
  if (is_write) memcheck_mute(true);
  volatile char value = *bad;
  if (!is_write) return;
  memcheck_mute(false);
  *bad = value;
}

/* Undefined bytes that this PE once put there may have been overwritten since, unseen. */
static void forget_earlier_puts(const segment_t *segment, const char *address, size_t size,
                                int pe) {
  char *copy = segment->peers ? segment->peers[pe] : NULL;
  if (copy && copy != segment->base) memcheck_note_transfer(copy + (address - segment->base), size);
}

bool check_access(const segment_t *segment, const void *address, size_t size, int pe,
                  bool is_write) {
  char *bad;
  if (segment->ledger) {
    bad = ledger_first_outside(segment->ledger, address, size);
  } else {
    bad = first_poisoned(address, size);
    if (bad) note_cause("%zu bytes at %p overrun a variable", size, address);
  }
  if (segment->memory == SHMEMX_MEM_DEVICE) return !bad;
  if (!bad) {
    forget_earlier_puts(segment, address, size, pe);
    return true;
  }
  report_to_asan(address, size, is_write);
  if (segment_holds(segment, bad)) report_to_memcheck(bad, is_write);
  return false;
}
