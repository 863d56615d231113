#include "bootstrap/ancestors.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/std_fds.h"

/* Copies what follows the label, in the first record of a file in /proc that begins with it. The
 * caller frees the result, which may be NULL. */
static char *read_record(long process, const char *file, int separator, const char *label) {
  char path[64];
  char *record = NULL;
  char *value = NULL;
  size_t capacity = 0;
  snprintf(path, sizeof path, "/proc/%ld/%s", process, file);
  std_fds_reserve();
  FILE *records = fopen(path, "re");
  std_fds_release();
  if (!records) return NULL;
  while (!value && getdelim(&record, &capacity, separator, records) > 0)
    if (strncmp(record, label, strlen(label)) == 0) value = strdup(record + strlen(label));
  free(record);
  fclose(records);
  return value;
}

static long parent_of(long process) {
  char *text = read_record(process, "status", '\n', "PPid:");
  long parent = text ? strtol(text, NULL, 10) : 0;
  free(text);
  return parent;
}

static bool has_same_value(long process, const char *name) {
  char label[64];
  snprintf(label, sizeof label, "%s=", name);
  const char *own = getenv(name);
  char *value = read_record(process, "environ", '\0', label);
  bool is_same = own && value && strcmp(own, value) == 0;
  free(value);
  return is_same;
}

int ancestors_with_variable(const char *name) {
  int saved_errno = errno; /* this may run as the library loads */
  int count = 0;
  for (long process = getppid(); process > 0 && has_same_value(process, name);
       process = parent_of(process))
    count++;
  errno = saved_errno;
  return count;
}
