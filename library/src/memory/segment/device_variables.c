#include "memory/segment/device_variables.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "memory/segment/segment.h"
#include "process/executable.h"

typedef struct variable {
  const char *start;
  size_t size;
  struct variable *next;
} variable_t;

/* It only grows: the executable is never unloaded. */
static variable_t *_Atomic variables;

static variable_t *first(void) { return atomic_load_explicit(&variables, memory_order_acquire); }

void shmemi_note_device_variable(const void *address, size_t size, const char *name) {
  if (!executable_holds(address) || strstr(name, "shmemi_")) return;
  variable_t *variable = malloc(sizeof *variable);
  if (!variable) abort();
  *variable = (variable_t){address, size, first()};
  while (!atomic_compare_exchange_weak(&variables, &variable->next, variable)) continue;
  segment_set_window(WINDOW_STATIC, NULL); /* an earlier constructor may have started the job */
}

bool device_variables_hold(const void *address) {
  for (const variable_t *variable = first(); variable; variable = variable->next)
    if ((uintptr_t)address - (uintptr_t)variable->start < variable->size) return true;
  return false;
}

/* The gap that begins at this offset. */
static shmemx_span_t gap_from(const char *base, size_t size, size_t offset) {
  size_t end = size;
  for (const variable_t *variable = first(); variable; variable = variable->next) {
    size_t start = (uintptr_t)variable->start - (uintptr_t)base;
    if (start >= offset && start < end) end = start;
  }
  return (shmemx_span_t){offset, offset < end ? end - offset : 0};
}

shmemx_span_t device_variables_longest_gap(const char *base, size_t size) {
  shmemx_span_t longest = gap_from(base, size, 0);
  for (const variable_t *variable = first(); variable; variable = variable->next) {
    shmemx_span_t gap =
        gap_from(base, size, (uintptr_t)variable->start + variable->size - (uintptr_t)base);
    if (gap.size > longest.size) longest = gap;
  }
  return longest;
}
