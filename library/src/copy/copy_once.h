/* The CPU's copy for data that may be a flag. */
#ifndef COPY_COPY_ONCE_H
#define COPY_COPY_ONCE_H

#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Copies a word with one store. memcpy may store it twice, and so set a flag again after its reader
 * has cleared it. */
ALWAYS_INLINE void copy_once(void *dest, const void *source, size_t size) {
  if (size == 8)
    memcpy(dest, source, 8);
  else if (size == 4)
    memcpy(dest, source, 4);
  else if (size == 2)
    memcpy(dest, source, 2);
  else if (size == 1)
    memcpy(dest, source, 1);
  else
    memmove(dest, source, size);
}

#endif
