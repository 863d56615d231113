/* Error messages. Each line goes to stderr in one write, so those of different PEs never mix. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

typedef struct {
  char text[48];
} size_text_t;

void log_set_pe(int pe);
int log_pe(void);

/* Prints "slabshmem: PE n: routine: message". */
void log_line(const char *routine, const char *format, ...) PRINTF_LIKE(2);

/* Formats such a line without printing it. */
typedef struct {
  char text[1152];
} log_text_t;
void log_format(log_text_t *line, const char *routine, const char *format, va_list arguments);

/* A readable size, such as "1.5 GiB". The text is valid until the end of the calling expression. */
#define SIZE_TEXT(bytes) (log_size(bytes).text)
size_text_t log_size(size_t bytes);

/* Low layers return a status, and record a sentence on its cause for the entry point to report.
 * Each thread keeps its latest cause. "Leaves a cause" in a comment means this. */
#define fail_because(status, ...) (note_cause(__VA_ARGS__), (status))
void note_cause(const char *format, ...) PRINTF_LIKE(1);
const char *failure_cause(void);
/* Prints the cause, unless the status is 0. Returns the status. */
static inline int log_failure(const char *routine, int status) {
  if (status) log_line(routine, "%s", failure_cause());
  return status;
}

#endif
