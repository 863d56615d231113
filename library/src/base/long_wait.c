#include "base/long_wait.h"

#include <inttypes.h>
#include <shmem.h>
#include <string.h>
#include <time.h>

#include "base/config.h"
#include "base/log.h"

void wait_text_add_pe(wait_text_t *text, int pe) {
  enum { MOST_NAMED = 8 };
  char *end = strstr(text->text, " and ");
  if (!end) end = strchr(text->text, '\0');
  size_t room = sizeof text->text - (size_t)(end - text->text);
  if (++text->pes <= MOST_NAMED)
    snprintf(end, room, "%sPE %d", text->pes > 1 ? ", " : "", pe);
  else
    snprintf(end, room, " and %d more", text->pes - MOST_NAMED);
}

static size_text_t number_text(const shmemi_awaited_t *awaited, uint64_t bits) {
  size_text_t out;
  unsigned unused = 64 - 8U * awaited->width;
  bits <<= unused;
  if (awaited->notation == SHMEMI_AS_SIGNED)
    snprintf(out.text, sizeof out.text, "%" PRId64, (int64_t)bits >> unused);
  else if (awaited->notation == SHMEMI_AS_UNSIGNED)
    snprintf(out.text, sizeof out.text, "%" PRIu64, bits >> unused);
  else
    snprintf(out.text, sizeof out.text, "the bits 0x%" PRIx64, bits >> unused);
  return out;
}

void wait_text_describe(wait_text_t *text, const shmemi_awaited_t *awaited) {
  static const char *const signs[] = {
      [SHMEM_CMP_EQ] = "==", [SHMEM_CMP_NE] = "!=", [SHMEM_CMP_GT] = ">",
      [SHMEM_CMP_GE] = ">=", [SHMEM_CMP_LT] = "<",  [SHMEM_CMP_LE] = "<="};
  if (awaited->kind == SHMEMI_AWAITS_PE)
    wait_text_add_pe(text, (int)awaited->value);
  else if (awaited->kind == SHMEMI_AWAITS_WORD)
    snprintf(text->text, sizeof text->text, "the word at %p to be %s %s; it holds %s",
             awaited->word, signs[awaited->comparison], number_text(awaited, awaited->value).text,
             number_text(awaited, awaited->seen).text);
  else
    snprintf(text->text, sizeof text->text, "any of the %" PRIu64 " words at %p to be %s %s",
             awaited->seen, awaited->word, signs[awaited->comparison],
             awaited->kind == SHMEMI_AWAITS_ANY ? number_text(awaited, awaited->value).text
                                                : "its value");
}

static bool has_passed(double limit, uint64_t waited_ns) {
  return limit > 0 && (double)waited_ns >= limit * 1e9;
}

bool long_wait_is_due(uint64_t waited_ns, bool has_warned) {
  return has_passed(config.wait_timeout, waited_ns) ||
         (!has_warned && has_passed(config.wait_warning, waited_ns));
}

void long_wait_note_timeout(uint64_t timeout_ns, const wait_text_t *awaited) {
  note_cause("timeout: has waited %g s for %s", (double)timeout_ns / 1e9, awaited->text);
}

bool long_wait_report(const char *routine, uint64_t waited_ns, const wait_text_t *awaited) {
  bool is_over = has_passed(config.wait_timeout, waited_ns);
  log_line(routine, "%shas waited %g s for %s",
           is_over ? "" : "warning: ", is_over ? config.wait_timeout : config.wait_warning,
           awaited->text);
  if (!is_over) return false;
  /* PEs that began to wait at about the same time get to print their lines too. */
  nanosleep(&(struct timespec){0, 300000000}, NULL);
  return fail_because(true, "a wait has reached ROCSHMEM_WAIT_TIMEOUT");
}
