/* Growth of arrays that are kept with realloc. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Makes the array that *items points to hold needed items. On failure it is left as it was. */
static inline bool array_reserve(void *items, size_t *capacity, size_t needed, size_t item_size) {
  if (needed <= *capacity) return true;
  size_t larger = needed < 32 ? 64 : 2 * needed;
  void *array;
  memcpy(&array, items, sizeof array);
  array = realloc(array, larger * item_size);
  if (!array) return false;
  memcpy(items, &array, sizeof array);
  *capacity = larger;
  return true;
}

#endif
