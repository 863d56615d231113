#include "base/log.h"

#include <stdio.h>
#include <string.h>

static int own_pe;
static _Thread_local char cause[512];

void log_set_pe(int pe) { own_pe = pe; }
int log_pe(void) { return own_pe; }

void log_format(log_text_t *line, const char *routine, const char *format, va_list arguments) {
  char message[sizeof line->text - 128];
  vsnprintf(message, sizeof message, format, arguments);
  snprintf(line->text, sizeof line->text, "slabshmem: PE %d: %.64s: %s\n", own_pe, routine,
           message);
}

void log_line(const char *routine, const char *format, ...) {
  log_text_t line;
  va_list arguments;
  va_start(arguments, format);
  log_format(&line, routine, format, arguments);
  va_end(arguments);
  fputs(line.text, stderr);
}

size_text_t log_size(size_t bytes) {
  static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  size_text_t out;
  if (bytes < 1024) {
    snprintf(out.text, sizeof out.text, "%zu B", bytes);
    return out;
  }
  int unit = (63 - __builtin_clzll(bytes)) / 10;
  size_t scale = (size_t)1 << (10 * unit);
  size_t tenths = bytes % scale * 10 / scale;
  if (tenths)
    snprintf(out.text, sizeof out.text, "%zu.%zu %s", bytes / scale, tenths, units[unit - 1]);
  else
    snprintf(out.text, sizeof out.text, "%zu %s", bytes / scale, units[unit - 1]);
  return out;
}

void note_cause(const char *format, ...) {
  char text[sizeof cause]; /* the arguments may quote the previous cause */
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  memcpy(cause, text, sizeof cause);
}

const char *failure_cause(void) { return cause; }
