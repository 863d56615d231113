/* Shared files in which a page fault can bring in a huge page. By default Linux denies that to
 * anonymous files, but allows it on a tmpfs that is mounted with huge=advise. So the library makes
 * such a mount, which is attached nowhere and goes with its last file. */
#ifndef MEMORY_SEGMENT_HUGE_FILE_H
#define MEMORY_SEGMENT_HUGE_FILE_H

#include <stdbool.h>
#include <stddef.h>

/* Whether the system has that default, so that MADV_HUGEPAGE affects no file but these. */
bool huge_file_is_needed(void);

/* Returns a descriptor, or -1 if the system allows no such mount. */
int huge_file_create(size_t size);
/* Once for each file, when its memory is no longer used. */
void huge_file_release(void);

#endif
